//! Live notes that assert a retracted claim: finding them, and ranking them below the correction.

use std::collections::HashSet;

use crate::ledger::{
    Actor, Address, Correction, Dismissal, LoadedRecord, Reach, Relapse, Relapses, View,
};
use crate::model::{ConcernKind, Period, Record, Result, Status};
use crate::search::{self, Candidate, Query};

const BATCH: usize = 512;
/// How many sentences of one edit are searched for.
const CLAIMS_SOUGHT: usize = 8;

/// A live record, with the retracted claims that it asserts, the latest correction first.
pub(crate) struct Relapsing {
    pub(crate) found: LoadedRecord,
    pub(crate) relapses: Vec<Relapse>,
}

/// Returns the corrections that a text runs against, the latest first, and one for each fact.
pub(crate) fn corrections_to(view: &View<'_>, text: &str, reach: Reach) -> Result<Vec<Correction>> {
    let mut seen = HashSet::new();
    let relapses = Relapses::new(view, reach)?.in_text(text)?.into_iter();
    Ok(relapses.map(|it| it.correction).filter(|it| seen.insert(it.old.fact())).collect())
}

/// Returns what each record asserts that has been retracted, unless that has been dismissed. Every
/// label and demotion of a relapsing note comes from here.
pub(crate) fn relapses_of(
    finder: &mut Relapses<'_>,
    records: &[&LoadedRecord],
) -> Result<Vec<Vec<Relapse>>> {
    let notes: Vec<_> = records.iter().map(|found| &found.record).collect();
    let mut found = Vec::new();
    for (position, relapse, correction) in with_corrections(finder, &notes)? {
        let dismissal = Dismissal::of(ConcernKind::Relapse, &[notes[position], &correction], &[]);
        found.push((position, relapse, dismissal));
    }
    let view = finder.view();
    view.rows().or_guess(|| view.retain_open(&mut found, |(.., dismissal)| dismissal))?;
    let mut open = vec![Vec::new(); records.len()];
    found.into_iter().for_each(|(position, relapse, _)| open[position].push(relapse));
    Ok(open)
}

/// Returns each relapse of these notes, dismissed or not, with the note's position and the record
/// that it runs against: what the fact says now, or else what ended it.
pub(super) fn with_corrections(
    finder: &mut Relapses<'_>,
    notes: &[&Record],
) -> Result<Vec<(usize, Relapse, Record)>> {
    let mut all = Vec::new();
    if finder.are_impossible() {
        return Ok(all);
    }
    for (batch, notes) in notes.chunks(BATCH).enumerate() {
        let texts: Vec<_> = notes.iter().map(|note| assertions(note)).collect();
        let found = finder.in_texts(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
        for (position, relapses) in (batch * BATCH..).zip(found) {
            let period = notes[position - batch * BATCH].period();
            for relapse in relapses {
                if !is_about_the_same_time(period, &relapse.correction) {
                    continue;
                }
                let correction = correcting_record(finder.view(), &relapse)?;
                all.push((position, relapse, correction));
            }
        }
    }
    Ok(all)
}

/// Returns false if a note with this period is about another time than the correction is. One that
/// names no start speaks of the time at which it was made.
pub(super) fn is_about_the_same_time(period: Period, correction: &Correction) -> bool {
    let said = correction.current.as_ref().unwrap_or(&correction.old).period();
    let from = said.from.or(Some(correction.at).filter(|at| !said.has_ended(*at)));
    period.meets(Period { from, ..said })
}

pub(super) fn correcting_record(view: &View<'_>, relapse: &Relapse) -> Result<Record> {
    let Correction { old, current, .. } = &relapse.correction;
    Ok(match current {
        Some(current) => current.clone(),
        None => view.successor(old.fact())?.map_or_else(|| old.clone(), |last| last.record),
    })
}

/// Keeps the pairs in which neither note runs against the other. Such a pair is a relapse, and so
/// is not also an overlap.
pub(super) fn retain_uncorrected<T>(
    view: &View<'_>,
    pairs: &mut Vec<T>,
    notes_of: impl Fn(&T) -> [&Record; 2],
) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let notes: Vec<_> = pairs.iter().flat_map(&notes_of).collect();
    let found = with_corrections(&mut Relapses::new(view, Reach::Recent)?, &notes)?;
    let is_partner = |position: usize, other: &Record| notes[position ^ 1].id() == other.id();
    let corrected: HashSet<_> =
        found.iter().filter(|(at, _, it)| is_partner(*at, it)).map(|(at, ..)| at / 2).collect();
    let mut positions = 0..;
    pairs.retain(|_| positions.next().is_some_and(|at| !corrected.contains(&at)));
    Ok(())
}

/// Returns the part of a record that can assert something. The body comes first.
fn assertions(record: &Record) -> String {
    if record.is_item() || record.status() != Status::Live {
        return String::new();
    }
    format!("{}\n\n{}", record.body(), record.summary().unwrap_or_default())
}

/// Returns those of these records that are live and relapse.
pub(crate) fn relapsing_among(
    finder: &mut Relapses<'_>,
    records: Vec<LoadedRecord>,
) -> Result<Vec<Relapsing>> {
    let relapses = relapses_of(finder, &records.iter().collect::<Vec<_>>())?;
    let all = records.into_iter().zip(relapses).filter(|(_, relapses)| !relapses.is_empty());
    Ok(all.map(|(found, relapses)| Relapsing { found, relapses }).collect())
}

/// Searches for the live records that assert what the record at `edit` took back, among the
/// best `hits` for each sentence.
pub(crate) fn copies(
    view: &View<'_>,
    actor: &Actor,
    finder: &mut Relapses<'_>,
    edit: Address,
    hits: usize,
) -> Result<Vec<Relapsing>> {
    let claims = finder.retracted_by(edit)?;
    let (mut seen, mut records) = (HashSet::from([edit]), Vec::new());
    let seek = |claim: &String| search::candidates(view, actor, &Query::new(claim).limit(hits));
    for candidates in view.rows().side_by_side(&claims[..claims.len().min(CLAIMS_SOUGHT)], seek)? {
        let found = candidates.into_iter().map(|candidate| candidate.found);
        records.extend(found.filter(|found| seen.insert((found.slot, found.seq))));
    }
    let mut copies = relapsing_among(finder, records)?;
    for copy in &mut copies {
        copy.relapses.retain(|relapse| claims.contains(&relapse.claim));
    }
    copies.retain(|copy| !copy.relapses.is_empty());
    Ok(copies)
}

/// Puts each correction just above the first candidate that runs against it. One that is not a
/// candidate is added if `admits` lets it, and the retracted claim is in the passage that matched.
pub(crate) fn rank_corrections_first(
    view: &View<'_>,
    candidates: &mut Vec<Candidate>,
    admits: impl Fn(&LoadedRecord) -> bool,
) -> Result<()> {
    if candidates.is_empty() {
        return Ok(());
    }
    let address = |candidate: &Candidate| (candidate.found.slot, candidate.found.seq);
    let records: Vec<_> = candidates.iter().map(|candidate| &candidate.found).collect();
    let relapses = relapses_of(&mut Relapses::new(view, Reach::Recent)?, &records)?;
    let copies: Vec<_> = candidates.iter().map(address).zip(relapses).collect();
    for (copy, relapse) in copies.iter().flat_map(|(at, all)| all.iter().map(move |it| (*at, it))) {
        let position = |wanted| candidates.iter().position(|it| address(it) == wanted);
        let (Some(at), Some(current)) = (position(copy), relapse.current_at) else { continue };
        let mut correction = match position(current) {
            Some(below) if below > at => candidates.remove(below),
            None if is_in_passage(&candidates[at], relapse) => {
                let found = view.load_one(current)?;
                if !admits(&found) {
                    continue;
                }
                candidates[at].corrected_by(found)
            }
            _ => continue,
        };
        correction.score = candidates[at].score;
        candidates.insert(at, correction);
    }
    Ok(())
}

fn is_in_passage(candidate: &Candidate, relapse: &Relapse) -> bool {
    let rest = candidate.found.record.body().get(relapse.offset..);
    let opening: String = rest.unwrap_or_default().chars().take(24).collect();
    candidate.passage().contains(opening.trim())
}

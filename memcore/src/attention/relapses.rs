//! Live notes that assert a retracted claim: finding them, and ranking them below the correction.

use std::collections::HashSet;

use crate::ledger::{
    Actor, Address, Correction, LoadedRecord, Reach, Relapse, Relapses, Topic, View,
};
use crate::model::{Record, Result, Status, frontmatter};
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

/// Returns what each record asserts that has been retracted. Every label, demotion and listing of
/// a relapsing note comes from here.
pub(crate) fn relapses_of(
    finder: &mut Relapses<'_>,
    records: &[&LoadedRecord],
) -> Result<Vec<Vec<Relapse>>> {
    if finder.are_impossible() {
        return Ok(vec![Vec::new(); records.len()]);
    }
    let texts: Vec<_> = records.iter().map(|found| assertions(&found.record)).collect();
    finder.in_texts(&texts.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Returns the part of a record that can assert something. The body comes first.
fn assertions(record: &Record) -> String {
    if record.is_item() || record.status() != Status::Live {
        return String::new();
    }
    format!("{}\n\n{}", frontmatter::body(record.text()), record.summary().unwrap_or_default())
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

/// Returns every live record of the view that relapses, the latest learned first. It reads each
/// record once, and none if nothing has been retracted.
#[allow(dead_code, reason = "nothing lists a view's concerns yet")]
pub(crate) fn relapsing(view: &View<'_>) -> Result<Vec<Relapsing>> {
    let mut finder = Relapses::new(view, Reach::All)?;
    let mut all = Vec::new();
    if !finder.are_impossible() {
        let [learned] = view.briefing_index([Topic::Learned], usize::MAX)?;
        for batch in learned.chunks(BATCH) {
            let addresses: Vec<_> = batch.iter().map(|(_, address)| *address).collect();
            all.extend(relapsing_among(&mut finder, view.load(&addresses)?)?);
        }
    }
    Ok(all)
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
    for claim in claims.iter().take(CLAIMS_SOUGHT) {
        let candidates = search::candidates(view, actor, &Query::new(claim).limit(hits))?;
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
    let rest = frontmatter::body(candidate.found.record.text()).get(relapse.offset..);
    let opening: String = rest.unwrap_or_default().chars().take(24).collect();
    candidate.passage().contains(opening.trim())
}

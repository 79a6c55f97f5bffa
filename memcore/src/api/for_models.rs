//! Showing a model the records that it has asked for.

use super::Memory;
use crate::attention::{self, Freshness, FreshnessState, Hit};
use crate::ledger::evidence_files::EvidenceReader;
use crate::ledger::{Actor, Reach, View};
use crate::model::{ErrorKind, Record, Result, Status};
use crate::render::{self, Lines};

/// Renders a record as [`Memory::render_record`] does, and also returns the record whose text was
/// shown, if any.
pub fn read(memory: &Memory, record: &Record, page: usize) -> Result<(String, Option<Record>)> {
    let is_shown = |record: &Record| !record.is_unindexed();
    // The caller's copy may be from before a correction.
    let record =
        if record.status() == Status::Proposed { record.clone() } else { memory.get(record)? };
    if matches!(record.status(), Status::Live | Status::Proposed) {
        return Ok((
            render_whatever_its_status(memory, &record, page)?,
            Some(record).filter(is_shown),
        ));
    }
    // An id from earlier in the conversation must not reveal text that was corrected or forgotten.
    let gone = format!("Record {} is {}.", record.id().short(), record.status());
    match memory.get(record.fact()) {
        Ok(current) if current.status() == Status::Live => {
            let text = render_whatever_its_status(memory, &current, page)?;
            Ok((
                format!("{gone} This is the current version:\n{text}"),
                Some(current).filter(is_shown),
            ))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok((format!("{gone} Do not rely on it."), None)),
    }
}

/// Renders a record even if it is not live. This is for a record that blocked a write, which the
/// writer's own overlay may hide.
pub fn render_whatever_its_status(memory: &Memory, record: &Record, page: usize) -> Result<String> {
    let judge = |view: View<'_>| {
        let mut freshness = [attention::freshness_of(&view, &memory.actor, &record.into())?];
        attention::mark_overlaps(&view, &[record], &mut freshness)?;
        let [freshness] = freshness;
        Ok(freshness)
    };
    let freshness =
        (record.status() != Status::Proposed).then(|| memory.with_view(judge)).transpose()?;
    render::render_record(record, freshness, page, memory.store.now())
}

/// Renders hits, and after them mentions the notes that overlap them.
pub(super) fn hits(view: &View<'_>, actor: &Actor, hits: &[Hit]) -> Result<String> {
    let mut hits = hits.to_vec();
    // A visit's hits are of another view, whose overlaps are not this reader's.
    let mut own: Vec<_> =
        hits.iter_mut().filter(|hit| actor.caller.view.contains(hit.record.scope())).collect();
    let mut freshness: Vec<_> = own.iter().map(|hit| hit.freshness.clone()).collect();
    let notes: Vec<_> = own.iter().map(|hit| &hit.record).collect();
    let sides = attention::mark_overlaps(view, &notes, &mut freshness)?;
    own.iter_mut().zip(freshness).for_each(|(hit, freshness)| hit.freshness = freshness);

    let mut after = if sides.is_empty() { Lines::default() } else { render::other_sides() };
    let files = &mut EvidenceReader::for_a_step(actor.checkout());
    let judged = attention::freshness(view, files, &sides.iter().collect::<Vec<_>>())?;
    for (side, freshness) in sides.iter().zip(&judged) {
        after += &render::other_side(&side.record, freshness, usize::MAX);
    }
    Ok(render::render_hits(&hits, &after, view.now))
}

/// Renders records one on each line, as they stand in `view`. Unindexed items are left out.
pub(super) fn list(view: &View<'_>, actor: &Actor, records: &[Record]) -> Result<String> {
    let judged = records.iter().map(|record| judge(view, actor, record));
    let mut judged = judged.collect::<Result<Vec<_>>>()?;
    let listed: Vec<_> = judged.iter().map(|(record, _)| record).collect();
    let overlaps = attention::overlaps_among(view, &listed)?;
    for (record, freshness) in &mut judged {
        freshness.overlaps.extend(overlaps.get(&record.id()));
    }
    Ok(render::render_list(&judged, view.now))
}

/// Returns a record as it stands in `view`, with its freshness.
pub(super) fn judge(
    view: &View<'_>,
    actor: &Actor,
    record: &Record,
) -> Result<(Record, Freshness)> {
    if record.status() == Status::Proposed {
        return Ok((
            record.clone(),
            Freshness::new(FreshnessState::Stale, "it is proposed".to_owned()),
        ));
    }
    let id = record.into();
    Ok((view.get(&id)?.record, attention::freshness_of(view, actor, &id)?))
}

/// Renders the latest few corrections that a model's text runs against, which is usually none.
pub(crate) fn corrections(memory: &Memory, text: &str) -> Result<String> {
    const MOST: usize = 5;
    let found = memory.with_view(|view| attention::corrections_to(&view, text, Reach::Recent))?;
    Ok(render::render_corrections(&found[..found.len().min(MOST)]))
}

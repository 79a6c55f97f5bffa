//! Records and hits.

use memcore::{Hit, Memory, Record};

use crate::boundary;
use crate::text::{WithJson, memcore_str, memcore_string};

/// One immutable version of a fact.
pub struct memcore_record {
    id: memcore_string,
    fact: memcore_string,
    path: Option<memcore_string>,
    text: Option<memcore_string>,
    scope: memcore_string,
    status: memcore_string,
    record: WithJson<Record>,
}

impl memcore_record {
    pub(crate) fn new(record: Record) -> Self {
        Self {
            id: memcore_string::new(record.id()),
            fact: memcore_string::new(record.fact()),
            path: record.has_content().then(|| memcore_string::new(record.path())),
            text: record.has_content().then(|| memcore_string::new(record.text())),
            scope: memcore_string::new(record.scope().kind()),
            status: memcore_string::new(record.status()),
            record: WithJson::new(record),
        }
    }
}

/// Returns the id of this version.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_id(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.id))
}

/// Returns the id that all versions of the record's fact share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_fact(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.fact))
}

/// Returns the record's path. It is absent if the record marks a fact as forgotten, or was erased.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_path(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.and_then(|record| record.path.as_ref()))
}

/// Returns the record's text, verbatim. It is absent if the record marks a fact as forgotten, or
/// was erased.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_text(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.and_then(|record| record.text.as_ref()))
}

/// Returns the kind of the record's scope, such as "workspace".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_scope(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.scope))
}

/// Returns the record's status, such as "live" or "proposed".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_status(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.status))
}

/// Returns all of the record's fields, as a JSON object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_json(record: Option<&memcore_record>) -> memcore_str {
    WithJson::lend(record.map(|record| &record.record))
}

/// Frees a record that a call gave you through `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_free(record: Option<Box<memcore_record>>) {
    boundary::free(record);
}

/// The results of a recall. An index past the end gives NULL, zero or an absent text.
pub struct memcore_hits {
    entries: Vec<HitEntry>,
    rendered: memcore_string,
    hits: WithJson<Vec<Hit>>,
}

struct HitEntry {
    record: memcore_record,
    score: f64,
    why: memcore_string,
    freshness: memcore_string,
}

impl memcore_hits {
    pub(crate) fn new(memory: &Memory, hits: Vec<Hit>) -> Self {
        let entry = |hit: &Hit| HitEntry {
            record: memcore_record::new(hit.record.clone()),
            score: hit.score,
            why: memcore_string::new(&hit.why),
            freshness: memcore_string::new(hit.freshness.state),
        };
        Self {
            entries: hits.iter().map(entry).collect(),
            rendered: memcore_string::new(memory.render(&hits)),
            hits: WithJson::new(hits),
        }
    }
}

fn hit(hits: Option<&memcore_hits>, index: usize) -> Option<&HitEntry> {
    hits?.entries.get(index)
}

/// Returns the number of hits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_count(hits: Option<&memcore_hits>) -> usize {
    hits.map_or(0, |hits| hits.entries.len())
}

/// Returns a hit's record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_record(
    hits: Option<&memcore_hits>,
    index: usize,
) -> Option<&memcore_record> {
    hit(hits, index).map(|hit| &hit.record)
}

/// Returns a hit's score. Higher is better.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_score(hits: Option<&memcore_hits>, index: usize) -> f64 {
    hit(hits, index).map_or(0.0, |hit| hit.score)
}

/// Returns the reason that a hit matched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_why(
    hits: Option<&memcore_hits>,
    index: usize,
) -> memcore_str {
    memcore_string::lend(hit(hits, index).map(|hit| &hit.why))
}

/// Returns a hit's freshness: "fresh", "unchecked", "due" or "stale".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_freshness(
    hits: Option<&memcore_hits>,
    index: usize,
) -> memcore_str {
    memcore_string::lend(hit(hits, index).map(|hit| &hit.freshness))
}

/// Returns all the hits as text for a model, fenced as data. Empty if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_text(hits: Option<&memcore_hits>) -> memcore_str {
    memcore_string::lend(hits.map(|hits| &hits.rendered))
}

/// Returns all the hits with all of their fields, as a JSON array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_json(hits: Option<&memcore_hits>) -> memcore_str {
    WithJson::lend(hits.map(|hits| &hits.hits))
}

/// Frees the hits and their records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_free(hits: Option<Box<memcore_hits>>) {
    boundary::free(hits);
}

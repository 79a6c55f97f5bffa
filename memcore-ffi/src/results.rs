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

/// The id of this version.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_id(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.id))
}

/// The id that all versions of its fact share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_fact(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.fact))
}

/// Where it is filed. Absent if it is a forgetting, or was erased.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_path(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.and_then(|record| record.path.as_ref()))
}

/// Its text, verbatim. Absent if it is a forgetting, or was erased.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_text(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.and_then(|record| record.text.as_ref()))
}

/// The kind of its scope, such as "workspace".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_scope(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.scope))
}

/// Its status, such as "live" or "proposed".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_status(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.status))
}

/// All of its fields, as a JSON object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_json(record: Option<&memcore_record>) -> memcore_str {
    WithJson::lend(record.map(|record| &record.record))
}

/// Frees a record that a call gave you through `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_free(record: Option<Box<memcore_record>>) {
    boundary::free(record);
}

/// What a recall found. An index past the end gives NULL, zero or an absent text.
pub struct memcore_hits {
    found: Vec<Found>,
    rendered: memcore_string,
    hits: WithJson<Vec<Hit>>,
}

struct Found {
    record: memcore_record,
    score: f64,
    why: memcore_string,
    freshness: memcore_string,
}

impl memcore_hits {
    pub(crate) fn new(memory: &Memory, hits: Vec<Hit>) -> Self {
        let found = |hit: &Hit| Found {
            record: memcore_record::new(hit.record.clone()),
            score: hit.score,
            why: memcore_string::new(&hit.why),
            freshness: memcore_string::new(hit.freshness.state),
        };
        Self {
            found: hits.iter().map(found).collect(),
            rendered: memcore_string::new(memory.render(&hits)),
            hits: WithJson::new(hits),
        }
    }
}

fn hit(hits: Option<&memcore_hits>, index: usize) -> Option<&Found> {
    hits?.found.get(index)
}

/// How many hits there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_count(hits: Option<&memcore_hits>) -> usize {
    hits.map_or(0, |hits| hits.found.len())
}

/// A hit's record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_record(
    hits: Option<&memcore_hits>,
    index: usize,
) -> Option<&memcore_record> {
    hit(hits, index).map(|hit| &hit.record)
}

/// A hit's score. Higher is better.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_score(hits: Option<&memcore_hits>, index: usize) -> f64 {
    hit(hits, index).map_or(0.0, |hit| hit.score)
}

/// Why a hit matched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_why(
    hits: Option<&memcore_hits>,
    index: usize,
) -> memcore_str {
    memcore_string::lend(hit(hits, index).map(|hit| &hit.why))
}

/// A hit's freshness: "fresh", "unchecked", "due" or "stale".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_freshness(
    hits: Option<&memcore_hits>,
    index: usize,
) -> memcore_str {
    memcore_string::lend(hit(hits, index).map(|hit| &hit.freshness))
}

/// All the hits as text for a model, fenced as data. Empty if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_text(hits: Option<&memcore_hits>) -> memcore_str {
    memcore_string::lend(hits.map(|hits| &hits.rendered))
}

/// All the hits with all of their fields, as a JSON array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_json(hits: Option<&memcore_hits>) -> memcore_str {
    WithJson::lend(hits.map(|hits| &hits.hits))
}

/// Frees the hits and their records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_free(hits: Option<Box<memcore_hits>>) {
    boundary::free(hits);
}

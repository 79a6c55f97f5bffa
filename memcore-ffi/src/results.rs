//! Records and hits.

use std::sync::OnceLock;

use memcore::{Hit, Memory, Record};

use crate::boundary;
use crate::text::{memcore_str, memcore_string};

/// One immutable version of a fact.
pub struct memcore_record {
    record: Record,
    id: memcore_string,
    path: memcore_string,
    text: memcore_string,
    scope: memcore_string,
    status: memcore_string,
    json: OnceLock<memcore_string>,
}

impl memcore_record {
    pub(crate) fn new(record: Record) -> Self {
        Self {
            id: memcore_string::new(record.id()),
            path: memcore_string::new(record.path()),
            text: memcore_string::new(record.text()),
            scope: memcore_string::new(record.scope().kind()),
            status: memcore_string::new(record.status()),
            json: OnceLock::new(),
            record,
        }
    }
}

/// Its id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_id(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.id))
}

/// Where it is filed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_path(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.path))
}

/// Its text, verbatim.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_text(record: Option<&memcore_record>) -> memcore_str {
    memcore_string::lend(record.map(|record| &record.text))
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
    memcore_string::lend(record.map(|record| record.json.get_or_init(|| memcore_string::json(&record.record))))
}

/// Frees a record that a write gave you.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_record_free(record: Option<Box<memcore_record>>) {
    boundary::free(record);
}

/// What a recall found. An index past the end gives NULL, zero or an absent text.
pub struct memcore_hits {
    hits: Vec<Found>,
    rendered: memcore_string,
}

struct Found {
    record: memcore_record,
    score: f64,
    why: memcore_string,
    freshness: memcore_string,
}

impl memcore_hits {
    pub(crate) fn new(memory: &Memory, hits: Vec<Hit>) -> Self {
        let found = |hit: Hit| Found {
            score: hit.score,
            why: memcore_string::new(hit.why),
            freshness: memcore_string::new(hit.freshness.state),
            record: memcore_record::new(hit.record),
        };
        Self { rendered: memcore_string::new(memory.render(&hits)), hits: hits.into_iter().map(found).collect() }
    }
}

fn hit(hits: Option<&memcore_hits>, index: usize) -> Option<&Found> {
    hits?.hits.get(index)
}

/// How many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_count(hits: Option<&memcore_hits>) -> usize {
    hits.map_or(0, |hits| hits.hits.len())
}

/// A hit's record, which lives as long as `hits`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_record(hits: Option<&memcore_hits>, index: usize) -> Option<&memcore_record> {
    hit(hits, index).map(|hit| &hit.record)
}

/// A hit's score. Higher is better.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_score(hits: Option<&memcore_hits>, index: usize) -> f64 {
    hit(hits, index).map_or(0.0, |hit| hit.score)
}

/// Why a hit matched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_why(hits: Option<&memcore_hits>, index: usize) -> memcore_str {
    memcore_string::lend(hit(hits, index).map(|hit| &hit.why))
}

/// A hit's freshness: "fresh", "unchecked", "due" or "stale".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_freshness(hits: Option<&memcore_hits>, index: usize) -> memcore_str {
    memcore_string::lend(hit(hits, index).map(|hit| &hit.freshness))
}

/// All the hits as text for a model, fenced as data. Empty if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_render(hits: Option<&memcore_hits>) -> memcore_str {
    memcore_string::lend(hits.map(|hits| &hits.rendered))
}

/// Frees the hits and their records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_hits_free(hits: Option<Box<memcore_hits>>) {
    boundary::free(hits);
}

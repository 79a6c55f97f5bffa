//! The operations that search records, judge them and render them for a model.

use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::OneOrMoreIds;
use super::table::family;
use crate::api::for_models;
use crate::attention::{Freshness, Hit};
use crate::ledger::Correction;
use crate::model::{Draft, Filter, Id, Record};
use crate::render::Advice;
use crate::search::Query;

family! {
    /// Returns the live records that best match some text, best first.
    fn recall(limit: Option<usize>, offset: Option<usize>, query: String; filter: Filter) -> Vec<Hit>,
    on [Memory, Past, Transaction, Visit], needs Read + Served,
    |handle| handle.recall(search(query, limit, filter).offset(offset.unwrap_or(0)));

    /// Recalls, and renders the hits for a model.
    fn render(limit: Option<usize>, offset: Option<usize>, query: String; filter: Filter) -> RenderedHits,
    on [Memory], needs Read + Served,
    |memory| {
        let hits = memory.recall(search(query, limit, filter).offset(offset.unwrap_or(0)))?;
        Ok(RenderedHits { text: memory.render(&hits), hits })
    };

    /// Renders one page of a record for a model. Pages are counted from 1.
    fn render_record(id: Id, page: Option<usize>) -> RenderedRecord,
    on [Memory], needs Read + Served,
    |memory| {
        let record = memory.get(id)?;
        let (text, shown) = for_models::read(memory, &record, page.unwrap_or(1))?;
        Ok(RenderedRecord { text, record: shown.unwrap_or(record) })
    };

    /// Renders records for a model, one on each line.
    fn render_list(ids: OneOrMoreIds) -> String,
    on [Memory], needs Read + Served,
    |memory| {
        let records: crate::model::Result<Vec<_>> =
            ids.into_vec().into_iter().map(|id| memory.get(id)).collect();
        memory.render_list(&records?)
    };

    /// Checks whether a record still holds.
    fn freshness(id: Id) -> Freshness,
    on [Memory], needs Read + Served,
    |memory| memory.freshness(id);

    /// Returns the live records that are stale, due for a recheck or divergent.
    fn needing_attention() -> Vec<NeedingAttention>,
    on [Memory], needs Read + Served,
    |memory| {
        let found = memory.needing_attention()?.into_iter();
        Ok(found.map(|(record, freshness)| NeedingAttention { record, freshness }).collect())
    };

    /// Returns the corrections whose retracted claims a text asserts, the latest first.
    fn corrections_to(text: String) -> Vec<Correction>,
    on [Memory], needs Read + Served,
    |memory| memory.corrections_to(&text);

    /// Returns advice on a draft, and writes nothing.
    fn advise(; draft: Draft) -> Vec<Advice>,
    on [Memory], needs Read + Served,
    |memory| memory.advise(draft);
}

pub(super) fn search(text: String, limit: Option<usize>, filter: Filter) -> Query {
    limit.into_iter().fold(Query::new(text), Query::limit).filter(filter)
}

/// Hits, and their text, fenced for a model.
#[derive(Serialize, JsonSchema)]
struct RenderedHits {
    text: String,
    hits: Vec<Hit>,
}

/// A record, and one page of its text, fenced for a model.
#[derive(Serialize, JsonSchema)]
struct RenderedRecord {
    text: String,
    record: Record,
}

/// A record that needs attention, and why.
#[derive(Serialize, JsonSchema)]
struct NeedingAttention {
    record: Record,
    freshness: Freshness,
}

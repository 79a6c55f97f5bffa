//! A scope's row types and the functions that read them. `docs/format.md` describes the rows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::keys::Part;
use super::texts;
use crate::ledger::{Place, Seq};
use crate::model::codec::{Codec, codec_enum, codec_struct};
use crate::model::{
    Body, Content, Digest, Error, FactId, Fields, Header, LazySituations, RecordId, Result, Salt,
    Scope, Timestamp, Version,
};
use crate::storage::{Partition, Reader, Row, Table, decode_rows};

/// The end of a scope's log.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct State {
    pub(crate) scope: Scope,
    pub(crate) entries: Seq,
    pub(crate) hash: Digest,
    pub(crate) committed: Timestamp,
    /// The log's hash at the last entry that changed what a reader of the scope sees.
    pub(crate) changed: Option<Digest>,
}

codec_struct!(State { scope, entries, hash, committed, changed });

/// A [`Version`] without its scope and text.
pub(crate) struct RecordRow {
    pub(crate) id: RecordId,
    pub(crate) header: Header,
    pub(crate) body: Option<BodyRow>,
}

codec_struct!(RecordRow { id, header, body });

pub(crate) struct BodyRow {
    pub(crate) salt: Salt,
    pub(crate) text_hash: Digest,
    /// The position of the scope's first record with this text, under which it is stored.
    pub(crate) text_at: Seq,
    pub(crate) fields: Fields,
}

codec_struct!(BodyRow { salt, text_hash, text_at, fields });

impl RecordRow {
    /// Where a stored row has its fact's id: after the record's id, at the start of the header.
    pub(crate) const FACT_BYTES: Range<usize> =
        size_of::<RecordId>()..size_of::<RecordId>() + size_of::<FactId>();

    pub(crate) fn of(version: &Version, text_at: Seq) -> Self {
        let body = version.body.as_ref().map(|body| BodyRow {
            salt: body.salt,
            text_hash: body.text_hash,
            text_at,
            fields: body.content.fields.clone(),
        });
        Self { id: version.id, header: version.header.clone(), body }
    }
}

/// The current state of one fact in one scope.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    /// The log entry that made this the head, and its time.
    pub(crate) entry: Seq,
    pub(crate) since: Timestamp,
    pub(crate) seq: Seq,
    pub(crate) id: RecordId,
    pub(crate) state: HeadState,
    pub(crate) expires: Option<Timestamp>,
    pub(crate) untrusted: bool,
    /// The record that was the head before it.
    pub(crate) replaced: Option<Seq>,
    /// The records that it overlays, at most one in each scope.
    pub(crate) bases: Vec<Base>,
    /// The other facts that it has replaced.
    pub(crate) absorbed: Vec<FactId>,
}

codec_struct!(Head { entry, since, seq, id, state, expires, untrusted, replaced, bases, absorbed });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeadState {
    Stated,
    Forgotten,
    /// Superseded by a record of this other fact.
    Absorbed(FactId),
    /// The fact was removed from this scope, so this head hides nothing in other scopes.
    Withdrawn,
}

codec_enum!(HeadState { 0 => Stated, 1 => Forgotten, 2 => Absorbed(fact), 3 => Withdrawn });

impl Head {
    pub(crate) fn is_live(&self, now: Timestamp) -> bool {
        self.state == HeadState::Stated && self.expires.is_none_or(|expires| now < expires)
    }

    pub(crate) fn is_present(&self) -> bool {
        self.state != HeadState::Withdrawn
    }
}

/// A record in another scope that an overlay was written against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Base {
    pub(crate) partition: Partition,
    pub(crate) seq: Seq,
    pub(crate) id: RecordId,
}

codec_struct!(Base { partition, seq, id });

/// The record at a path, with enough detail to list it without loading it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PathRow {
    pub(crate) fact: FactId,
    pub(crate) seq: Seq,
    pub(crate) bytes: u64,
    pub(crate) expires: Option<Timestamp>,
}

codec_struct!(PathRow { fact, seq, bytes, expires });

impl PathRow {
    pub(crate) fn is_live(&self, now: Timestamp) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}

pub(crate) fn missing(what: &str) -> Error {
    Error::corrupt(format!("{what} is missing"))
}

/// Visits one part of each log entry in order, in bounded memory. `visit` gets `None` for an entry
/// that lacks the part.
pub(in crate::ledger) fn for_each_entry<T: Codec>(
    rows: &dyn Reader,
    partition: Partition,
    part: Part,
    visit: &mut dyn FnMut(Seq, Option<T>) -> Result<()>,
) -> Result<()> {
    const BATCH_SIZE: usize = 256;
    let last = rows.load::<State>(partition.state_key())?.map_or(Seq::MIN, |state| state.entries);
    for first in Seq::FIRST.through(last).step_by(BATCH_SIZE) {
        let batch = || first.through(last).take(BATCH_SIZE);
        let keys: Vec<_> = batch().map(|seq| partition.entry_key(seq, part)).collect();
        batch().zip(rows.load_many(&keys)?).try_for_each(|(seq, row)| visit(seq, row))?;
    }
    Ok(())
}

/// Returns each fact of a scope with every head that it has had, oldest first.
pub(in crate::ledger) fn all_heads(
    rows: &dyn Reader,
    partition: Partition,
) -> Result<Vec<(FactId, Vec<Head>)>> {
    heads_by_fact(rows.scan(partition.span(Table::Heads, &[]))?)
}

pub(in crate::ledger) fn heads_by_fact(rows: Vec<Row>) -> Result<Vec<(FactId, Vec<Head>)>> {
    let mut facts: Vec<(FactId, Vec<Head>)> = Vec::new();
    for (key, head) in decode_rows(rows)? {
        let fact = FactId::decode(&mut key.rest())?;
        match facts.last_mut().filter(|(last, _)| *last == fact) {
            // The current head sorts first in the table, but belongs last in the list.
            Some((_, heads)) => heads.insert(heads.len() - 1, head),
            None => facts.push((fact, vec![head])),
        }
    }
    Ok(facts)
}

/// Prefetches rows from remote storage to save round trips. Call it at each step of a walk through
/// a log. Errors are ignored here, because the walk itself will report any damage.
pub(crate) fn read_ahead(rows: &dyn Reader, partition: Partition, seq: Seq) {
    const ENTRIES: u64 = 128;
    if !rows.is_remote() || seq.0 % ENTRIES != 1 {
        return;
    }
    let keys_of =
        |seq| [partition.record_key(seq), partition.log_key(seq), partition.note_key(seq)];
    let found = rows
        .get_many(&(seq.0..seq.0 + ENTRIES).map(Seq).flat_map(keys_of).collect::<Vec<_>>())
        .unwrap_or_default();
    let records =
        found.iter().step_by(3).flatten().filter_map(|row| RecordRow::from_bytes(row).ok()?.body);
    let texts = records.flat_map(|body| {
        let at = body.text_at;
        [partition.text_key(at), partition.delta_key(at), partition.text_hash_key(&body.text_hash)]
    });
    let _ = rows.get_many(&texts.collect::<Vec<_>>());
}

pub(crate) fn load_rows(rows: &dyn Reader, wanted: &[(&Place, Seq)]) -> Result<Vec<RecordRow>> {
    let keys: Vec<_> = wanted.iter().map(|(place, seq)| place.partition.record_key(*seq)).collect();
    rows.load_many(&keys)?.into_iter().map(|row| row.ok_or_else(|| missing("a record"))).collect()
}

pub(crate) fn load_row(rows: &dyn Reader, place: &Place, seq: Seq) -> Result<RecordRow> {
    rows.load(place.partition.record_key(seq))?.ok_or_else(|| missing("a record"))
}

/// Joins record rows to their texts.
pub(crate) fn complete(
    rows: &dyn Reader,
    records: Vec<(&Place, RecordRow)>,
) -> Result<Vec<Version>> {
    let wanted: Vec<_> = records
        .iter()
        .filter_map(|(place, row)| Some((place.partition, row.body.as_ref()?)))
        .collect();
    let mut texts = texts::load(rows, &wanted)?.into_iter();
    let mut body = |BodyRow { salt, text_hash, fields, .. }| {
        let text = texts.next().ok_or_else(|| missing("a record's text"))?;
        let content = Content { text, fields };
        Ok(Body { salt, text_hash, content, situations: LazySituations::default() })
    };
    let version = |(place, row): (&Place, RecordRow)| {
        Ok(Version {
            id: row.id,
            scope: place.scope.clone(),
            header: row.header,
            body: row.body.map(&mut body).transpose()?,
        })
    };
    records.into_iter().map(version).collect()
}

pub(crate) fn load_versions(rows: &dyn Reader, wanted: &[(&Place, Seq)]) -> Result<Vec<Version>> {
    complete(rows, wanted.iter().map(|(place, _)| *place).zip(load_rows(rows, wanted)?).collect())
}

pub(crate) fn load_version(rows: &dyn Reader, place: &Place, seq: Seq) -> Result<Version> {
    load_with_text_at(rows, place, seq).map(|(version, _)| version)
}

/// Returns a version and the position of its text, or its own position if it has no text.
pub(in crate::ledger) fn load_with_text_at(
    rows: &dyn Reader,
    place: &Place,
    seq: Seq,
) -> Result<(Version, Seq)> {
    let row = load_row(rows, place, seq)?;
    let text_at = row.body.as_ref().map_or(seq, |body| body.text_at);
    Ok((complete(rows, vec![(place, row)])?.pop().ok_or_else(|| missing("a record"))?, text_at))
}

//! Stores each new record's text, and gives up the whole copy of the one that it replaces.

use std::collections::{BTreeMap, BTreeSet};

use super::Delta;
use crate::ledger::Seq;
use crate::ledger::rows::tables::{Head, HeadState, RecordRow};
use crate::model::{ErrorKind, FactId, Result, Version};
use crate::storage::{Feature, Partition, Reader, Staged, Table};

/// A shorter text is only ever whole, so a store of ordinary notes needs no feature.
const LONG_BYTES: usize = 4096;

/// A record, and the position of its text.
#[derive(Clone, Copy)]
struct Stored {
    seq: Seq,
    text_at: Seq,
}

/// Writes the texts of one commit. It keeps track of the long ones itself, because a restore has no
/// heads to ask until its last record is in.
#[derive(Default)]
pub(in crate::ledger) struct TextWriter {
    latest: BTreeMap<(Partition, FactId), Stored>,
    /// The same, by the position of the text.
    holders: BTreeSet<(Partition, Seq, FactId)>,
}

impl TextWriter {
    /// Stores the text of the record at `seq`, unless the scope already has it. Returns the
    /// position under which it is stored. Call it before the record becomes its fact's head.
    pub(in crate::ledger) fn store(
        &mut self,
        rows: &mut Staged<'_>,
        partition: Partition,
        seq: Seq,
        version: &Version,
    ) -> Result<Seq> {
        let fact = version.header.fact;
        let mut previous = self.latest.remove(&(partition, fact));
        if let Some(previous) = previous {
            self.holders.remove(&(partition, previous.text_at, fact));
        }
        let Some(body) = &version.body else { return Ok(seq) };
        let text = body.content.text.as_bytes();
        let key = partition.text_hash_key(&body.text_hash);
        let text_at = rows.reader().load(key.clone())?.unwrap_or(seq);
        if text_at == seq {
            rows.put(key, &seq);
            rows.put_bytes(partition.text_key(seq), text.to_vec());
        }
        if text.len() < LONG_BYTES || !rows.reader().takes_features()? {
            return Ok(text_at);
        }

        self.latest.insert((partition, fact), Stored { seq, text_at });
        self.holders.insert((partition, text_at, fact));
        if previous.is_none() && !version.header.supersedes.is_empty() {
            previous = current(rows, partition, fact)?;
        }
        if let Some(previous) = previous {
            let rows = rows.reader();
            rows.anticipate(|| has_sharers(rows, partition, previous));
            rows.anticipate_keys([partition.delta_key(previous.text_at)]);
        }
        if text_at != seq && rows.reader().get(partition.delta_key(text_at))?.is_some() {
            rows.put_bytes(partition.text_key(text_at), text.to_vec());
        }
        let Some(previous) = previous.filter(|it| it.text_at != text_at) else {
            return Ok(text_at);
        };
        // Damage to an old version must not stop a write. Both texts then stay whole.
        if text_at == seq
            && let Some(delta) =
                unless_damaged(Delta::after(rows, partition, previous.text_at, text))?
        {
            rows.require(Feature::DELTAS)?;
            rows.put(partition.delta_key(seq), &delta);
        }
        if unless_damaged(self.can_go(rows, partition, previous))? {
            rows.delete(partition.text_key(previous.text_at));
        }
        Ok(text_at)
    }

    /// Returns true if no other current record has this text, and its delta is seen to give it.
    fn can_go(&self, rows: &dyn Reader, partition: Partition, old: Stored) -> Result<bool> {
        let Some(delta) = rows.load::<Delta>(partition.delta_key(old.text_at))? else {
            return Ok(false);
        };
        let holder = self.holders.range((partition, old.text_at, FactId([0; 16]))..).next();
        if holder.is_some_and(|(scope, text_at, _)| (*scope, *text_at) == (partition, old.text_at))
            || has_sharers(rows, partition, old)?
        {
            return Ok(false);
        }
        if old.text_at != old.seq
            && let Some(first) = rows.load::<RecordRow>(partition.record_key(old.text_at))?
            && current(rows, partition, first.header.fact)?.is_some_and(|it| it.seq == old.text_at)
        {
            return Ok(false);
        }
        Ok(rows.get(partition.text_key(old.text_at))? == Some(delta.text(rows, partition)?))
    }
}

/// Returns the fact's head in this scope, if that has a text.
fn current(rows: &dyn Reader, partition: Partition, fact: FactId) -> Result<Option<Stored>> {
    let head = rows.load::<Head>(partition.head_key(&fact))?;
    let Some(Head { seq, state: HeadState::Stated, .. }) = head else { return Ok(None) };
    let row = rows.load::<RecordRow>(partition.record_key(seq))?;
    Ok(row.and_then(|row| row.body).map(|body| Stored { seq, text_at: body.text_at }))
}

/// Returns true if any other record is listed as sharing this one's text.
fn has_sharers(rows: &dyn Reader, partition: Partition, own: Stored) -> Result<bool> {
    let span = partition.span(Table::Sharers, &[&own.text_at.to_be_bytes()]).keys_only().limit(2);
    Ok(rows.scan(span)?.iter().any(|(key, _)| *key != partition.sharer_key(own.text_at, own.seq)))
}

fn unless_damaged<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Corrupt => Ok(T::default()),
        outcome => outcome,
    }
}

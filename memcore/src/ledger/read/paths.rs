//! Reads records by path.

use super::view::{Address, LoadedRecord, View};
use crate::ledger::rows::tables::{self, HeadState, PathRow, RecordRow};
use crate::ledger::{Seq, ViewIndex};
use crate::model::codec::malformed;
use crate::model::{
    Digest, Error, Origin, Record, RecordPath, Result, ScopeKind, Status, Timestamp, quoted,
};
use crate::storage::{Key, Span, Table, decode_rows};

/// The parts of a record that are needed to tell whether a file is a copy of it.
pub(crate) struct PathVersion {
    pub(crate) seq: Seq,
    pub(crate) committed: Timestamp,
    pub(crate) origin: Origin,
    pub(crate) text_hash: Option<Digest>,
}

impl View<'_> {
    /// Returns the live record at a path in one scope, whether or not an overlay hides it.
    pub(crate) fn at_path(&self, slot: ViewIndex, path: &str) -> Result<Option<LoadedRecord>> {
        let row: Option<PathRow> = self.rows().load(self.places[slot].partition.path_key(path))?;
        row.filter(|row| row.is_live(self.time_in(slot)))
            .map(|row| self.load_one((slot, row.seq)))
            .transpose()
    }

    /// Lists the paths in one scope that start with `prefix` and hold a live record, in byte order.
    pub(crate) fn files(&self, slot: ViewIndex, prefix: &str) -> Result<Vec<(String, PathRow)>> {
        let rows = self.rows().load_span::<PathRow>(
            self.places[slot].partition.span(Table::Paths, &[prefix.as_bytes()]),
        )?;
        let live = rows.into_iter().filter(|(_, row)| row.is_live(self.time_in(slot)));
        live.map(|(key, row)| Ok((path_in(&key)?.to_owned(), row))).collect()
    }

    /// Returns the first live row under `prefix` for which `counts` is true.
    pub(crate) fn first_file(
        &self,
        slot: ViewIndex,
        prefix: &str,
        counts: impl Fn(&PathRow) -> bool,
    ) -> Result<Option<PathRow>> {
        let mut span =
            self.places[slot].partition.span(Table::Paths, &[prefix.as_bytes()]).limit(1);
        loop {
            let page = self.rows().load_span::<PathRow>(span.clone())?;
            let found = page
                .iter()
                .map(|(_, row)| *row)
                .find(|row| row.is_live(self.time_in(slot)) && counts(row));
            match page.last() {
                Some((last, _)) if found.is_none() => {
                    (span.start, span.limit) = (last.successor(), span.limit.saturating_mul(8))
                }
                _ => return Ok(found),
            }
        }
    }

    /// Returns every record that has held a path in one scope, oldest first.
    pub(crate) fn ever_at_path(&self, slot: ViewIndex, path: &str) -> Result<Vec<PathVersion>> {
        let partition = self.places[slot].partition;
        let past = self
            .rows()
            .load_span::<PathRow>(partition.span(Table::PastPaths, &[path.as_bytes(), &[0]]))?;
        let present: Option<PathRow> = self.rows().load(partition.path_key(path))?;
        let wanted: Vec<_> = past
            .into_iter()
            .map(|(_, row)| row)
            .chain(present)
            .map(|row| (&self.places[slot], row.seq))
            .collect();
        let version = |((_, seq), row): (&(_, Seq), RecordRow)| PathVersion {
            seq: *seq,
            committed: row.header.committed,
            origin: row.header.origin,
            text_hash: row.body.map(|body| body.text_hash),
        };
        Ok(wanted.iter().zip(tables::load_rows(self.rows(), &wanted)?).map(version).collect())
    }

    /// Returns the record that last held a path, in any scope of the view and with any status.
    pub(crate) fn last_at_path(&self, path: &str) -> Result<Option<Record>> {
        let path = RecordPath::parse(path)?;
        let mut lasts = Vec::new();
        for slot in self.slots(None) {
            lasts.extend(
                self.ever_at_path(slot, path.as_str())?
                    .pop()
                    .map(|last| (last.committed, (slot, last.seq))),
            );
        }
        lasts.into_iter().max().map(|(_, address)| Ok(self.load_one(address)?.record)).transpose()
    }

    /// Returns a live record in one scope that has exactly this text, and that `counts`.
    pub(crate) fn with_text(
        &self,
        slot: ViewIndex,
        text: &str,
        counts: impl Fn(&Record) -> bool,
    ) -> Result<Option<LoadedRecord>> {
        let partition = self.places[slot].partition;
        let Some(first) =
            self.rows().load::<Seq>(partition.text_hash_key(&Digest::of(text.as_bytes())))?
        else {
            return Ok(None);
        };
        let sharers = self
            .rows()
            .scan(partition.span(Table::Sharers, &[&first.to_be_bytes()]).keys_only())?;
        for seq in [Ok(first)]
            .into_iter()
            .chain(sharers.iter().map(|(key, _)| key.tail().map(Seq::from_be_bytes)))
        {
            let found = self.load_one((slot, seq?))?;
            if found.is_current() && found.record.text() == text && counts(&found.record) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Returns the record at a path in the scope `only`, or else in the narrowest scope that shows
    /// one. An untrusted record does not hide a trusted one.
    pub(crate) fn read(&self, path: &str, only: Option<ViewIndex>) -> Result<Record> {
        let path = RecordPath::parse(path)?;
        let found = self
            .current(only, path.as_str())?
            .into_iter()
            .min_by_key(|found| found.record.untrusted());
        found.map(|found| found.record).ok_or_else(|| {
            let place = only.map_or("this view".to_owned(), |slot| {
                format!("the {} scope", self.places[slot].scope.kind())
            });
            Error::not_found(format!("{place} has no live record at {}", quoted(path.as_str())))
                .with_hint("list it to see what it has")
        })
    }

    /// Returns the forgettings by which one scope hides the records of others.
    pub(crate) fn overlaying_forgettings(&self, slot: ViewIndex) -> Result<Vec<Record>> {
        let overlays_nothing = match self.places[slot].scope.kind() {
            ScopeKind::Workspace => self.places.iter().all(|it| it.scope.fleet().is_none()),
            kind => matches!(kind, ScopeKind::User | ScopeKind::Fleet),
        };
        if overlays_nothing {
            return Ok(Vec::new());
        }
        let facts = tables::all_heads(self.rows(), self.places[slot].partition)?;
        let mut addresses: Vec<_> = (facts.iter().filter_map(|(_, heads)| heads.last()))
            .filter(|head| head.state == HeadState::Forgotten && self.is_overlay(head))
            .map(|head| (slot, head.seq))
            .collect();
        addresses.sort();
        addresses.dedup();
        Ok(self.load(&addresses)?.into_iter().map(|found| found.record).collect())
    }

    fn current(&self, only: Option<ViewIndex>, path: &str) -> Result<Vec<LoadedRecord>> {
        let mut slots = Vec::new();
        let mut spans = Vec::new();
        for slot in self.slots(only) {
            let partition = self.places[slot].partition;
            let key = partition.path_key(path);
            let present = Span::between(key.clone(), key.successor());
            let past =
                self.as_of.map(|_| partition.span(Table::PastPaths, &[path.as_bytes(), &[0]]));
            for span in [present].into_iter().chain(past) {
                slots.push(slot);
                spans.push(span);
            }
        }
        let mut candidates: Vec<(ViewIndex, PathRow)> = Vec::new();
        for (slot, rows) in slots.into_iter().zip(self.rows().scan_many(&spans)?) {
            candidates
                .extend(decode_rows::<PathRow>(rows)?.into_iter().map(|(_, row)| (slot, row)));
        }

        let fact_heads = self.fact_heads(candidates.iter().map(|(_, row)| row.fact))?;
        candidates.retain(|(slot, row)| {
            fact_heads[&row.fact]
                .at(*slot)
                .is_some_and(|scoped| scoped.head.seq == row.seq && self.is_live(scoped))
        });
        let wanted: Vec<_> =
            candidates.iter().map(|(slot, row)| (&self.places[*slot], row.seq)).collect();
        let judged = candidates.iter().zip(tables::load_versions(self.rows(), &wanted)?).map(
            |((slot, row), version)| {
                let address: Address = (*slot, row.seq);
                self.with_status(address, fact_heads[&row.fact].clone(), version)
            },
        );
        Ok(judged
            .filter(|found| {
                found.record.status() == Status::Live || (only.is_some() && found.is_current())
            })
            .collect())
    }
}

fn path_in(key: &Key) -> Result<&str> {
    str::from_utf8(key.rest()).map_err(|_| malformed("has a path that is not UTF-8"))
}

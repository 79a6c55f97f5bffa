//! Checks all stored data against its hashes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::indexes::check_progress;
use super::rebuild::derive_from_log;
use crate::index;
use crate::ledger::review::proposals;
use crate::ledger::review::proposals::ProposalRow;
use crate::ledger::rows::folder_index;
use crate::ledger::rows::keys::Part;
use crate::ledger::rows::log::{self, Action, Link};
use crate::ledger::rows::tables::{self, State};
use crate::ledger::rows::texts::check_deltas;
use crate::ledger::write::quota;
use crate::ledger::{Note, Place, Seq, retractions, vectors};
use crate::model::codec::Codec;
use crate::model::{Digest, Error, ErrorKind, RecordId, Result, Scope, Timestamp};
use crate::storage::{Key, Partition, Reader, Table};

/// What [`Admin::verify`](crate::Admin::verify) found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Verification {
    /// The scopes checked.
    pub scopes: u64,
    /// The log entries checked.
    pub log_entries: u64,
    /// The records checked.
    pub records: u64,
    /// Every problem found. Empty if the store is intact.
    pub problems: Vec<Problem>,
}

impl Verification {
    /// Returns true if no problem was found.
    pub fn is_ok(&self) -> bool {
        self.problems.is_empty()
    }
}

/// One problem that verification found.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Problem {
    /// The scope, unless its own name is damaged.
    pub scope: Option<Scope>,
    /// The record, if it is about one.
    pub record: Option<RecordId>,
    /// What is wrong.
    pub message: String,
}

pub(crate) fn verify(
    rows: &dyn Reader,
    partitions: &[Partition],
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Verification> {
    let mut report = Verification::default();
    let check_group = |group: &[Partition]| {
        retractions::read_bases_ahead(rows, group)?;
        for partition in group {
            verify_scope(rows, *partition, &mut report)?;
            report.scopes += 1;
            progress(report.scopes as usize, partitions.len());
        }
        Ok(())
    };
    if let Err(failure) = rows.for_each_group(partitions, |it| [it.all()], check_group) {
        if report.is_ok() {
            return Err(failure);
        }
        // Some damage makes the snapshot unreadable. The problems found so far are still reported.
        let message = format!("the check stopped here ({})", failure.cause_text());
        report.problems.push(Problem { scope: None, record: None, message });
    }
    Ok(report)
}

/// Adds one scope's entries, records and problems to the report.
pub(super) fn verify_scope(
    rows: &dyn Reader,
    partition: Partition,
    report: &mut Verification,
) -> Result<()> {
    let mut check = ScopeCheck { rows, scope: None, report };
    let outcome = check.scope(partition);
    check.note(None, outcome).map(drop)
}

/// Runs [`verify`], and also checks that each log ends with the same entry as in the original.
pub(crate) fn verify_copy(
    rows: &dyn Reader,
    originals: &[State],
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Verification> {
    let mut report = verify(rows, &rows.partitions()?, progress)?;
    let ends: Vec<_> =
        originals.iter().map(|state| Partition::of(&state.scope).log_key(state.entries)).collect();
    for (original, end) in originals.iter().zip(rows.get_many(&ends)?) {
        if end
            .and_then(|end| Link::from_bytes(&end).ok())
            .is_none_or(|link| link.hash != original.hash)
        {
            let message = "its log does not end as the original's does".to_owned();
            report.problems.push(Problem {
                scope: Some(original.scope.clone()),
                record: None,
                message,
            });
        }
    }
    Ok(report)
}

struct ScopeCheck<'a> {
    rows: &'a dyn Reader,
    scope: Option<Scope>,
    report: &'a mut Verification,
}

fn corrupt(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Corrupt, message)
}

fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(corrupt(otherwise)) }
}

impl ScopeCheck<'_> {
    /// Records damage as a problem, and returns any other error.
    fn note<T>(&mut self, record: Option<RecordId>, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error)
                if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::UnsupportedFormat) =>
            {
                let message =
                    record.map_or_else(|| error.to_string(), |id| format!("record {id}: {error}"));
                self.report.problems.push(Problem { scope: self.scope.clone(), record, message });
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn scope(&mut self, partition: Partition) -> Result<()> {
        let state: State = self
            .rows
            .load(partition.state_key())?
            .ok_or_else(|| tables::missing("a scope's name"))?;
        let place = Place::of(&state.scope);
        self.scope = Some(state.scope.clone());
        ensure(place.partition == partition, "the scope is stored under another's key")?;

        let known_problems = self.report.problems.len();
        let mut previous = Some(log::genesis(&state.scope));
        let mut last_time = Timestamp::MIN;
        let mut changed = None;
        let mut emptied = BTreeMap::new();
        let mut texts = 0;
        let mut records = 0;
        for seq in Seq::FIRST.through(state.entries) {
            tables::read_ahead(self.rows, partition, seq);
            let loaded = self
                .rows
                .load::<Link>(partition.log_key(seq))
                .and_then(|link| link.ok_or_else(|| tables::missing("it")));
            let Some(link) =
                self.note(None, loaded.map_err(|error| error.about(&format!("log entry {seq}"))))?
            else {
                previous = None;
                continue;
            };
            let is_chained =
                previous.replace(link.hash).is_none_or(|previous| link.follows(&previous))
                    && last_time <= link.entry.time;
            self.note(
                None,
                ensure(
                    is_chained,
                    &format!("log entry {seq} does not follow from the one before it"),
                ),
            )?;
            last_time = link.entry.time;
            self.report.log_entries += 1;
            changed = link.entry.action.changes_records().then_some(link.hash).or(changed);
            match &link.entry.action {
                Action::Wrote { record, .. } => {
                    records += 1;
                    match self.note(Some(*record), self.record(&place, seq, *record))? {
                        Some(RecordContent::Text { is_first }) => texts += usize::from(is_first),
                        Some(RecordContent::Erased) => _ = emptied.insert(seq, *record),
                        _ => {}
                    }
                }
                Action::Erased { records, .. } => {
                    records.iter().for_each(|seq| _ = emptied.remove(seq))
                }
                _ => {}
            }
        }
        self.report.records += records as u64;
        for id in emptied.into_values() {
            self.note::<()>(
                Some(id),
                Err(corrupt("its content is gone, and the log has no erasure of it")),
            )?;
        }
        if self.report.problems.len() > known_problems {
            return Ok(());
        }

        ensure(
            (previous, last_time, changed) == (Some(state.hash), state.committed, state.changed),
            "the log does not end where the scope says it does",
        )?;
        let mut parts = BTreeMap::<u8, usize>::new();
        let mut notes = Vec::new();
        self.rows.for_each_page(partition.span(Table::Entries, &[]).keys_only(), |page| {
            page.into_iter().try_for_each(|(key, _)| {
                let [part] = key.tail()?;
                *parts.entry(part).or_default() += 1;
                notes.extend((part == Part::Note as u8).then_some(key));
                Ok(())
            })
        })?;
        let count = |part: Part| parts.get(&(part as u8)).copied().unwrap_or(0);
        for (found, expected, what) in [
            (count(Part::Link), state.entries.0 as usize, "log entries"),
            (count(Part::Record), records, "records"),
            (count(Part::Text) + check_deltas(self.rows, partition)?, texts, "texts"),
            (
                self.rows.scan(partition.span(Table::TextHashes, &[]).keys_only())?.len(),
                texts,
                "texts",
            ),
        ] {
            ensure(
                found == expected,
                &format!("the scope has {what} that its log does not account for"),
            )?;
        }
        self.rows.load_many::<Note>(&notes)?;
        let mut expected: Vec<_> = proposals::pending_in(self.rows, partition)?
            .iter()
            .flat_map(ProposalRow::rows)
            .collect();
        expected.sort();
        ensure(
            self.rows.scan(partition.span(Table::Proposals, &[]))? == expected,
            "a proposal's rows disagree",
        )?;
        self.rows.load::<Vec<String>>(partition.allowed_secrets_key())?;
        check_progress(self.rows, partition, state.entries.0)?;
        self.derived(&place).and_then(|()| vectors::check(self.rows, &place)).map_err(|error| {
            match error.kind() {
                ErrorKind::Corrupt => {
                    corrupt(format!("a derived table is wrong ({})", error.cause_text()))
                        .with_hint("reindex the store")
                }
                _ => error,
            }
        })
    }

    fn record(&self, place: &Place, seq: Seq, id: RecordId) -> Result<RecordContent> {
        let (version, text_at) = tables::load_with_text_at(self.rows, place, seq)?;
        ensure(
            version.id == id && version.header.id(&place.scope) == id,
            "its header does not match its id",
        )?;
        let Some(body) = &version.body else {
            return Ok(if version.header.content_hash.is_some() {
                RecordContent::Erased
            } else {
                RecordContent::Nothing
            });
        };
        let is_whole = Some(body.hash()) == version.header.content_hash
            && Digest::of(body.content.text.as_bytes()) == body.text_hash;
        ensure(is_whole, "its content does not match its id")?;
        let is_listed =
            self.rows.load(place.partition.text_hash_key(&body.text_hash))? == Some(text_at);
        ensure(is_listed, "its text is not found by its hash")
            .map(|()| RecordContent::Text { is_first: text_at == seq })
    }

    /// Compares the derived tables with a rebuild. The search index is compared by its contents,
    /// because its split into segments depends on when it was folded. One that another tokeniser
    /// made is never read, so it is not compared.
    fn derived(&self, place: &Place) -> Result<()> {
        let partition = place.partition;
        let is_current = index::is_current(self.rows, partition)?;
        let same_index = |fresh: &dyn Reader| {
            ensure(
                !is_current
                    || index::digest(fresh, partition)? == index::digest(self.rows, partition)?,
                "the search index differs from the records",
            )
        };
        let fresh = derive_from_log(self.rows, place, same_index)?;
        let is_exact = |key: &Key| {
            !key.is_in(Table::IndexPending)
                && !key.is_in(Table::IndexSegments)
                && (is_current || !key.is_in(Table::IndexFormer))
        };
        let mut expected = fresh
            .into_iter()
            .filter_map(|(key, row)| Some((key, row?)))
            .filter(|(key, _)| is_exact(key));
        self.rows.for_each_page(partition.derived(), |page| {
            page.into_iter().filter(|(key, _)| is_exact(key)).try_for_each(|row| {
                ensure(expected.next() == Some(row), "a row differs from what the log gives")
            })
        })?;
        ensure(expected.next().is_none(), "a row is missing")?;
        folder_index::check(self.rows, partition)?;
        quota::verify(self.rows, place)?;
        retractions::check(self.rows, partition)
    }
}

enum RecordContent {
    /// The record has text. `is_first` is true if the text is stored under this record.
    Text {
        is_first: bool,
    },
    Erased,
    Nothing,
}

//! Restores a dump in one transaction, with only a few of its scopes in memory at a time.
//!
//! A dump is read twice: to its end before any lock is taken, and again while it is stored.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::sync::Mutex;

use super::dump::{EntryLine, Line, invalid_dump, parse, unreadable};
use super::verify::{Verification, verify_scope};
use super::{rebuild, upgrade_indexes};
use crate::ledger::review::proposals::ProposalRow;
use crate::ledger::rows::folder_index;
use crate::ledger::rows::tables::State;
use crate::ledger::write::rules;
use crate::ledger::{Commit, Place, Seed, Seq, changes, retractions};
use crate::model::{Body, Error, ErrorKind, Result, Scope, Timestamp, Version};
use crate::storage::{Feature, Partition, WritePart, lock};

/// A part takes no further scope once it has this much of the dump.
const PART_BYTES: usize = 2 << 20;
/// The same, in log entries, for the scopes that are indexed again at the end.
const PART_ENTRIES: u64 = 8192;

trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

/// A dump that has been parsed to its end, and can be read again.
pub(crate) struct Dump(Mutex<Box<dyn Source>>);

impl Dump {
    /// Reads a regular file, and keeps it open.
    pub(crate) fn in_file(file: File) -> Result<Self> {
        parse(&mut BufReader::new(&file), &mut |_| Ok(()), &mut |_| Ok(()))?;
        Ok(Self(Mutex::new(Box::new(file))))
    }

    /// Reads a stream. Unless it is short, it is kept in a temporary file that has no name.
    pub(crate) fn read(input: &mut dyn BufRead) -> Result<Self> {
        let failed = |cause: io::Error| {
            Error::storage(format!("the dump could not be kept in a temporary file: {cause}"))
                .with_hint("restore it from a file, or set TMPDIR to a folder with room for it")
                .with_source(cause)
        };
        let mut copy = BufWriter::new(tempfile::spooled_tempfile(PART_BYTES));
        parse(input, &mut |bytes| copy.write_all(bytes).map_err(failed), &mut |_| Ok(()))?;
        let copy = copy.into_inner().map_err(|cause| failed(cause.into_error()))?;
        Ok(Self(Mutex::new(Box::new(copy))))
    }

    /// Writes every scope, and checks each against its hashes. `upgrades` says that the store is a
    /// folder of the first format.
    pub(crate) fn restore(
        &self,
        write: &mut WritePart<'_>,
        time: Timestamp,
        upgrades: bool,
    ) -> Result<Vec<Scope>> {
        let mut source = lock(&self.0);
        source.rewind().map_err(unreadable)?;
        let mut parts = Parts { write, time, upgrades };
        let (mut features, mut part, mut restored) = (Vec::new(), Vec::new(), Vec::new());
        let bytes = std::cell::Cell::new(0);
        let mut count = |line: &[u8]| {
            bytes.set(bytes.get() + line.len());
            Ok(())
        };
        parse(&mut BufReader::new(&mut *source), &mut count, &mut |line| {
            if matches!(line, Line::Scope(_)) && bytes.get() > PART_BYTES {
                bytes.set(0);
                restored.extend(parts.store(&features, std::mem::take(&mut part))?);
            }
            match (line, part.last_mut()) {
                (Line::Memcore(preamble), _) => features = preamble.features()?,
                (Line::Scope(scope), _) => part.push(DumpedScope::new(&scope)),
                (Line::Entry(entry), Some(scope)) => scope.entries.push(entry),
                (Line::Proposal(pending), Some(scope)) => scope.proposals.push(pending),
                (Line::AllowedSecrets(allowed), Some(scope)) => scope.allowed_secrets = allowed,
                _ => {}
            }
            Ok(())
        })?;
        restored.extend(parts.store(&features, part)?);
        parts.finish(&restored)?;
        Ok(restored.into_iter().map(|state| state.scope).collect())
    }
}

struct Parts<'a, 'w> {
    write: &'a mut WritePart<'w>,
    time: Timestamp,
    upgrades: bool,
}

impl Parts<'_, '_> {
    fn write(&mut self, mut stage: impl FnMut(&mut Commit<'_>) -> Result<()>) -> Result<()> {
        let (time, upgrades) = (self.time, std::mem::take(&mut self.upgrades));
        (self.write)(&mut |rows| {
            let mut commit = Commit::new(rows, time, Seed::new()?);
            stage(&mut commit)?;
            if upgrades {
                upgrade_indexes(&mut commit)?;
            }
            Ok(commit.into_changes())
        })
    }

    /// Writes these scopes, and returns the ends of their logs.
    fn store(&mut self, features: &[Feature], mut scopes: Vec<DumpedScope>) -> Result<Vec<State>> {
        let partitions: Vec<_> = scopes.iter().map(|scope| scope.place.partition).collect();
        let mut states = Vec::new();
        self.write(|commit| {
            features.iter().try_for_each(|feature| commit.rows.require(*feature))?;
            // They are empty, and knowing so spares a round trip for each row that is looked for.
            commit.rows.base().preload(&partitions)?;
            for scope in scopes.drain(..) {
                states.push(scope.stage(commit)?);
            }
            Ok(())
        })?;
        Ok(states)
    }

    /// Indexes what each scope has retracted from the others, and journals those `restored`.
    fn finish(&mut self, restored: &[State]) -> Result<()> {
        let sources: Vec<_> = restored.iter().map(|state| Partition::of(&state.scope)).collect();
        let mut dependents = Vec::new();
        self.write(|commit| {
            let stored = commit.rows.base();
            dependents = retractions::dependents(stored, &stored.partitions()?, &sources)?;
            changes::record_new(&mut commit.rows, restored)
        })?;
        while !dependents.is_empty() {
            let (mut part, mut entries) = (Vec::new(), 0);
            while let Some(state) = dependents.pop_if(|_| entries < PART_ENTRIES) {
                entries += state.entries.0;
                part.push(Partition::of(&state.scope));
            }
            self.write(|commit| retractions::rebuild(&mut commit.rows, &part))?;
        }
        Ok(())
    }
}

struct DumpedScope {
    place: Place,
    entries: Vec<EntryLine>,
    proposals: Vec<ProposalRow>,
    allowed_secrets: Vec<String>,
}

impl DumpedScope {
    fn new(scope: &Scope) -> Self {
        Self {
            place: Place::of(scope),
            entries: Vec::new(),
            proposals: Vec::new(),
            allowed_secrets: Vec::new(),
        }
    }

    fn stage(self, commit: &mut Commit<'_>) -> Result<State> {
        let Self { place, entries, proposals, allowed_secrets } = self;
        let (partition, scope) = (place.partition, &place.scope);
        if commit.rows.reader().get(partition.state_key())?.is_some() {
            let cause = format!("the store already has the scope {scope}");
            return Err(Error::new(ErrorKind::Exists, cause)
                .with_hint("restore into a new store, or drop it first"));
        }
        let last = &entries.last().ok_or_else(|| invalid_dump("has a scope with no log"))?.log;
        let changed = entries.iter().rev().find(|line| line.log.entry.action.changes_records());
        let state = State {
            scope: scope.clone(),
            entries: Seq(entries.len() as u64),
            hash: last.hash,
            committed: last.entry.time,
            changed: changed.map(|line| line.log.hash),
        };
        commit.rows.put(partition.state_key(), &state);
        for (seq, EntryLine { log, header, salt, content, note }) in (1..).map(Seq).zip(entries) {
            commit.rows.put(partition.log_key(seq), &log);
            if let Some(note) = &note {
                commit.rows.put(partition.note_key(seq), note);
            }
            if let Some(header) = header {
                let body = salt.zip(content).map(|(salt, content)| Body::new(salt, content));
                let version = Version { id: header.id(scope), scope: scope.clone(), header, body };
                commit.store(partition, seq, &version)?;
            }
        }
        rules::put_allowed_secrets(commit, &place, &allowed_secrets);
        for (key, row) in proposals.iter().flat_map(ProposalRow::rows) {
            commit.rows.put_bytes(key, row);
        }
        let altered = |cause: &str| invalid_dump(format!("has been altered or damaged ({cause})"));
        rebuild(&mut commit.rows, &place).map_err(|error| {
            if error.kind() == ErrorKind::Corrupt { altered(error.cause_text()) } else { error }
        })?;
        let mut report = Verification::default();
        verify_scope(&commit.rows, partition, &mut report)?;
        if let Some(problem) = report.problems.first() {
            return Err(altered(&problem.message));
        }
        folder_index::catch_up(&mut commit.rows, partition)?;
        retractions::read_bases_ahead(&commit.rows, &[partition])?;
        retractions::catch_up(&mut commit.rows, partition)?;
        Ok(state)
    }
}

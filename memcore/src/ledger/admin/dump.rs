//! Dumps the whole store as JSON Lines, history included, and restores it.

use std::io::{self, BufRead, Read, Write};

use serde::{Deserialize, Serialize};

use super::{rebuild, scopes, verify};
use crate::ledger::review::proposals::{self, ProposalRow};
use crate::ledger::rows::folder_index;
use crate::ledger::rows::log::{self, Action, Link};
use crate::ledger::rows::tables::{self, State};
use crate::ledger::write::rules;
use crate::ledger::{Commit, Note, Place, Seq, retractions};
use crate::model::codec::Codec;
use crate::model::{Body, Content, Digest, Error, ErrorKind, Header, Result, Salt, Scope, Version};
use crate::storage::{Feature, Preamble, Reader};

const FIRST_LINE_BYTES: u64 = 4096;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "most lines are entries")]
enum Line {
    Memcore(Preamble),
    /// Starts a scope. The lines up to the next `Scope` line belong to it.
    Scope(Scope),
    Entry(EntryLine),
    Proposal(ProposalRow),
    AllowedSecrets(Vec<String>),
    /// What an exported user wrote in a scope that is not in the dump. It is never restored.
    Shared(serde_json::Value),
    /// Ends the dump, so that truncation can be detected. `hash` covers the data that is outside
    /// the logs' hash chains.
    End {
        lines: usize,
        hash: Digest,
    },
}

impl Line {
    /// Returns `hash` extended with any data in this line that is outside the logs' hash chains.
    fn extend_hash(&self, hash: Digest) -> Digest {
        let bytes = match self {
            Self::Entry(EntryLine { note: Some(note), .. }) => note.to_bytes(),
            Self::Memcore(Preamble { features: Some(names), .. }) => names.to_bytes(),
            Self::Proposal(pending) => pending.to_bytes(),
            Self::AllowedSecrets(fingerprints) => fingerprints.to_bytes(),
            _ => return hash,
        };
        Digest::in_domain("memcore dump 1", &[&hash.0, &bytes])
    }
}

#[derive(Serialize, Deserialize)]
struct EntryLine {
    log: Link,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    header: Option<Header>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    salt: Option<Salt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<Content>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<Note>,
}

pub(crate) fn dump(rows: &dyn Reader, out: &mut dyn Write) -> Result<()> {
    dump_part(rows, scopes::places(rows)?, |_| Ok(()), out)
}

/// Dumps these scopes, and then a line for each item that `shared` passes on.
pub(super) fn dump_part(
    rows: &dyn Reader,
    places: Vec<Place>,
    shared: impl FnOnce(&mut dyn FnMut(serde_json::Value) -> Result<()>) -> Result<()>,
    out: &mut dyn Write,
) -> Result<()> {
    let failed = |cause: io::Error| {
        Error::storage(format!("the dump could not be written: {cause}"))
            .with_hint("check its destination")
            .with_source(cause)
    };
    let mut out = io::BufWriter::new(out);
    let mut lines = 0;
    let mut hash = Digest::of(&[]);
    let mut write = |line: Line| {
        lines += 1;
        hash = line.extend_hash(hash);
        let line = if let Line::End { .. } = line { Line::End { lines, hash } } else { line };
        serde_json::to_writer(&mut out, &line)
            .map_err(io::Error::from)
            .and_then(|()| out.write_all(b"\n"))
            .map_err(failed)
    };
    write(Line::Memcore(Preamble::of(rows)?))?;
    for place in places {
        write(Line::Scope(place.scope.clone()))?;
        log::for_each(rows, place.partition, |seq, log| {
            tables::read_ahead(rows, place.partition, seq);
            let version = matches!(log.entry.action, Action::Wrote { .. })
                .then(|| tables::load_version(rows, &place, seq))
                .transpose()?;
            let note =
                if version.is_some() { None } else { rows.load(place.partition.note_key(seq))? };
            let (header, body) = version.map(|version| (version.header, version.body)).unzip();
            let (salt, content) = body.flatten().map(|body| (body.salt, body.content)).unzip();
            write(Line::Entry(EntryLine { log, header, salt, content, note }))
        })?;
        proposals::pending_in(rows, place.partition)?
            .into_iter()
            .try_for_each(|pending| write(Line::Proposal(pending)))?;
        rows.load(place.partition.allowed_secrets_key())?
            .map(Line::AllowedSecrets)
            .map_or(Ok(()), &mut write)?;
    }
    shared(&mut |item| write(Line::Shared(item)))?;
    write(Line::End { lines: 0, hash: Digest::of(&[]) })?;
    out.flush().map_err(failed)
}

/// A dump that has been parsed to its end.
pub(crate) struct Dump {
    features: Vec<Feature>,
    scopes: Vec<DumpedScope>,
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
}

fn invalid_dump(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the dump {cause}")).with_hint("nothing was restored")
}

impl Dump {
    pub(crate) fn read(input: &mut dyn BufRead) -> Result<Self> {
        let mut scopes = Vec::new();
        let mut features = Vec::new();
        let mut count = 0;
        let mut is_complete = false;
        let mut expected = Digest::of(&[]);
        for number in 1.. {
            // The first line's length is capped, because the input could be any file of any size.
            let max_bytes = if count == 0 { FIRST_LINE_BYTES } else { u64::MAX };
            let mut bytes = Vec::new();
            input.take(max_bytes).read_until(b'\n', &mut bytes).map_err(|cause| {
                Error::storage(format!("the dump could not be read: {cause}"))
                    .with_hint("check its source")
                    .with_source(cause)
            })?;
            if bytes.is_empty() {
                break;
            }
            let text = str::from_utf8(&bytes).map_err(|_| {
                invalid_dump(format!("is not UTF-8 on line {number}, so save it as that"))
            })?;
            let text = text.trim_start_matches('\u{feff}').trim();
            if text.is_empty() {
                continue;
            }
            count += 1;
            // serde's error is dropped, because its message may quote stored text.
            let line: Line = serde_json::from_str(text).map_err(|cause| {
                if text.contains("}\r{") {
                    return invalid_dump(
                        "has carriage returns for line ends, so save it with line feeds",
                    );
                }
                invalid_dump(format!(
                    "is not one that memcore wrote, at line {number}, column {}",
                    cause.column()
                ))
            })?;
            expected = line.extend_hash(expected);
            match (line, scopes.last_mut()) {
                (Line::Memcore(preamble), _) if count == 1 => features = preamble.features()?,
                _ if count == 1 || is_complete => {
                    return Err(invalid_dump(format!("has a line out of place, at line {number}")));
                }
                (Line::Scope(scope), _) => scopes.push(DumpedScope::new(&scope)),
                (Line::Entry(entry), Some(scope)) => scope.entries.push(entry),
                (Line::Proposal(pending), Some(scope)) if pending.scope == scope.place.scope => {
                    scope.proposals.push(pending)
                }
                (Line::AllowedSecrets(fingerprints), Some(scope)) => {
                    scope.allowed_secrets = fingerprints
                }
                (Line::Shared(_), _) => {}
                (Line::End { lines, hash }, _) if (lines, hash) == (count, expected) => {
                    is_complete = true
                }
                (Line::End { .. }, _) => {
                    return Err(invalid_dump("has had lines added, changed or removed"));
                }
                _ => {
                    return Err(invalid_dump(format!("has a line out of place, at line {number}")));
                }
            }
        }
        if is_complete {
            Ok(Self { features, scopes })
        } else {
            Err(invalid_dump(if count == 0 { "is empty" } else { "is cut short" }))
        }
    }

    /// Stages every scope, and checks them all against their hashes.
    pub(crate) fn restore(&self, commit: &mut Commit<'_>) -> Result<Vec<Scope>> {
        self.features.iter().try_for_each(|feature| commit.rows.require(*feature))?;
        for DumpedScope { place, entries, proposals, allowed_secrets } in &self.scopes {
            let partition = place.partition;
            if commit.rows.reader().get(partition.state_key())?.is_some() {
                return Err(Error::new(
                    ErrorKind::Exists,
                    format!("the store already has the scope {}", place.scope),
                )
                .with_hint("restore into a new store, or drop it first"));
            }
            let last = &entries.last().ok_or_else(|| invalid_dump("has a scope with no log"))?.log;
            let changed = entries
                .iter()
                .rev()
                .find(|line| line.log.entry.action.changes_records())
                .map(|line| line.log.hash);
            let state = State {
                scope: place.scope.clone(),
                entries: Seq(entries.len() as u64),
                hash: last.hash,
                committed: last.entry.time,
                changed,
            };
            commit.rows.put(partition.state_key(), &state);
            for (seq, line) in (1..).map(Seq).zip(entries) {
                commit.rows.put(partition.log_key(seq), &line.log);
                if let Some(note) = &line.note {
                    commit.rows.put(partition.note_key(seq), note);
                }
                if let Some(header) = line.header.clone() {
                    let body = line
                        .salt
                        .zip(line.content.clone())
                        .map(|(salt, content)| Body::new(salt, content));
                    commit.store(
                        partition,
                        seq,
                        &Version {
                            id: header.id(&place.scope),
                            scope: place.scope.clone(),
                            header,
                            body,
                        },
                    )?;
                }
            }
            rules::put_allowed_secrets(commit, place, allowed_secrets);
            proposals
                .iter()
                .flat_map(ProposalRow::rows)
                .for_each(|(key, row)| commit.rows.put_bytes(key, row));
            let altered =
                |cause: &str| invalid_dump(format!("has been altered or damaged ({cause})"));
            rebuild(&mut commit.rows, place).map_err(|error| {
                if error.kind() == ErrorKind::Corrupt { altered(error.cause_text()) } else { error }
            })?;
            if let Some(problem) =
                verify(&commit.rows, &[partition], &mut |_, _| {})?.problems.first()
            {
                return Err(altered(&problem.message));
            }
            folder_index::catch_up(&mut commit.rows, partition)?;
        }
        let restored: Vec<_> = self.scopes.iter().map(|scope| scope.place.partition).collect();
        retractions::rebuild_for(&mut commit.rows, &restored)?;
        Ok(self.scopes.iter().map(|scope| scope.place.scope.clone()).collect())
    }
}

//! Dumps the whole store as JSON Lines, history included, and parses such a dump.

use std::io::{self, BufRead, Read, Write};

use serde::{Deserialize, Serialize};

use super::scopes;
use crate::ledger::review::proposals::{self, ProposalRow};
use crate::ledger::rows::log::{self, Action, Link};
use crate::ledger::rows::tables;
use crate::ledger::{Note, Place};
use crate::model::codec::Codec;
use crate::model::{Content, Digest, Error, Header, Result, Salt, Scope};
use crate::storage::{Preamble, Reader};

const FIRST_LINE_BYTES: u64 = 4096;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "most lines are entries")]
pub(super) enum Line {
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
pub(super) struct EntryLine {
    pub(super) log: Link,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) header: Option<Header>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) salt: Option<Salt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) content: Option<Content>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) note: Option<Note>,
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
    rows.for_each_preloaded(
        &places,
        |place| [place.partition.primary()],
        |place| {
            write(Line::Scope(place.scope.clone()))?;
            log::for_each(rows, place.partition, |seq, log| {
                tables::read_ahead(rows, place.partition, seq);
                let version = matches!(log.entry.action, Action::Wrote { .. })
                    .then(|| tables::load_version(rows, place, seq))
                    .transpose()?;
                let note = if version.is_some() {
                    None
                } else {
                    rows.load(place.partition.note_key(seq))?
                };
                let (header, body) = version.map(|version| (version.header, version.body)).unzip();
                let (salt, content) = body.flatten().map(|body| (body.salt, body.content)).unzip();
                write(Line::Entry(EntryLine { log, header, salt, content, note }))
            })?;
            proposals::pending_in(rows, place.partition)?
                .into_iter()
                .try_for_each(|pending| write(Line::Proposal(pending)))?;
            rows.load(place.partition.allowed_secrets_key())?
                .map(Line::AllowedSecrets)
                .map_or(Ok(()), &mut write)
        },
    )?;
    shared(&mut |item| write(Line::Shared(item)))?;
    write(Line::End { lines: 0, hash: Digest::of(&[]) })?;
    out.flush().map_err(failed)
}

pub(super) fn invalid_dump(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the dump {cause}")).with_hint("nothing was restored")
}

pub(super) fn unreadable(cause: io::Error) -> Error {
    Error::storage(format!("the dump could not be read: {cause}"))
        .with_hint("check its source")
        .with_source(cause)
}

/// Reads a dump to its end, a line at a time. `see` gets each line's bytes, and `visit` each line
/// that is in its place. The dump is known to be whole only once this has returned.
pub(super) fn parse(
    input: &mut dyn BufRead,
    see: &mut dyn FnMut(&[u8]) -> Result<()>,
    visit: &mut dyn FnMut(Line) -> Result<()>,
) -> Result<()> {
    let mut scope = None;
    let mut count = 0;
    let mut is_complete = false;
    let mut expected = Digest::of(&[]);
    for number in 1.. {
        // The first line's length is capped, because the input could be any file of any size.
        let max_bytes = if count == 0 { FIRST_LINE_BYTES } else { u64::MAX };
        let mut bytes = Vec::new();
        if input.take(max_bytes).read_until(b'\n', &mut bytes).map_err(unreadable)? == 0 {
            break;
        }
        see(&bytes)?;
        let Some(line) = parse_line(&bytes, number)? else { continue };
        count += 1;
        expected = line.extend_hash(expected);
        let is_in_place = match &line {
            Line::Memcore(preamble) => count == 1 && preamble.features().map(|_| true)?,
            _ if count == 1 || is_complete => false,
            Line::Scope(next) => {
                scope = Some(next.clone());
                true
            }
            Line::Entry(_) | Line::AllowedSecrets(_) => scope.is_some(),
            Line::Proposal(pending) => scope.as_ref() == Some(&pending.scope),
            Line::Shared(_) => true,
            Line::End { lines, hash } if (*lines, *hash) == (count, expected) => {
                is_complete = true;
                true
            }
            Line::End { .. } => {
                return Err(invalid_dump("has had lines added, changed or removed"));
            }
        };
        if !is_in_place {
            return Err(invalid_dump(format!("has a line out of place, at line {number}")));
        }
        visit(line)?;
    }
    if is_complete {
        Ok(())
    } else {
        Err(invalid_dump(if count == 0 { "is empty" } else { "is cut short" }))
    }
}

/// Returns `None` for a blank line.
fn parse_line(bytes: &[u8], number: usize) -> Result<Option<Line>> {
    let text = str::from_utf8(bytes)
        .map_err(|_| invalid_dump(format!("is not UTF-8 on line {number}, so save it as that")))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(None);
    }
    // serde's error is dropped, because its message may quote stored text.
    serde_json::from_str::<Line>(text).map(Some).map_err(|cause| {
        if text.contains("}\r{") {
            return invalid_dump("has carriage returns for line ends, so save it with line feeds");
        }
        let column = cause.column();
        invalid_dump(format!("is not one that memcore wrote, at line {number}, column {column}"))
    })
}

//! Ending one fact, or all whose paths match a pattern.

use std::collections::HashSet;
use std::io::Write;

use clap::Args;
use globset::GlobBuilder;
use memcore::{Error, ErrorKind, Filter, Memory, Record, Result, ScopeKind, Status};
use memcore_host::Access;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::target::Authority;
use super::write::report;
use crate::context::Context;
use crate::display;
use crate::failure::{Outcome, invalid};
use crate::output::{count, emit, emit_rendered};

/// End a fact. It stays in the history
#[derive(Args)]
pub struct Forget {
    /// The record's id or path, taken literally unless --glob is given
    record: String,
    /// Take it as a pattern for the paths in view, such as 'plans/*.md' or 'old/**'
    #[arg(long)]
    glob: bool,
    /// Only report what would be forgotten
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// It is not wrong, but a duplicate or of no more use: retract nothing
    #[arg(long)]
    minor: bool,
    /// Forget it only for those who see this narrower scope
    #[arg(long, short)]
    scope: Option<ScopeKind>,
    #[command(flatten)]
    authority: Authority,
}

/// The records as they stood before.
#[derive(Default, Serialize)]
struct Forgotten {
    dry_run: bool,
    forgotten: Vec<Record>,
    /// These stay until a reviewer approves.
    proposed: Vec<Record>,
}

impl Forget {
    pub fn run(self, context: &Context) -> Outcome {
        if !self.glob
            && !self.dry_run
            && let Some(server) = self.authority.served(context)?
        {
            let id = server.find(&self.record)?["id"].take();
            let arguments =
                serde_json::json!({"ids": id, "scope": self.scope, "minor": self.minor});
            return server.write("Forgot:", "forget", arguments);
        }
        let access = if self.dry_run { Access::Read } else { Access::Write };
        let (memory, records) = match (self.glob, self.record.as_str()) {
            (true, pattern) => {
                let records = matching(&context.memory(Access::Read)?, pattern)?;
                (self.authority.memory_for(context, access)?, records)
            }
            (false, name) => {
                let found = self.authority.find_for(context, name, access);
                let (memory, record) = found.map_err(|error| suggest_glob(error, name))?;
                if !self.dry_run {
                    let verb = format!("Forgot {}:", display::id(&record));
                    let ended = match self.minor {
                        true => memory.forget_minor(&record, self.scope)?,
                        false => memory.forget(&record, self.scope)?,
                    };
                    return report(context, &verb, &ended);
                }
                (memory, vec![record])
            }
        };
        let done = self.forget_all(&memory, records)?;
        let (forgot, proposed) = match self.dry_run {
            true => ("Would forget", "Would propose to forget"),
            false => ("Forgot", "Proposed to forget"),
        };
        let parts =
            [(forgot, "", &done.forgotten), (proposed, ", for `memcore review`", &done.proposed)];
        let mut parts = parts.into_iter().filter(|(.., records)| !records.is_empty()).map(
            |(verb, rest, records)| {
                (format!("{verb} {}{rest}:", count(records.len(), "record")), records)
            },
        );
        if context.is_read_by_model() {
            return parts.try_for_each(|(heading, records)| {
                emit_rendered(&format!("{heading}\n{}", memory.render_list(records)?))
            });
        }
        emit(context.options.json, &done, |out, _| {
            parts.try_for_each(|(heading, records)| {
                writeln!(out, "{heading}")?;
                display::rows(out, records)
            })
        })
    }

    /// Forgets all or none. A dry run takes the same steps, so it meets the same refusals.
    fn forget_all(&self, memory: &Memory, records: Vec<Record>) -> Result<Forgotten> {
        let mut done = Forgotten { dry_run: self.dry_run, ..Forgotten::default() };
        let mut transaction = memory.transaction()?;
        let mut ended = HashSet::new();
        for record in records {
            // Ending one side of a divergent fact may have ended the others.
            let is_gone =
                !ended.insert(record.fact()) && transaction.get(&record)?.status() != Status::Live;
            let mut forget = || match self.minor {
                true => transaction.forget_minor(&record, self.scope),
                false => transaction.forget(&record, self.scope),
            };
            if !is_gone && forget()?.status() == Status::Proposed {
                done.proposed.push(record);
            } else {
                done.forgotten.push(record);
            }
        }
        if !self.dry_run {
            transaction.commit()?;
        }
        Ok(done)
    }
}

fn matching(memory: &Memory, pattern: &str) -> Result<Vec<Record>> {
    // Stored paths are in NFC.
    let glob = GlobBuilder::new(&pattern.nfc().collect::<String>())
        .literal_separator(true)
        .backslash_escape(true)
        .build();
    let globs = glob.and_then(|glob| globset::GlobSet::new([glob])).map_err(|cause| {
        invalid(format!("the pattern is not a glob: {}", cause.kind()))
            .with_hint("use *, **, ?, [a-z] and {a,b}, and put \\ before one that is literal")
    })?;
    let mut records = memory.list(Filter::new())?;
    records.retain(|record| globs.is_match(record.path()));
    if records.is_empty() {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("no path in this view matches {pattern:?}"),
        )
        .with_hint("* stays within a folder, and ** crosses folders"));
    }
    Ok(records)
}

fn suggest_glob(error: Error, name: &str) -> Error {
    let is_miss = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput);
    if is_miss && name.contains(['*', '?', '[', '{']) {
        return error.with_hint("the argument is literal; pass a pattern with --glob");
    }
    error
}

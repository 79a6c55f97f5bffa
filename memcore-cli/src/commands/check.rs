//! Runs evidence commands. An agent wrote them, so the operator must approve each one.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use clap::Args;
use memcore::{ErrorKind, Evidence, Filter, Record};
use memcore_host::Access;
use serde::Serialize;

use super::fleet::Fleet;
use super::target;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{BAD, FAINT, GOOD, HEADING, emit, paint};
use crate::{display, prompt};

/// Show each evidence command, run it if you agree, and confirm or dispute its record
#[derive(Args)]
pub struct Check {
    /// The ids or paths of the records to check [default: all in this workspace that have a
    /// command]
    records: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Confirmed,
    Disputed,
    Skipped,
}

#[derive(Serialize)]
struct Checked {
    record: Record,
    result: Verdict,
}

impl Check {
    pub fn run(self, context: &Context) -> Outcome {
        let fleet = Fleet::of(context)?;
        let memory = context.memory(Access::Read)?;
        let mut records = self
            .records
            .iter()
            .map(|name| target::find_anywhere(context, &memory, name))
            .collect::<memcore::Result<Vec<_>>>()?;
        // Another branch's claims cannot be tested against this worktree.
        let applies_here =
            |scope: &memcore::Scope| scope.branch().is_none() || memory.scopes().contains(scope);
        for info in
            fleet.scopes.iter().filter(|info| self.records.is_empty() && applies_here(&info.scope))
        {
            records.extend(fleet.admin.list(&info.scope, Filter::new())?);
        }
        let folder = fleet.repository.as_ref().map_or(&context.cwd, |repository| &repository.root);
        let mut results = Vec::new();
        for record in records.into_iter().filter(|record| commands(record).next().is_some()) {
            results.push(Checked { result: check(&fleet, &record, folder)?, record });
        }
        emit(context.options.json, &results, |out, results| {
            if results.is_empty() {
                writeln!(out, "No record has a command to check.")?;
            }
            results.iter().try_for_each(|checked| {
                let verdict = match checked.result {
                    Verdict::Confirmed => paint(GOOD, "confirmed"),
                    Verdict::Disputed => paint(BAD, "disputed "),
                    Verdict::Skipped => paint(FAINT, "skipped  "),
                };
                writeln!(out, "{verdict} {}", display::row(&checked.record))
            })
        })?;
        if results.iter().any(|checked| checked.result == Verdict::Disputed) {
            Err(Failure::Reported(ErrorKind::Storage))
        } else {
            Ok(())
        }
    }
}

fn commands(record: &Record) -> impl Iterator<Item = (&str, &str)> {
    record.evidence().iter().filter_map(|evidence| match evidence {
        Evidence::Command { command, expect, .. } => Some((command.as_str(), expect.as_str())),
        _ => None,
    })
}

fn check(fleet: &Fleet, record: &Record, folder: &Path) -> Outcome<Verdict> {
    let memory = fleet.memory(record.scope())?;
    writeln!(
        anstream::stderr(),
        "\n{}\n  by {}",
        display::row(record),
        paint(FAINT, record.author())
    )?;
    for (command, expect) in commands(record) {
        // Every character is shown, so that the operator approves exactly the command that runs.
        writeln!(
            anstream::stderr(),
            "  $ {}\n  should print {}",
            paint(HEADING, command),
            paint(FAINT, format!("{expect:?}"))
        )?;
        if !prompt::agrees("  Run it?")? {
            return Ok(Verdict::Skipped);
        }
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let output = Command::new(shell)
            .args([flag, command])
            .current_dir(folder)
            .stdin(Stdio::null())
            .output()?;
        let printed = [&output.stdout, &output.stderr]
            .into_iter()
            .any(|bytes| String::from_utf8_lossy(bytes).contains(expect));
        // The output is not recorded: it may hold anything.
        let failure = if !output.status.success() {
            format!("ended with {}", output.status)
        } else {
            "did not print what was expected".to_owned()
        };
        if !(output.status.success() && printed) {
            memory.dispute(record, format!("its command {failure}"))?;
            return Ok(Verdict::Disputed);
        }
    }
    memory.confirm(record)?;
    Ok(Verdict::Confirmed)
}

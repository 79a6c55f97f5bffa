//! Runs evidence commands. An agent wrote them, so the operator must approve each one.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Args;
use memcore::{ErrorKind, Evidence, Filter, Record};
use memcore_host::Access;
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use super::fleet::Fleet;
use super::target;
use crate::context::Context;
use crate::failure::{Failure, Outcome, invalid};
use crate::output::{BAD, FAINT, GOOD, HEADING, count, emit, line, paint};
use crate::{display, prompt};

const LINES_SHOWN: usize = 20;
const CHARACTERS_SHOWN: usize = 300;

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
        let is_elsewhere = |scope: &memcore::Scope| {
            let is_ours = |own: &memcore::Scope| own.workspace() == scope.workspace();
            !applies_here(scope) || !memory.scopes().iter().any(is_ours)
        };
        if let Some(record) = records.iter().find(|record| is_elsewhere(record.scope())) {
            let cause = format!("{} is about another workspace or branch", display::id(record));
            return Err(invalid(cause).with_hint("check it from a checkout of its own").into());
        }
        for info in
            fleet.scopes.iter().filter(|info| self.records.is_empty() && applies_here(&info.scope))
        {
            records.extend(fleet.admin.list(&info.scope, Filter::new())?);
        }
        let folder =
            fleet.checkout.repository.as_ref().map_or(&context.cwd, |repository| &repository.root);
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
        let output = Command::new(agents_shell()?)
            .args(["-c", command])
            .current_dir(folder)
            .stdin(Stdio::null())
            .output()?;
        let streams = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        show_output(streams.iter().flat_map(|text| text.lines()).collect())?;
        let printed = streams.iter().any(|text| has_words(text, expect));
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

/// Returns bash, which is what agents write their commands for. On Windows that is Git's, since
/// the `bash` on the path starts another machine.
fn agents_shell() -> Outcome<PathBuf> {
    if !cfg!(windows) {
        let has_bash = Command::new("bash").args(["-c", ":"]).status().is_ok();
        return Ok(if has_bash { "bash" } else { "sh" }.into());
    }
    let asked = Command::new("git").args(["var", "GIT_SHELL_PATH"]).output();
    match asked {
        Ok(output) if output.status.success() => {
            Ok(Path::new(String::from_utf8_lossy(&output.stdout).trim()).with_file_name("bash.exe"))
        }
        _ => Err(invalid("Git's bash was not found, so no command was run")
            .with_hint("install Git for Windows 2.42 or later")
            .into()),
    }
}

fn show_output(lines: Vec<&str>) -> std::io::Result<()> {
    let mut out = anstream::stderr();
    for text in lines.iter().take(LINES_SHOWN) {
        writeln!(out, "  | {}", line(text.chars().take(CHARACTERS_SHOWN).collect::<String>()))?;
    }
    match lines.len() {
        0 => writeln!(out, "  It printed nothing."),
        all if all > LINES_SHOWN => {
            writeln!(out, "  and {}", count(all - LINES_SHOWN, "more line"))
        }
        _ => Ok(()),
    }
}

/// Returns true if `expected` is in the output, and not as a part of a longer word or number.
fn has_words(output: &str, expected: &str) -> bool {
    let (output, expected) = (output.replace("\r\n", "\n"), expected.trim());
    // Unicode's rules keep `1.5` and `a_b` whole. They also join words across a dot or a colon,
    // as in `main.rs`, where only a number should be kept whole.
    let is_edge = |at: usize| {
        let (before, after) = output.split_at(at);
        let is_mark = |c| matches!(c, '.' | ':' | '\'');
        let is_beside_mark = (before.ends_with(is_mark) && after.starts_with(char::is_alphabetic))
            || (after.starts_with(is_mark) && before.ends_with(char::is_alphabetic));
        is_beside_mark || at == output.len()
    };
    let edges: HashSet<_> = output.split_word_bound_indices().map(|(at, _)| at).collect();
    let is_edge = |at: usize| edges.contains(&at) || is_edge(at);
    let starts = output.char_indices().map(|(at, _)| at);
    expected.is_empty()
        || starts
            .filter(|at| output[*at..].starts_with(expected))
            .any(|at| is_edge(at) && is_edge(at + expected.len()))
}

#[cfg(test)]
mod tests {
    use super::has_words;

    #[test]
    fn what_is_expected_must_be_whole_words() {
        let found = [
            ("1\n", "1"),
            ("count: 1.", "1"),
            ("src/main.rs", "main"),
            ("status:ok", "ok"),
            ("Python 3.12.1", "3.12.1"),
            ("a\r\nb", "a\nb"),
            ("服务正常运行", "正常"),
            ("", ""),
        ];
        for (output, expected) in found {
            assert!(has_words(output, expected), "{expected:?} in {output:?}");
        }
        let missed =
            [("4121", "1"), ("1.5", "1"), ("0.1", "1"), ("inactive", "active"), ("not_ok", "ok")];
        for (output, expected) in missed {
            assert!(!has_words(output, expected), "{expected:?} in {output:?}");
        }
    }
}

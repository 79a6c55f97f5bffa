//! Importing and exporting folders of Markdown.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use memcore::{Scope, ScopeKind, Skipped};
use memcore_host::Access;

use super::target::Authority;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{BAD, NOTE, Out, emit, line, paint, with_progress};

/// Import a folder of Markdown, such as Claude Code's auto memory. It can be repeated
#[derive(Args)]
pub struct Import {
    folder: PathBuf,
    /// The scope to import into [default: where `remember` writes]
    #[arg(long, short)]
    scope: Option<ScopeKind>,
    /// It is a memory tool's folder: take every file as it is, and read no index
    #[arg(long)]
    verbatim: bool,
    #[command(flatten)]
    authority: Authority,
}

impl Import {
    pub fn run(self, context: &Context) -> Outcome {
        let memory = self.authority.memory(context)?;
        let report = with_progress("Importing", |progress| match self.verbatim {
            true => memory.import_dir_verbatim(&self.folder, self.scope, progress),
            false => memory.import_dir_with_progress(&self.folder, self.scope, progress),
        })?;
        emit(context.options.json, &report, |out, report| {
            report.stale.iter().try_for_each(|path| {
                writeln!(out, "stale {}: the store has a later change, which was kept", line(path))
            })?;
            report.unread_fields.iter().try_for_each(|field| {
                writeln!(
                    out,
                    "{} {}: {}",
                    paint(NOTE, "warning"),
                    line(&field.path),
                    line(&field.reason)
                )
            })?;
            let counts = [
                ("added", &report.added),
                ("updated", &report.updated),
                ("proposed", &report.proposed),
                ("unchanged", &report.unchanged),
                ("stale", &report.stale),
            ];
            summarise(out, &counts, &report.skipped)
        })?;
        // Hidden folders such as `.git` are expected, so skipping them is not a failure.
        first_failure(report.skipped.iter().filter(|skipped| {
            let name = skipped.path.rsplit('/').next().unwrap_or_default();
            if self.verbatim { name != ".git" } else { !name.starts_with('.') }
        }))
    }
}

/// Write a scope's records as files, with a generated MEMORY.md. Changed files are left alone
#[derive(Args)]
pub struct Export {
    folder: PathBuf,
    /// The scope to export [default: where `remember` writes]
    #[arg(long, short)]
    scope: Option<ScopeKind>,
}

impl Export {
    pub fn run(self, context: &Context) -> Outcome {
        let memory = context.memory(Access::Read)?;
        let report = with_progress("Exporting", |_| memory.export_dir(&self.folder, self.scope))?;
        let is_named = |scope: &&Scope| Some(scope.kind()) == self.scope;
        let scope = memory.scopes().iter().find(is_named).or(memory.home());
        emit(context.options.json, &report, |out, report| {
            scope.iter().try_for_each(|scope| writeln!(out, "From {}.", line(scope)))?;
            summarise(
                out,
                &[
                    ("written", &report.written),
                    ("unchanged", &report.unchanged),
                    ("removed", &report.removed),
                ],
                &report.skipped,
            )
        })?;
        first_failure(report.skipped.iter())
    }
}

fn summarise(
    out: &mut Out,
    counts: &[(&str, &Vec<String>)],
    skipped: &[Skipped],
) -> std::io::Result<()> {
    skipped.iter().try_for_each(|file| {
        writeln!(out, "{} {}: {}", paint(BAD, "skipped"), line(&file.path), line(&file.reason))
    })?;
    let counts =
        counts.iter().map(|(what, paths)| (*what, paths.len())).chain([("skipped", skipped.len())]);
    let parts: Vec<_> = counts
        .filter(|(_, count)| *count > 0)
        .map(|(what, count)| format!("{count} {what}"))
        .collect();
    writeln!(out, "Files: {}.", if parts.is_empty() { "none".to_owned() } else { parts.join(", ") })
}

fn first_failure<'a>(mut skipped: impl Iterator<Item = &'a Skipped>) -> Outcome {
    skipped.next().map_or(Ok(()), |file| Err(Failure::Reported(file.kind)))
}

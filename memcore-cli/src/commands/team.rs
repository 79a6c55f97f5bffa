//! How the team's folder stands to the workspace and to git, for `status`.

use std::io::{self, Write};

use memcore::{Result, ScopeKind, Skipped, SyncOptions};
use memcore_host::team::{self, Checkout, Position};
use memcore_host::{Access, Repository, Workspace};
use serde::Serialize;

use crate::context::Context;
use crate::output::{BAD, FAINT, HEADING, Out, count, line, paint};

/// Returns this repository, if it has joined its team and its own workspace is the one in use.
pub fn joined(context: &Context) -> Result<Option<Repository>> {
    let Some(repository) = Repository::discover(&context.cwd)? else { return Ok(None) };
    let named = context.options.workspace.as_ref();
    let has_joined = |own: Workspace| own.team && named.is_none_or(|name| *name == own.name);
    Ok(Workspace::read(&repository)?.is_some_and(has_joined).then_some(repository))
}

#[derive(Default, Serialize)]
pub struct TeamStatus {
    /// The files that a sync would write or remove, and the changes that it would take in.
    to_write: usize,
    to_take_in: usize,
    /// The files that differ from the last commit.
    to_commit: usize,
    /// The records that a colleague has erased, and that this store still holds.
    erased: Vec<memcore::RecordId>,
    skipped: Vec<Skipped>,
    /// Why the rest could not be worked out.
    problem: Option<String>,
}

impl TeamStatus {
    pub fn of(context: &Context) -> Result<Option<Self>> {
        let failed =
            |error: memcore::Error| Self { problem: Some(error.to_string()), ..Self::default() };
        Ok(joined(context)?.map(|it| Self::look(context, &it).unwrap_or_else(failed)))
    }

    fn look(context: &Context, repository: &Repository) -> Result<Self> {
        let folder = team::notes_folder(repository)?;
        let checkout = Checkout::of(&folder, &context.options.store_location()?)?;
        if checkout.position == Position::Detached {
            return Ok(Self { problem: Some(Checkout::DETACHED.to_owned()), ..Self::default() });
        }
        let options = checkout.limit(SyncOptions::from(ScopeKind::Workspace).dry_run(true));
        let report = context.memory(Access::Read)?.sync_dir(&folder, options)?;
        let incoming = [&report.added, &report.updated, &report.forgotten, &report.proposed];
        Ok(Self {
            to_write: report.written.len() + report.removed.len(),
            to_take_in: incoming.into_iter().map(Vec::len).sum(),
            to_commit: team::uncommitted(repository)?,
            erased: report.erased,
            skipped: report.skipped,
            problem: None,
        })
    }

    pub fn has_work(&self) -> bool {
        !self.work().is_empty()
    }

    /// Returns a line for each thing to do or mend.
    fn work(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.problem.iter().map(|problem| paint(BAD, problem)).collect();
        for (number, noun, step) in [
            (self.to_take_in, "change", "to take in: run `memcore sync`"),
            (self.to_write, "file", "to write: run `memcore sync`, then commit .memcore"),
            (self.to_commit, "file", "to commit: run `git add .memcore`, then commit"),
        ] {
            lines.extend((number > 0).then(|| format!("{} {step}", count(number, noun))));
        }
        for id in self.erased.iter().map(|id| id.short()) {
            lines.push(format!("A colleague has erased {id}: run `memcore erase {id}`"));
        }
        for Skipped { path, reason, .. } in &self.skipped {
            lines.push(format!("{} {}: {}", paint(BAD, "skipped"), line(path), line(reason)));
        }
        lines
    }

    pub fn print(&self, out: &mut Out) -> io::Result<()> {
        let mut lines = self.work();
        if lines.is_empty() {
            lines.push(paint(FAINT, "Its folder is in step, and committed"));
        }
        writeln!(out, "\n{}", paint(HEADING, "Team"))?;
        lines.iter().try_for_each(|text| writeln!(out, "  {text}"))
    }
}

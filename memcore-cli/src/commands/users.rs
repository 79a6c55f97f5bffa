//! Exporting and removing a user, and dropping a workspace.
//!
//! The current repository plays no part: only `--workspace` or its variable names a workspace.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use memcore::RemovalReport;
use memcore_host::{Access, sessions};

use super::erase::PURGE_NEXT;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{Out, count, emit, line, with_progress};
use crate::prompt;

/// Write all that is stored of a user to a file, in every workspace or in the one of --workspace
#[derive(Args)]
pub struct ExportUser {
    /// The user
    name: String,
    /// A new file, which will hold JSON Lines
    file: PathBuf,
}

impl ExportUser {
    pub fn run(self, context: &Context) -> Outcome {
        let (admin, workspace) = (context.admin(Access::Read)?, context.given.workspace.as_deref());
        let scopes = with_progress("Exporting", |_| {
            admin.export_user_file(&self.name, &self.file, workspace)
        })?;
        emit(context.options.json, &scopes, |out, scopes| {
            let (own, file) = (count(scopes.len(), "scope"), line(self.file.display()));
            writeln!(out, "Exported {own}, and what the user wrote in shared ones, to {file}.")?;
            if scopes.is_empty() {
                writeln!(out, "That user has no scope here. Check the name and the workspace.")?;
            }
            Ok(())
        })
    }
}

/// Delete a user's own scopes, in every workspace or in the one of --workspace, and say what remains
#[derive(Args)]
pub struct RemoveUser {
    /// The user
    name: String,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl RemoveUser {
    pub fn run(self, context: &Context) -> Outcome {
        let (admin, workspace) = (context.admin(Access::Read)?, context.given.workspace.as_deref());
        let place = workspace.map_or("every workspace".to_owned(), line);
        prompt::confirm(self.yes, &format!("Remove {} from {place} for good?", line(&self.name)))?;
        let report = with_progress("Removing", |_| admin.remove_user(&self.name, workspace))?;
        sessions::remove(&context.options.store_location()?, |session| {
            session.user == self.name
                && (workspace.is_none() || session.workspace.as_deref() == workspace)
        })?;
        emit(context.options.json, &report, print_removal)
    }
}

fn print_removal(out: &mut Out, report: &RemovalReport) -> io::Result<()> {
    let found = report.dropped.len() + report.proposals.len() + report.records.len();
    if found + report.reasons.len() == 0 {
        return writeln!(out, "Nothing of that user was found. Check the name and the workspace.");
    }
    let dropped = count(report.dropped.len(), "scope");
    let rejected = count(report.proposals.len(), "proposal");
    writeln!(out, "Dropped {dropped} and rejected {rejected}. {PURGE_NEXT}")?;
    if report.records.len() + report.reasons.len() > 0 {
        writeln!(out, "What the user wrote in shared scopes remains until `memcore erase ID`:")?;
    }
    for record in &report.records {
        let (id, path, scope) = (record.id().short(), line(record.path()), line(record.scope()));
        writeln!(out, "  {id} {path} ({}) in {scope}", record.status())?;
    }
    for entry in &report.reasons {
        let id = entry.record.map(|id| id.short()).unwrap_or_default();
        writeln!(out, "  a reason to {} {id} in {}", entry.action, line(&entry.scope))?;
    }
    let mut kept = report.kept.iter();
    kept.try_for_each(|it| writeln!(out, "Left alone, outside the workspace: {}", line(it)))
}

/// Delete every scope of a workspace, private ones included
#[derive(Args)]
pub struct DropWorkspace {
    /// The workspace
    name: String,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl DropWorkspace {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        prompt::confirm(self.yes, &format!("Delete all of {} for good?", line(&self.name)))?;
        let dropped = with_progress("Dropping", |_| admin.drop_workspace(&self.name))?;
        sessions::remove(&context.options.store_location()?, |session| {
            session.workspace.as_ref() == Some(&self.name)
        })?;
        emit(context.options.json, &dropped, |out, dropped| {
            if dropped.is_empty() {
                return writeln!(out, "Nothing of that workspace was found. Check the name.");
            }
            writeln!(out, "Dropped {}. {PURGE_NEXT}", count(dropped.len(), "scope"))
        })
    }
}

//! Promoting and merging.

use std::io::Write;

use clap::Args;
use memcore::{
    Clash, ErrorKind, Merge as MergeOptions, MergeReport, Promotion, Resolution, ScopeKind,
};
use memcore_host::Access;

use super::target::Authority;
use super::write::report;
use crate::context::Context;
use crate::display;
use crate::failure::{Failure, Outcome, invalid};
use crate::output::{BAD, HEADING, Out, count, emit, line, paint};

#[derive(Args)]
struct Resolutions {
    /// Settle a clash that was reported: ID=ours or ID=theirs (repeatable)
    #[arg(long = "resolve", value_name = "ID=SIDE", value_parser = resolution)]
    chosen: Vec<(String, Resolution)>,
}

fn resolution(text: &str) -> memcore::Result<(String, Resolution)> {
    let (id, side) =
        text.split_once('=').ok_or_else(|| invalid("write it as ID=ours or ID=theirs"))?;
    Ok((id.to_owned(), side.parse()?))
}

/// Move a record to a scope that more agents see
#[derive(Args)]
pub struct Promote {
    /// The record's id or path
    record: String,
    /// The scope to move it to
    #[arg(long, default_value = "workspace", value_name = "SCOPE")]
    to: ScopeKind,
    /// Its path there, if not its own
    #[arg(long)]
    path: Option<String>,
    #[command(flatten)]
    resolutions: Resolutions,
    #[command(flatten)]
    authority: Authority,
}

impl Promote {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = self.authority.served(context)? {
            let resolve: std::collections::BTreeMap<_, _> =
                self.resolutions.chosen.into_iter().collect();
            let promotion =
                serde_json::json!({"to": self.to, "path": self.path, "resolve": resolve});
            return server.change("Promoted to", "promote", &self.record, promotion);
        }
        let (memory, record) = self.authority.find_for_write(context, &self.record)?;
        let promotion = self.path.into_iter().fold(Promotion::to(self.to), Promotion::path);
        let promotion = self
            .resolutions
            .chosen
            .into_iter()
            .fold(promotion, |promotion, (id, side)| promotion.resolve(id, side));
        report(context, "Promoted to", &memory.promote(&record, promotion)?)
    }
}

/// Bring a branch's memory into the workspace, whole or not at all
#[derive(Args)]
pub struct Merge {
    /// The branch, which need no longer exist in git (the operator only) [default: this worktree's]
    #[arg(id = "source", value_name = "BRANCH")]
    branch: Option<String>,
    /// Every branch whose work the trunk has, leaving those that clash (the operator only)
    #[arg(long, conflicts_with_all = ["source", "chosen"])]
    merged: bool,
    /// Show the diff against the workspace and any clashes, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    resolutions: Resolutions,
}

impl Merge {
    pub fn run(self, context: &Context) -> Outcome {
        if self.merged {
            return super::merged::run(context, self.dry_run);
        }
        let options = MergeOptions::new().dry_run(self.dry_run);
        let options = self
            .resolutions
            .chosen
            .into_iter()
            .fold(options, |options, (id, side)| options.resolve(id, side));
        let identity = context.identity(Access::Read)?;
        let report = match self.branch {
            Some(branch) => {
                let admin = context.admin(Access::Read)?;
                let mut named = context.options.for_host();
                named.branch = Some(branch.clone());
                let scope = named
                    .identity(&context.cwd, context.who(), Access::Read)?
                    .scope(ScopeKind::Branch)
                    .or_else(|_| identity.branch(&branch).scope(ScopeKind::Branch))?;
                if admin.scopes()?.iter().all(|info| info.scope != scope) {
                    return Err(memcore::Error::new(
                        ErrorKind::NotFound,
                        format!("the branch {branch:?} has no memory"),
                    )
                    .with_hint("`memcore status` lists those that do")
                    .into());
                }
                admin.merge(&scope, options)?
            }
            None if identity.scope(ScopeKind::Branch).is_err() => {
                return Err(invalid("this worktree is on no branch but the trunk")
                    .with_hint("name the branch to merge")
                    .into());
            }
            None => context.memory(Access::Read)?.merge(options)?,
        };
        emit(context.options.json, &report, |out, report| {
            if context.is_read_by_model() {
                let mut changes = anstream::StripStream::new(Vec::new());
                print_changes(&mut changes, report, self.dry_run)?;
                let fenced =
                    memcore::internal::fenced(&String::from_utf8_lossy(&changes.into_inner()));
                fenced.lines().try_for_each(|line| writeln!(out, "{line}"))?;
            } else {
                print_changes(out, report, self.dry_run)?;
            }
            print_outcome(out, report, self.dry_run)
        })?;
        if report.clashes.is_empty() { Ok(()) } else { Err(Failure::Reported(ErrorKind::Conflict)) }
    }
}

fn print_changes(out: &mut impl Write, report: &MergeReport, dry_run: bool) -> std::io::Result<()> {
    for change in &report.changes {
        writeln!(out, "{} {}", paint(HEADING, change.kind.as_str()), line(&change.path))?;
        if dry_run {
            write!(out, "{}", display::diff(&change.diff))?;
        }
    }
    for Clash { id, reason, ours, theirs, .. } in &report.clashes {
        writeln!(
            out,
            "{} settle it with --resolve {}=ours or =theirs",
            paint(BAD, format!("{}:", reason.as_str())),
            id.short()
        )?;
        writeln!(out, "    ours    {}\n    theirs  {}", display::row(ours), display::row(theirs))?;
    }
    Ok(())
}

fn print_outcome(out: &mut Out, report: &MergeReport, dry_run: bool) -> std::io::Result<()> {
    let changes = count(report.changes.len(), "change");
    match report.proposal {
        Some(id) => {
            writeln!(out, "Proposed {changes} as {}; it waits for `memcore review`.", id.short())
        }
        None if dry_run => writeln!(out, "Would merge {changes}."),
        None => writeln!(out, "Merged {changes} into the workspace."),
    }
}

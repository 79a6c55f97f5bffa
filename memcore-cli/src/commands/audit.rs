//! Who did what, and undoing it.

use std::io::Write;

use clap::Args;
use memcore::{LogFilter, Result, ScopeKind, When};
use memcore_host::Access;

use super::fields::past;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{BAD, FAINT, HEADING, ID, NOTE, count, emit, line, paint};

/// List every scope in the store, with counts and sizes
#[derive(Args)]
pub struct Scopes {}

impl Scopes {
    pub fn run(self, context: &Context) -> Outcome {
        emit(context.options.json, &context.admin(Access::Read)?.scopes()?, |out, scopes| {
            writeln!(
                out,
                "{}",
                paint(
                    HEADING,
                    format!(
                        "{:>8} {:>10} {:>8}  {:<10} scope",
                        "records", "bytes", "log", "written"
                    )
                )
            )?;
            scopes.iter().try_for_each(|info| {
                writeln!(
                    out,
                    "{:>8} {:>10} {:>8}  {:<10} {}",
                    info.records,
                    info.bytes,
                    info.log_entries,
                    display::ago(info.updated),
                    paint(NOTE, &info.scope)
                )
            })
        })
    }
}

#[derive(Args)]
struct Period {
    /// Only what this agent did
    #[arg(long, value_name = "AGENT")]
    by: Option<String>,
    /// Only in this one of the current identity's scopes
    #[arg(long, short)]
    scope: Option<ScopeKind>,
    /// Only since this time, or within a span such as 2h
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Only until this time, or this long ago
    #[arg(long, value_name = "WHEN")]
    until: Option<When>,
    /// In every scope of the store, not only this workspace's
    #[arg(long, conflicts_with = "scope")]
    all: bool,
}

impl Period {
    fn filter(&self, context: &Context) -> Result<LogFilter> {
        let identity = context.identity(Access::Read)?;
        let workspace =
            identity.scope(ScopeKind::Workspace).ok().filter(|_| !self.all && self.scope.is_none());
        let mut filter = LogFilter::new();
        if let Some(name) = workspace.as_ref().and_then(|scope| scope.workspace()) {
            filter = filter.workspace(name);
        }
        if let Some(kind) = self.scope {
            filter = filter.scope(identity.scope(kind)?);
        }
        if let Some(user) = &context.options.user {
            filter = filter.user(user);
        }
        if let Some(agent) = &self.by {
            filter = filter.agent(agent);
        }
        if let Some(since) = self.since {
            filter = filter.since(past(since));
        }
        if let Some(until) = self.until {
            filter = filter.until(past(until));
        }
        Ok(filter)
    }
}

/// Show who did what, and when
#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    period: Period,
    /// Only the latest so many
    #[arg(long, short = 'n', default_value_t = 100)]
    limit: usize,
}

impl Log {
    pub fn run(self, context: &Context) -> Outcome {
        let entries =
            context.admin(Access::Read)?.log(self.period.filter(context)?.limit(self.limit))?;
        emit(context.options.json, &entries, |out, entries| {
            entries.iter().try_for_each(|entry| {
                let record = entry.record.map(|id| paint(ID, id.short()));
                let rest: Vec<_> = record
                    .into_iter()
                    .chain([&entry.path, &entry.detail].into_iter().flatten().map(line))
                    .collect();
                let when = paint(FAINT, display::utc_time(entry.time));
                let place = paint(NOTE, display::scope(&entry.scope));
                writeln!(
                    out,
                    "{when} {} {} {place} {}",
                    line(&entry.actor),
                    paint(HEADING, entry.action),
                    rest.join(" ")
                )
            })
        })
    }
}

/// Undo one change, or everything that one agent did in a period
#[derive(Args)]
pub struct Revert {
    /// The id of the record that the change wrote or withdrew
    #[arg(
        required_unless_present = "by",
        conflicts_with_all = ["by", "scope", "since", "until", "all"]
    )]
    id: Option<String>,
    #[command(flatten)]
    period: Period,
}

impl Revert {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let report = match self.id {
            Some(id) => admin.revert(id),
            None => admin.revert_all(self.period.filter(context)?),
        }?;
        emit(context.options.json, &report, |out, report| {
            // Say that nothing matched, or a mistyped name would look like a successful revert.
            if report.reverted.is_empty() && report.kept.is_empty() && report.others == 0 {
                return writeln!(
                    out,
                    "Found nothing to revert. `memcore log --all` shows who did what, and when."
                );
            }
            writeln!(
                out,
                "Reverted {}, and {} proposals, checks and grants.",
                count(report.reverted.len(), "record"),
                report.others
            )?;
            display::rows(out, report.written.iter().filter(|record| record.has_content()))?;
            if !report.kept.is_empty() {
                writeln!(
                    out,
                    "{}",
                    paint(
                        BAD,
                        "Kept, since others have changed them or taken their paths. Look at each:"
                    )
                )?;
            }
            display::rows(out, &report.kept)
        })
    }
}

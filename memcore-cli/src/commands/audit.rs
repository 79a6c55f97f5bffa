//! Who did what, and undoing it.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use clap::Args;
use memcore::{
    Admin, Follow, LogEntry, LogFilter, LogPosition, Order, Result, RevertReport, Scope,
    ScopeFilter, ScopeKind, When, internal,
};
use memcore_host::Access;
use serde::Serialize;

use super::fields::json;
use super::fields::{past, until};
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{BAD, FAINT, HEADING, ID, NOTE, Out, count, emit, line, paint};

/// List every scope in the store, with counts and sizes
#[derive(Args)]
pub struct Scopes {
    /// Only scopes of this kind
    #[arg(long)]
    kind: Option<ScopeKind>,
    /// Only this user's
    #[arg(long, value_name = "USER")]
    of_user: Option<String>,
    /// Only those in this workspace
    #[arg(long, value_name = "WORKSPACE")]
    of_workspace: Option<String>,
    /// Only this agent's
    #[arg(long, value_name = "AGENT")]
    of_agent: Option<String>,
    /// The most scopes
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Start after this scope, the last of the page before, as --json gives its `scope`
    #[arg(long, value_name = "JSON", value_parser = json::<Scope>)]
    after: Option<Scope>,
}

impl Scopes {
    pub fn run(self, context: &Context) -> Outcome {
        let filter = self.kind.into_iter().fold(ScopeFilter::new(), ScopeFilter::kind);
        let filter = self.of_user.into_iter().fold(filter, ScopeFilter::user);
        let filter = self.of_workspace.into_iter().fold(filter, ScopeFilter::workspace);
        let filter = self.of_agent.into_iter().fold(filter, ScopeFilter::agent);
        let filter = self.limit.into_iter().fold(filter, ScopeFilter::limit);
        let filter = self.after.into_iter().fold(filter, ScopeFilter::after);
        let scopes = context.admin(Access::Read)?.scopes_matching(filter)?;
        emit(context.options.json, &scopes, |out, scopes| {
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
    /// Only since this time or date (in UTC), or within a span such as 2h
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Only until this time, the end of this date (in UTC), or this long ago
    #[arg(long, value_name = "WHEN", value_parser = until)]
    until: Option<When>,
    /// In every scope of the store, not only this workspace's
    #[arg(long, conflicts_with = "scope")]
    all: bool,
    /// By every user, not only the one that --user or MEMCORE_USER names
    #[arg(long)]
    all_users: bool,
}

impl Period {
    fn user<'a>(&self, context: &'a Context) -> Option<&'a String> {
        context.options.user.as_ref().filter(|_| !self.all_users)
    }

    fn filter(&self, context: &Context) -> Result<LogFilter> {
        Ok(self.user(context).into_iter().fold(self.for_every_user(context)?, LogFilter::user))
    }

    /// Returns the users whose entries among the latest `limit` are left out by the user's name.
    fn other_users(&self, context: &Context, limit: usize) -> Result<BTreeSet<String>> {
        let Some(own) = self.user(context) else {
            return Ok(BTreeSet::new());
        };
        let entries =
            context.admin(Access::Read)?.log(self.for_every_user(context)?.limit(limit))?;
        Ok(entries.into_iter().map(|entry| entry.actor.user).filter(|user| user != own).collect())
    }

    fn for_every_user(&self, context: &Context) -> Result<LogFilter> {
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

fn say_left_out(out: &mut impl Write, users: &BTreeSet<String>) -> std::io::Result<()> {
    if users.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = users.iter().map(line).collect();
    writeln!(out, "Left out what was done for {}. --all-users includes it.", names.join(", "))
}

/// Show who did what, and when
#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    period: Period,
    /// Only the latest so many or, with --order or --after, the first
    #[arg(long, short = 'n', default_value_t = 100)]
    limit: usize,
    /// Start from this end: newest or oldest
    #[arg(long)]
    order: Option<Order>,
    /// Start after this entry, the last of the page before, as --json gives it
    #[arg(long, value_name = "JSON", value_parser = json::<LogPosition>)]
    after: Option<LogPosition>,
    /// Then print each change as it is committed, with --json as one object on each line
    #[arg(long, short, conflicts_with_all = ["until", "order", "after"])]
    follow: bool,
}

impl Log {
    pub fn run(mut self, context: &Context) -> Outcome {
        self.period.all_users |= self.period.all;
        let other_users = self.period.other_users(context, self.limit)?;
        if !context.options.json {
            say_left_out(&mut anstream::stderr(), &other_users)?;
        }
        let (admin, filter) = (context.admin(Access::Read)?, self.period.filter(context)?);
        if self.follow {
            return follow(&admin, &filter, self.limit, context.options.json);
        }
        let filter = self.order.into_iter().fold(filter.limit(self.limit), LogFilter::order);
        let filter = self.after.into_iter().fold(filter, LogFilter::after);
        emit(context.options.json, &admin.log(filter)?, |out, entries| {
            entries.iter().try_for_each(|entry| print_entry(out, entry))
        })
    }
}

/// Prints the latest entries and then each new one, until the process is ended.
fn follow(admin: &Admin, filter: &LogFilter, latest: usize, as_json: bool) -> Outcome {
    const WAIT: Duration = Duration::from_secs(60);
    // The cursor is taken first, so an entry may come both ways, but none is missed.
    let mut cursor = admin.changes(Follow::new().after("now").limit(0))?.cursor;
    let printed = admin.log(filter.clone().limit(latest))?;
    printed.iter().try_for_each(|entry| emit(as_json, entry, print_entry))?;
    let key = |entry: &LogEntry| (entry.scope.clone(), entry.seq, entry.time);
    let printed: BTreeSet<_> = printed.iter().map(key).collect();
    loop {
        let page = admin.changes(Follow::new().after(cursor).wait(WAIT))?;
        (page.entries.iter())
            .filter(|entry| internal::matches(filter, entry) && !printed.contains(&key(entry)))
            .try_for_each(|entry| emit(as_json, entry, print_entry))?;
        cursor = page.cursor;
    }
}

fn print_entry(out: &mut Out, entry: &LogEntry) -> std::io::Result<()> {
    let record = entry.record.map(|id| paint(ID, id.short()));
    let rest: Vec<_> = record
        .into_iter()
        .chain([&entry.path, &entry.detail].into_iter().flatten().map(line))
        .collect();
    let when = paint(FAINT, display::utc_time(entry.time));
    let place = paint(NOTE, display::scope(&entry.scope));
    let (actor, action) = (line(&entry.actor), paint(HEADING, entry.action));
    writeln!(out, "{when} {actor} {action} {place} {}", rest.join(" "))
}

/// Undo one change, or everything that one agent did in a period
#[derive(Args)]
pub struct Revert {
    /// The id of the record that the change wrote or withdrew, or of a dismissed concern
    #[arg(
        required_unless_present = "by",
        conflicts_with_all = ["by", "scope", "since", "until", "all", "all_users"]
    )]
    id: Option<String>,
    #[command(flatten)]
    period: Period,
}

#[derive(Serialize)]
struct Reverted {
    #[serde(flatten)]
    report: RevertReport,
    /// The users for whom an agent of the same name acted, and whose entries were left alone.
    other_users: BTreeSet<String>,
}

impl Revert {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let (other_users, report) = match self.id {
            Some(id) => (BTreeSet::new(), admin.revert(id)?),
            None => (
                self.period.other_users(context, usize::MAX)?,
                admin.revert_all(self.period.filter(context)?)?,
            ),
        };
        emit(context.options.json, &Reverted { report, other_users }, |out, reverted| {
            let Reverted { report, other_users } = reverted;
            say_left_out(out, other_users)?;
            // Say that nothing matched, or a mistyped name would look like a successful revert.
            if report.reverted.is_empty() && report.kept.is_empty() && report.others == 0 {
                return writeln!(
                    out,
                    "Found nothing to revert. `memcore log --all` shows who did what, and when."
                );
            }
            writeln!(
                out,
                "Reverted {}, and {} of the proposals, checks, dismissals and grants.",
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
                        "Kept, since others have changed them, or what came before has been \
                         erased or has lost its path. Look at each:"
                    )
                )?;
            }
            display::rows(out, &report.kept)
        })
    }
}

//! Permanent removal of records and scopes.

use std::collections::HashSet;
use std::io::Write;

use clap::Args;
use memcore::{Admin, Gc as GcOptions, LogFilter, Record, RecordId, ScopeKind, When};
use memcore_host::{Access, sessions};

use super::target;
use crate::context::Context;
use crate::failure::{Outcome, invalid};
use crate::output::{count, emit, line, with_progress};
use crate::prompt;

pub const PURGE_NEXT: &str = "The bytes stay in the store's file until `memcore purge`.";

/// Remove the content of every version and copy of a fact
#[derive(Args)]
pub struct Erase {
    /// The id or path of any version
    record: String,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Erase {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let record =
            target::find_any_version(context, &context.memory(Access::Read)?, &self.record)?;
        let versions =
            memcore::internal::outline(&admin, &record).map_or(1, |outline| outline.versions.len());
        prompt::confirm(
            self.yes,
            &format!("Erase {} of {} for good?", count(versions, "version"), line(record.path())),
        )?;
        let report = with_progress("Erasing", |_| admin.erase(&record))?;
        let was_named_by_path = self.record == record.path() && !context.options.json;
        let namesakes = if was_named_by_path { namesakes(&admin, &record)? } else { Vec::new() };
        emit(context.options.json, &report, |out, report| {
            writeln!(
                out,
                "Erased {} in {}. {PURGE_NEXT}",
                count(report.records.len(), "version"),
                count(report.scopes.len(), "scope")
            )?;
            for id in &namesakes {
                writeln!(
                    out,
                    "Record {} is another fact that had this path, and stays.",
                    id.short()
                )?;
            }
            report.same_text.iter().try_for_each(|id| {
                writeln!(
                    out,
                    "Record {} is another fact with the same text; erase it too \
                         if the text must go.",
                    id.short()
                )
            })
        })
    }
}

/// Returns one version of each other fact that has had the path of an erased record in its scope.
fn namesakes(admin: &Admin, erased: &Record) -> memcore::Result<Vec<RecordId>> {
    let log = admin.log(LogFilter::new().scope(erased.scope().clone()))?;
    let there = log.iter().filter(|entry| entry.path.as_deref() == Some(erased.path()));
    let mut facts = HashSet::from([Some(erased.fact())]);
    Ok(there.filter(|entry| facts.insert(entry.fact)).filter_map(|entry| entry.record).collect())
}

/// Rewrite the store's file, so that no byte of what was erased or dropped is left
#[derive(Args)]
pub struct Purge {}

impl Purge {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        with_progress("Purging", |_| admin.purge())?;
        emit(context.options.json, &(), |out, ()| writeln!(out, "Purged."))
    }
}

/// Delete a scope with its history, such as `memcore drop branch --branch spike`
#[derive(Args)]
pub struct Drop {
    /// The kind of scope. The global options say which
    scope: ScopeKind,
    /// With `agent` or `user`: all of its scopes, in every workspace
    #[arg(long)]
    all: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Drop {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let scope = context.identity(Access::Read)?.scope(self.scope)?;
        if self.all && !matches!(self.scope, ScopeKind::Agent | ScopeKind::User) {
            return Err(invalid("--all goes with `agent` or `user`")
                .with_hint("leave it out")
                .into());
        }
        prompt::confirm(
            self.yes,
            &format!(
                "Delete {}{} for good?",
                if self.all { "every scope of " } else { "" },
                line(&scope)
            ),
        )?;
        let dropped = match (self.all, scope.user().unwrap_or_default(), scope.agent()) {
            (true, user, Some(agent)) => admin.drop_agent(user, agent)?,
            (true, user, None) => admin.drop_user(user)?,
            (false, ..) => admin.drop_scope(&scope).map(|()| vec![scope.clone()])?,
        };
        // An account of a session holds no text, but it has the names of whoever it was.
        sessions::remove(&context.options.store_location()?, |session| {
            let is_theirs = Some(session.user.as_str()) == scope.user()
                && scope.agent().is_none_or(|agent| session.agent.as_deref() == Some(agent));
            if self.all { is_theirs } else { session.owns(&scope) }
        })?;
        emit(context.options.json, &dropped, |out, dropped| {
            writeln!(out, "Dropped {}. {PURGE_NEXT}", count(dropped.len(), "scope"))
        })
    }
}

/// Drop idle sessions and, on request, the text of old versions
#[derive(Args)]
pub struct Gc {
    /// Only report what would go
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// How long a session has had no write [default: 30d]
    #[arg(long, value_name = "WHEN")]
    idle: Option<When>,
    /// Also erase versions that were replaced or expired at least this long ago. No revert can then
    /// bring them back
    #[arg(long, value_name = "WHEN")]
    old_text: Option<When>,
}

impl Gc {
    pub fn run(self, context: &Context) -> Outcome {
        let options =
            self.idle.into_iter().fold(GcOptions::new().dry_run(self.dry_run), GcOptions::idle);
        let admin = context.admin(Access::Read)?;
        let report = with_progress("Collecting", |_| {
            admin.gc(self.old_text.into_iter().fold(options, GcOptions::old_text))
        })?;
        emit(context.options.json, &report, |out, report| {
            report.sessions.iter().try_for_each(|session| writeln!(out, "{}", line(session)))?;
            let verb = if self.dry_run { "Would drop" } else { "Dropped" };
            writeln!(
                out,
                "{verb} {} and the text of {}.",
                count(report.sessions.len(), "session"),
                count(report.versions.len(), "old version")
            )
        })
    }
}

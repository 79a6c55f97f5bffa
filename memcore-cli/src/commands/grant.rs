//! Grants and visits.

use std::io::Write;

use clap::Args;
use memcore::{GrantId, Query, ScopeKind, Terms, When, printable};
use memcore_host::Access;

use super::read::print_hit;
use super::selection::Selection;
use super::target::is_operator;
use crate::context::Context;
use crate::display;
use crate::failure::{Outcome, invalid};
use crate::output::{ID, Out, emit, emit_rendered, line, paint};

/// Let another agent read one scope, or list the grants in force
///
/// To open an agent's notes, name it with --agent: `memcore --agent worker grant coordinator`.
#[derive(Args)]
pub struct Grant {
    /// The agent that may read
    grantee: Option<String>,
    /// The grantee's user, if it is another
    #[arg(long, value_name = "NAME", requires = "grantee")]
    to_user: Option<String>,
    /// The scope to open [default: the agent's home]
    #[arg(long, short, requires = "grantee")]
    scope: Option<ScopeKind>,
    /// When it ends: a date (in UTC), or a span such as 2h [default: 1d]
    #[arg(long, value_name = "WHEN", requires = "grantee")]
    expires: Option<When>,
    /// Why, for the log
    #[arg(long, requires = "grantee")]
    reason: Option<String>,
}

impl Grant {
    pub fn run(self, context: &Context) -> Outcome {
        let Some(grantee) = self.grantee else {
            let grants = if is_operator(context) {
                context.admin(Access::Read)?.grants()
            } else {
                context.memory(Access::Read)?.grants()
            }?;
            if context.is_read_by_model() {
                let lines = grants.iter().map(|it| format!("{} {}\n", it.id, line(terms_of(it))));
                return emit_rendered(&memcore::internal::fenced(&lines.collect::<String>()));
            }
            return emit(context.options.json, &grants, |out, grants| {
                grants.iter().try_for_each(|grant| print_grant(out, grant))
            });
        };
        let mut terms = Terms::to(grantee).reason(self.reason.unwrap_or_default());
        // A shared scope has no user of its own for the grantee to be taken from.
        let own_user = context.options.user.clone().filter(|_| is_operator(context));
        if let Some(user) = self.to_user.or(own_user) {
            terms = terms.user(user);
        }
        if let Some(expires) = self.expires {
            terms = terms.expires(expires);
        }
        let grant = match self.scope {
            None if is_operator(context) => {
                return Err(invalid("no scope to open is named")
                    .with_hint("name its owner with --agent, or pass --scope")
                    .into());
            }
            Some(kind) if is_operator(context) => context
                .admin(Access::Write)?
                .grant(&context.identity(Access::Write)?.scope(kind)?, terms)?,
            scope => context.memory(Access::Write)?.grant(terms.scope(scope))?,
        };
        emit(context.options.json, &grant, print_grant)
    }
}

fn print_grant(out: &mut Out, grant: &memcore::Grant) -> std::io::Result<()> {
    writeln!(out, "{} {}", paint(ID, grant.id), line(terms_of(grant)))
}

fn terms_of(grant: &memcore::Grant) -> String {
    let reason = grant.reason.as_ref().map_or_else(String::new, |reason| format!(": {reason}"));
    format!(
        "{} may read {} until {}{reason}",
        grant.to.agent().unwrap_or_default(),
        display::scope(&grant.scope),
        display::utc_time(grant.expires)
    )
}

fn whole_id(text: &str) -> memcore::Result<GrantId> {
    text.parse().map_err(|error: memcore::Error| error.with_hint("`memcore grant` lists them"))
}

/// End a grant at once
#[derive(Args)]
pub struct Revoke {
    /// Its whole id, as `memcore grant` lists it
    #[arg(value_parser = whole_id)]
    grant: GrantId,
}

impl Revoke {
    pub fn run(self, context: &Context) -> Outcome {
        if is_operator(context) {
            context.admin(Access::Read)?.revoke(self.grant)
        } else {
            context.memory(Access::Read)?.revoke(self.grant)
        }?;
        emit(context.options.json, &(), |out, ()| writeln!(out, "Revoked {}.", self.grant))
    }
}

/// Read a scope that was granted to this agent. The visit is logged
#[derive(Args)]
pub struct Visit {
    /// Its whole id, as `memcore grant` lists it
    #[arg(value_parser = whole_id)]
    grant: GrantId,
    /// The path of a record to read [default: list them]
    path: Option<String>,
    /// Search it for these words
    #[arg(long, value_name = "QUERY", conflicts_with = "path")]
    recall: Option<String>,
    /// In an agent's shell, which page of a long record
    #[arg(long, default_value_t = 1)]
    page: usize,
    #[command(flatten)]
    selection: Selection,
}

impl Visit {
    pub fn run(self, context: &Context) -> Outcome {
        let memory = context.memory(Access::Read)?;
        let visit = memory.visit(self.grant)?;
        if context.is_read_by_model() {
            let filter = self.selection.filter();
            return emit_rendered(&match (self.path, self.recall) {
                (Some(path), _) => visit.render_record(&visit.read(&path)?, self.page)?,
                (_, Some(query)) => memory.render(&visit.recall(Query::new(query).filter(filter))?),
                _ => visit.render_list(&visit.list(filter)?)?,
            });
        }
        let as_json = context.options.json;
        match (self.path, self.recall) {
            (Some(path), _) => emit(as_json, &visit.read(&path)?, |out, record| {
                writeln!(out, "{}\n{}", display::label(record), printable(record.text()))
            }),
            (_, Some(query)) => {
                let hits = visit.recall(Query::new(query).filter(self.selection.filter()))?;
                emit(as_json, &hits, |out, hits| {
                    hits.iter().try_for_each(|hit| print_hit(out, hit))
                })
            }
            _ => emit(as_json, &visit.list(self.selection.filter())?, |out, records| {
                display::rows(out, records)
            }),
        }
    }
}

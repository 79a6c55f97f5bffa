//! Handing a workspace's upkeep to an agent.

use std::io::Write;

use clap::Args;
use memcore::internal::TidyBrief;
use memcore::{ScopeKind, Timestamp};
use memcore_host::Access;
use serde::Serialize;

use crate::context::Context;
use crate::display;
use crate::failure::{Outcome, invalid};
use crate::output::{count, emit};

/// Print a brief that has one of your agents settle this workspace's concerns
///
/// Hand it over with: MEMCORE_AGENT=tidy claude "$(memcore tidy)"
///
/// It holds the shared concerns, the checks that are due and the notes without situations, and
/// nothing private. This command changes nothing and runs nothing.
#[derive(Args)]
pub struct Tidy {}

#[derive(Serialize)]
struct Handover {
    #[serde(flatten)]
    brief: TidyBrief,
    agent: &'static str,
    /// The time to revert from.
    since: String,
    /// The branches and directories that have notes, and are not in this view.
    scopes_elsewhere: usize,
}

impl Tidy {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let identity = context.identity(Access::Read)?.agent(TidyBrief::AGENT);
        let workspace = identity.scope(ScopeKind::Workspace).map_err(|_| {
            invalid("there is no workspace to tidy here")
                .with_hint("run it in a repository, or pass --workspace")
        })?;
        let memory = context.store(Access::Read)?.memory(identity)?;
        let elsewhere = admin.scopes()?.into_iter().filter(|info| {
            info.records > 0
                && info.scope.kind().is_shared()
                && info.scope.workspace() == workspace.workspace()
                && !memory.scopes().contains(&info.scope)
        });
        let handover = Handover {
            brief: TidyBrief::new(&memory)?,
            agent: TidyBrief::AGENT,
            since: display::utc_time(Timestamp::now()),
            scopes_elsewhere: elsewhere.count(),
        };
        emit(context.options.json, &handover, |out, it| write!(out, "{}", it.brief.text))?;
        if !context.options.json {
            advise(&mut anstream::stderr(), &handover)?;
        }
        Ok(())
    }
}

/// This goes to standard error, since standard output is the agent's prompt.
fn advise(out: &mut impl Write, handover: &Handover) -> std::io::Result<()> {
    let Handover { brief, agent, since, scopes_elsewhere } = handover;
    if brief.text.is_empty() {
        writeln!(out, "Nothing here needs tidying.")?;
    } else {
        let (concerns, checks) = (count(brief.concerns, "concern"), count(brief.checks, "check"));
        let notes = count(brief.notes, "note");
        writeln!(out, "The brief has {concerns}, {checks} and {notes} without situations.")?;
        if brief.left_out > 0 {
            writeln!(out, "Run it again afterwards for {} more.", brief.left_out)?;
        }
        writeln!(out, "Hand it over:  MEMCORE_AGENT={agent} claude \"$(memcore tidy)\"")?;
        writeln!(out, "See its work:  memcore log --by {agent} --since {since}")?;
        writeln!(out, "Undo it all:   memcore revert --by {agent} --since {since}")?;
    }
    if *scopes_elsewhere > 0 {
        let scopes = count(*scopes_elsewhere, "scope");
        writeln!(out, "Left out {scopes} of other branches and directories; run it there.")?;
    }
    Ok(())
}

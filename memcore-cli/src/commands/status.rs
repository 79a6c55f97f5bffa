//! A summary of the workspace's memory, and of what needs the operator's attention.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use clap::Args;
use memcore::{
    Concern, Duplicates, FreshnessState, Proposal, Record, Result, ScopeInfo, ScopeKind,
};
use memcore_host::{Access, FinishedBranch};
use serde::Serialize;

use super::concerns::Printer;
use super::fleet::Fleet;
use super::read::RecordWithFreshness;
use super::team::TeamStatus;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{FAINT, HEADING, NOTE, Out, count, emit, paint};

/// The most concerns of one kind that are listed.
const MAX_LISTED: usize = 10;

/// Show the fleet at a glance, and what needs the operator
#[derive(Args)]
pub struct Status {
    /// In every workspace, from any directory
    #[arg(long)]
    all: bool,
}

#[derive(Default, Serialize)]
struct Report {
    store: String,
    workspace: Option<String>,
    branch: Option<String>,
    fleet: Option<String>,
    scopes: Vec<ScopeInfo>,
    other_workspaces: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    team: Option<TeamStatus>,
    concerns: Vec<Concern>,
    proposals: Vec<Proposal>,
    divergent: Vec<Record>,
    stale: Vec<RecordWithFreshness>,
    duplicates: Vec<Duplicates>,
    finished_branches: Vec<FinishedBranch>,
}

impl Status {
    pub fn run(self, context: &Context) -> Outcome {
        let mut fleet = Fleet::of(context)?;
        let identity = context.identity(Access::Read)?;
        let (concerns, finished_branches) =
            fleet.checkout.concerns(&fleet.admin, &fleet.scopes, self.all)?;
        let mut report = Report {
            store: context.options.store_location()?.to_string(),
            workspace: identity
                .scope(ScopeKind::Workspace)
                .ok()
                .and_then(|scope| scope.workspace().map(str::to_owned)),
            branch: identity
                .scope(ScopeKind::Branch)
                .ok()
                .and_then(|scope| scope.branch().map(str::to_owned)),
            fleet: fleet.checkout.fleet.clone(),
            team: TeamStatus::of(context)?,
            concerns,
            finished_branches,
            ..Report::default()
        };
        // A renamed branch keeps the scope of its former name.
        if let Some(repository) = &fleet.checkout.repository
            && report.branch.is_some()
            && report.branch == fleet.checkout.branch
        {
            report.branch = repository.checked_out()?;
        }
        if self.all {
            fleet.scopes = fleet.admin.scopes()?;
        }
        if context.options.json {
            report.add_lists(&fleet)?;
        }
        report.scopes = fleet.scopes;
        report.other_workspaces = fleet.elsewhere;
        let mut printer = Printer::new(&identity, true, MAX_LISTED);
        printer.branches.clone_from(&report.finished_branches);
        emit(context.options.json, &report, |out, report| {
            if self.all { report.print_all(out) } else { report.print_here(out) }?;
            report.team.iter().try_for_each(|team| team.print(out))?;
            if report.concerns.is_empty() && report.team.as_ref().is_some_and(TeamStatus::has_work)
            {
                return Ok(());
            }
            writeln!(out)?;
            printer.print(out, &report.concerns)
        })
    }
}

impl Report {
    /// Adds the lists that only the JSON has. They hold what has been dismissed too.
    fn add_lists(&mut self, fleet: &Fleet) -> Result<()> {
        let scopes: BTreeSet<_> = fleet.scopes.iter().map(|info| &info.scope).collect();
        let is_here = |records: &[Record]| records.iter().any(|it| scopes.contains(it.scope()));
        self.proposals = fleet.admin.proposals()?;
        self.proposals.retain(|proposal| is_here(&proposal.records));
        self.duplicates = fleet.admin.duplicates()?;
        self.duplicates.retain(|group| is_here(&group.records));
        let among = memcore::internal::among(&fleet.admin).with(scopes.into_iter().cloned());
        for (record, freshness) in
            among.needing_attention(|it| fleet.checkout.identity_over(&[it]))?
        {
            if record.divergent() {
                self.divergent.push(record.clone());
            }
            if freshness.state >= FreshnessState::Due {
                self.stale.push(RecordWithFreshness { record, freshness: Some(freshness) });
            }
        }
        Ok(())
    }

    fn print_here(&self, out: &mut Out) -> io::Result<()> {
        let branch =
            self.branch.as_ref().map_or_else(String::new, |branch| format!(", on branch {branch}"));
        let place = self
            .workspace
            .as_ref()
            .map_or("No workspace here".to_owned(), |name| format!("Workspace {name}{branch}"));
        let place =
            self.fleet.iter().fold(place, |place, name| format!("{place}, in the fleet {name}"));
        writeln!(out, "{}  {}", paint(HEADING, place), paint(FAINT, &self.store))?;
        print_scopes(out, &self.scopes.iter().collect::<Vec<_>>())?;
        if !self.other_workspaces.is_empty() {
            let others = count(self.other_workspaces.len(), "other workspace");
            let hint = format!("{others} in this store; see `memcore status --all`");
            writeln!(out, "  {}", paint(FAINT, hint))?;
        }
        Ok(())
    }

    fn print_all(&self, out: &mut Out) -> io::Result<()> {
        writeln!(out, "{}  {}", paint(HEADING, "Every workspace"), paint(FAINT, &self.store))?;
        let mut places: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for info in self.scopes.iter().filter(|info| info.records > 0) {
            let place = match (info.scope.fleet(), info.scope.workspace()) {
                (Some(fleet), _) => (0, format!("Fleet {fleet}")),
                (_, Some(workspace)) => (1, format!("Workspace {workspace}")),
                _ => (2, format!("User {}", info.scope.user().unwrap_or_default())),
            };
            places.entry(place).or_default().push(info);
        }
        for ((_, title), scopes) in places {
            writeln!(out, "\n{}", paint(HEADING, title))?;
            print_scopes(out, &scopes)?;
        }
        Ok(())
    }
}

fn print_scopes(out: &mut Out, scopes: &[&ScopeInfo]) -> io::Result<()> {
    let (sessions, lasting): (Vec<&ScopeInfo>, Vec<_>) = scopes
        .iter()
        .copied()
        .filter(|info| info.records > 0)
        .partition(|info| info.scope.kind() == ScopeKind::Session);
    let width =
        lasting.iter().map(|info| display::scope(&info.scope).chars().count()).max().unwrap_or(0);
    for info in lasting.iter().rev() {
        let name = paint(NOTE, format!("{:width$}", display::scope(&info.scope)));
        let mode = if info.policy.mode == memcore::Mode::Open {
            String::new()
        } else {
            format!(", {}", info.policy.mode)
        };
        writeln!(
            out,
            "  {name}  {}, last written {}{mode}",
            count(info.records, "record"),
            display::ago(info.updated)
        )?;
    }
    if !sessions.is_empty() {
        writeln!(
            out,
            "  {} with {}",
            count(sessions.len(), "session"),
            count(sessions.iter().map(|info| info.records).sum::<u64>(), "record")
        )?;
    }
    Ok(())
}

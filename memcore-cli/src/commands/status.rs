//! A summary of the workspace's memory, and of what needs the operator's attention.

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::Args;
use memcore::{Duplicates, FreshnessState, Merge, Proposal, Record, Result, ScopeInfo, ScopeKind};
use memcore_host::{Access, Workspace};
use serde::Serialize;

use super::fleet::Fleet;
use super::read::RecordWithFreshness;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{FAINT, GOOD, HEADING, NOTE, Out, count, emit, line, paint};

/// The most items that are listed under one heading. `--json` has them all.
const MAX_LISTED: usize = 10;

/// Show the fleet at a glance, and what needs the operator
#[derive(Args)]
pub struct Status {}

#[derive(Default, Serialize)]
struct Report {
    store: String,
    workspace: Option<String>,
    branch: Option<String>,
    scopes: Vec<ScopeInfo>,
    other_workspaces: Vec<String>,
    proposals: Vec<Proposal>,
    divergent: Vec<Record>,
    stale: Vec<RecordWithFreshness>,
    duplicates: Vec<Duplicates>,
    finished_branches: Vec<FinishedBranch>,
}

/// A git branch that was merged or deleted, but still holds memory.
#[derive(Serialize)]
struct FinishedBranch {
    branch: String,
    /// `merged` or `deleted`.
    git: &'static str,
    changes: usize,
}

impl Status {
    pub fn run(self, context: &Context) -> Outcome {
        let fleet = Fleet::of(context)?;
        let identity = context.identity(Access::Read)?;
        let is_here =
            |record: &Record| fleet.scopes.iter().any(|info| info.scope == *record.scope());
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
            proposals: fleet
                .admin
                .proposals()?
                .into_iter()
                .filter(|proposal| proposal.records.iter().any(is_here))
                .collect(),
            duplicates: fleet
                .admin
                .duplicates()?
                .into_iter()
                .filter(|group| group.records.iter().any(is_here))
                .collect(),
            ..Report::default()
        };
        for info in &fleet.scopes {
            for (record, freshness) in fleet
                .memory(&info.scope)?
                .needing_attention()?
                .into_iter()
                .filter(|(record, _)| *record.scope() == info.scope)
            {
                if record.divergent() {
                    report.divergent.push(record.clone());
                }
                if freshness.state >= FreshnessState::Due {
                    report.stale.push(RecordWithFreshness { record, freshness: Some(freshness) });
                }
            }
        }
        // A renamed branch keeps the scope of its former name.
        if let Some(repository) = &fleet.repository
            && report.branch.is_some()
            && report.branch == fleet.branch
        {
            report.branch = repository.checked_out()?;
        }
        report.finished_branches = finished_branches(&fleet, report.workspace.as_deref())?;
        report.scopes = fleet.scopes;
        report.other_workspaces = fleet.elsewhere;
        emit(context.options.json, &report, |out, report| report.print(out))
    }
}

fn finished_branches(fleet: &Fleet, name: Option<&str>) -> Result<Vec<FinishedBranch>> {
    let Some(repository) = &fleet.repository else {
        return Ok(Vec::new());
    };
    let (Some(workspace), Some(existing)) = (
        Workspace::read(repository)?.filter(|own| Some(own.name.as_str()) == name),
        repository.branches(None),
    ) else {
        return Ok(Vec::new());
    };
    let merged =
        workspace.current_trunk(repository).and_then(|trunk| repository.branches(Some(&trunk)));
    let merged = merged.unwrap_or_default();
    let mut holders = BTreeMap::new();
    for branch in &existing {
        holders.extend(workspace.branch_named(repository, branch)?.map(|scope| (scope, branch)));
    }
    let mut finished = Vec::new();
    for (scope, name) in
        fleet.scopes.iter().filter_map(|info| Some((&info.scope, info.scope.branch()?.to_owned())))
    {
        let (branch, git) = match holders.get(&name).copied() {
            Some(branch) if merged.contains(branch) && repository.has_moved(branch) => {
                (branch.clone(), "merged")
            }
            Some(_) => continue,
            None if existing.contains(&name) => (format!("{name}~1"), "deleted"),
            None => (name, "deleted"),
        };
        let changes = fleet.admin.merge(scope, Merge::new().dry_run(true))?.changes.len();
        if changes > 0 {
            finished.push(FinishedBranch { branch, git, changes });
        }
    }
    Ok(finished)
}

impl Report {
    fn print(&self, out: &mut Out) -> io::Result<()> {
        let branch =
            self.branch.as_ref().map_or_else(String::new, |branch| format!(", on branch {branch}"));
        let place = self
            .workspace
            .as_ref()
            .map_or("No workspace here".to_owned(), |name| format!("Workspace {name}{branch}"));
        writeln!(out, "{}  {}", paint(HEADING, place), paint(FAINT, &self.store))?;
        self.print_scopes(out)?;

        let duplicates = self.duplicates.iter().map(|group| {
            let verdict = group
                .disagreement
                .as_ref()
                .map_or("the same".to_owned(), |difference| format!("differ in {difference}"));
            group.records.iter().fold(format!("{verdict}:"), |lines, record| {
                format!("{lines}\n    {}", display::row(record))
            })
        });
        let stale = self.stale.iter().map(|RecordWithFreshness { record, freshness }| {
            format!(
                "{}  {}",
                display::label(record),
                freshness.as_ref().map(display::freshness).unwrap_or_default()
            )
        });
        let finished = self.finished_branches.iter().map(|done| {
            format!(
                "{} ({} in git) holds {}",
                line(&done.branch),
                done.git,
                count(done.changes, "change")
            )
        });
        let sections: [(_, _, Vec<String>); 5] = [
            (
                "Proposals",
                "memcore review",
                self.proposals
                    .iter()
                    .flat_map(|proposal| proposal.records.first())
                    .map(display::row)
                    .collect(),
            ),
            (
                "Divergent facts",
                "memcore history ID, then supersede all sides or withdraw one",
                self.divergent.iter().map(display::row).collect(),
            ),
            ("Stale or due", "memcore check, confirm or edit", stale.collect()),
            ("Held by several agents", "memcore promote ID --as-operator", duplicates.collect()),
            (
                "Finished branches",
                "memcore merge BRANCH, or memcore drop branch --branch BRANCH",
                finished.collect(),
            ),
        ];
        for (heading, remedy, items) in sections.iter().filter(|(.., items)| !items.is_empty()) {
            writeln!(
                out,
                "\n{}  {}",
                paint(HEADING, format!("{heading} ({})", items.len())),
                paint(FAINT, remedy)
            )?;
            items.iter().take(MAX_LISTED).try_for_each(|item| writeln!(out, "  {item}"))?;
            if items.len() > MAX_LISTED {
                writeln!(out, "  and {} more; --json lists them all", items.len() - MAX_LISTED)?;
            }
        }
        if sections.iter().all(|(.., items)| items.is_empty()) {
            writeln!(out, "\n{}", paint(GOOD, "Nothing needs you."))?;
        }
        Ok(())
    }

    fn print_scopes(&self, out: &mut Out) -> io::Result<()> {
        let (sessions, lasting): (Vec<_>, Vec<_>) = self
            .scopes
            .iter()
            .filter(|info| info.records > 0)
            .partition(|info| info.scope.kind() == ScopeKind::Session);
        let width = lasting
            .iter()
            .map(|info| display::scope(&info.scope).chars().count())
            .max()
            .unwrap_or(0);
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
        if !self.other_workspaces.is_empty() {
            writeln!(
                out,
                "  {}",
                paint(
                    FAINT,
                    format!(
                        "{} in this store; see `memcore scopes`",
                        count(self.other_workspaces.len(), "other workspace")
                    )
                )
            )?;
        }
        Ok(())
    }
}

//! Listing concerns, each with the commands that would settle it, and dismissing one.

use std::io::{self, Write};

use clap::Args;
use memcore::serde_json::{Map, Value};
use memcore::{Concern, ConcernKind, Evidence, Identity, Record, Scope, ScopeKind};
use memcore_host::{Access, FinishedBranch};

use super::fleet::Fleet;
use super::target::is_operator;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{FAINT, GOOD, HEADING, NOTE, Out, count, emit, emit_rendered, line, paint};

/// The most records that are listed for one concern. `--json` has them all.
const MAX_RECORDS: usize = 3;

/// List all that needs a decision: in this workspace, or for an agent in its own view
#[derive(Args)]
pub struct Concerns {
    /// In every workspace (the operator only)
    #[arg(long)]
    all: bool,
}

impl Concerns {
    pub fn run(self, context: &Context) -> Outcome {
        let is_operator = is_operator(context) || self.all;
        let identity = context.identity(Access::Read)?;
        let mut printer = Printer::new(&identity, is_operator, usize::MAX);
        let concerns = if is_operator {
            let Fleet { admin, checkout, scopes, .. } = Fleet::of(context)?;
            let (concerns, branches) = checkout.concerns(&admin, &scopes, self.all)?;
            printer.branches = branches;
            concerns
        } else {
            context.memory(Access::Read)?.concerns()?
        };
        if context.is_read_by_model() && !concerns.is_empty() {
            let mut text = anstream::StripStream::new(Vec::new());
            printer.print(&mut text, &concerns)?;
            return emit_rendered(&memcore::internal::fenced(&String::from_utf8_lossy(
                &text.into_inner(),
            )));
        }
        emit(context.options.json, &concerns, |out: &mut Out, all| printer.print(out, all))
    }
}

/// Say that a concern needs no action, until one of its records changes
#[derive(Args)]
pub struct Dismiss {
    /// The concern's id, as `status` or `concerns` gives it
    concern: String,
}

impl Dismiss {
    pub fn run(self, context: &Context) -> Outcome {
        let scope = if is_operator(context) {
            context.admin(Access::Read)?.dismiss(&self.concern)?
        } else {
            context.memory(Access::Read)?.dismiss(&self.concern)?
        };
        emit(context.options.json, &scope, |out, scope| {
            writeln!(out, "Dismissed in {}.", paint(NOTE, display::scope(scope)))
        })
    }
}

/// Prints concerns for whoever has an identity here.
pub struct Printer {
    workspace: Option<Scope>,
    user: Option<Scope>,
    fleet: Option<Scope>,
    is_on_branch: bool,
    is_operator: bool,
    /// The most concerns of one kind to list.
    most: usize,
    /// The branches that git has finished with.
    pub branches: Vec<FinishedBranch>,
}

fn heading(kind: ConcernKind) -> &'static str {
    match kind {
        ConcernKind::Relapse => "Notes that repeat a corrected claim",
        ConcernKind::Divergent => "Divergent facts",
        ConcernKind::Stale => "Stale",
        ConcernKind::Proposal => "Proposals",
        ConcernKind::Overlap => "Overlaps",
        ConcernKind::Due => "Due for a check",
        ConcernKind::Stranded => "Stranded notes",
        other => other.as_str(),
    }
}

impl Printer {
    pub fn new(identity: &Identity, is_operator: bool, most: usize) -> Self {
        Self {
            workspace: identity.scope(ScopeKind::Workspace).ok(),
            user: identity.scope(ScopeKind::User).ok(),
            fleet: identity.scope(ScopeKind::Fleet).ok(),
            is_on_branch: identity.scope(ScopeKind::Branch).is_ok(),
            is_operator,
            most,
            branches: Vec::new(),
        }
    }

    pub fn print(&self, out: &mut impl Write, concerns: &[Concern]) -> io::Result<()> {
        if concerns.is_empty() {
            return writeln!(out, "{}", paint(GOOD, "Nothing needs you."));
        }
        for (position, same) in concerns.chunk_by(|one, other| one.kind == other.kind).enumerate() {
            let title = format!("{} ({})", heading(same[0].kind), same.len());
            writeln!(out, "{}{}", if position > 0 { "\n" } else { "" }, paint(HEADING, title))?;
            same.iter().take(self.most).try_for_each(|concern| self.print_one(out, concern))?;
            if same.len() > self.most {
                let more = same.len() - self.most;
                writeln!(out, "  and {more} more; `memcore concerns` lists them all")?;
            }
        }
        Ok(())
    }

    fn print_one(&self, out: &mut impl Write, concern: &Concern) -> io::Result<()> {
        let scope = concern.records.first().map(Record::scope);
        let elsewhere = (concern.records.iter().find_map(|it| it.scope().workspace()))
            .filter(|name| Some(*name) != self.workspace.as_ref().and_then(Scope::workspace))
            .map_or_else(String::new, |name| format!("in the workspace {name}: "));
        let reason = match self.finished(scope).filter(|_| concern.kind == ConcernKind::Stranded) {
            Some(done) => {
                format!(
                    "{} ({} in git{}) holds {}",
                    done.branch,
                    done.git,
                    if done.git == "deleted" && done.work.is_some() { ", and merged" } else { "" },
                    count(done.changes, "change")
                )
            }
            None => concern.reason.clone(),
        };
        writeln!(out, "  {}", line(format!("{elsewhere}{reason}")))?;
        for record in concern.records.iter().take(MAX_RECORDS) {
            writeln!(out, "    {}", display::row(record))?;
        }
        if concern.records.len() > MAX_RECORDS {
            writeln!(out, "    and {} more", concern.records.len() - MAX_RECORDS)?;
        }
        for words in concern.calls.iter().filter_map(|call| self.command(concern, call)) {
            writeln!(out, "    {}", paint(FAINT, format!("$ memcore {}", words.join(" "))))?;
        }
        Ok(())
    }

    fn finished(&self, scope: Option<&Scope>) -> Option<&FinishedBranch> {
        self.branches.iter().find(|done| Some(&done.scope) == scope)
    }

    /// Translates a call into a command's arguments, quoted for a shell.
    fn command(&self, concern: &Concern, call: &Map<String, Value>) -> Option<Vec<String>> {
        let text = |name: &str| call.get(name).and_then(Value::as_str);
        let ids = call.get("ids").and_then(Value::as_array).into_iter().flatten();
        let ids = ids.filter_map(Value::as_str).chain(text("id")).map(|id| format!("{id:.12}"));
        let ids = ids.collect::<Vec<_>>().join(",");
        let first = concern.records.first()?;
        let scope = first.scope();
        let branch = self.finished(Some(scope)).map(|done| done.branch.as_str()).or(scope.branch());
        let has_command = first.evidence().iter().any(|it| matches!(it, Evidence::Command { .. }));
        let words = |words: &[&str]| -> Vec<String> {
            words.iter().map(|word| (*word).to_owned()).collect()
        };
        let mut command = match text("call")? {
            "dismiss" => return Some(words(&["dismiss", &concern.id])),
            verb @ ("approve" | "reject") => return Some(words(&["review", verb, &ids])),
            // It runs the command in this worktree, so it serves only this workspace.
            "confirm"
                if has_command
                    && self.is_operator
                    && self.flags(scope).is_empty()
                    && scope.fleet().is_none_or(|_| self.fleet.as_ref() == Some(scope)) =>
            {
                return Some(words(&["check", &ids]));
            }
            "merge" => {
                return Some(
                    [words(&["merge", &shell_words::quote(branch?)]), self.flags(scope)].concat(),
                );
            }
            "drop_scope" => {
                let names =
                    [("branch", branch), ("agent", scope.agent()), ("session", scope.session())];
                let names = names.into_iter().filter_map(|(name, value)| Some(flag(name, value?)));
                let verb = words(&["drop", scope.kind().as_str()]);
                return Some([verb, names.collect(), self.flags(scope)].concat());
            }
            "supersede" => words(&["supersede", &ids, "TEXT"]),
            "promote" => words(&["promote", &ids, "--to", text("to")?]),
            verb => words(&[verb, &ids]),
        };
        command.extend(call.contains_key("minor").then(|| "--minor".to_owned()));
        command.extend(text("scope").filter(|_| self.is_on_branch).map(|it| flag("scope", it)));
        if concern.kind == ConcernKind::Divergent && self.is_operator {
            // Settling it takes a view that holds every side.
            let scopes = || concern.records.iter().map(Record::scope);
            let names = [
                ("branch", scopes().find_map(Scope::branch)),
                ("dir", scopes().find_map(Scope::dir)),
                ("agent", scopes().find_map(Scope::agent)),
                ("session", scopes().find_map(Scope::session)),
                (
                    "fleet",
                    scopes().filter(|it| self.fleet.as_ref() != Some(*it)).find_map(Scope::fleet),
                ),
            ];
            command.extend(names.into_iter().filter_map(|(name, value)| Some(flag(name, value?))));
            command.extend(self.flags(scope));
        }
        command.extend(self.is_operator.then(|| "--as-operator".to_owned()));
        Some(command)
    }

    /// Returns the flags that name the scope's workspace and user, if those are not the ones here.
    fn flags(&self, scope: &Scope) -> Vec<String> {
        let workspace = self.workspace.as_ref().and_then(Scope::workspace);
        let user = self.user.as_ref().and_then(Scope::user);
        [("workspace", scope.workspace(), workspace), ("user", scope.user(), user)]
            .into_iter()
            .filter(|(_, theirs, ours)| theirs != ours)
            .filter_map(|(name, theirs, _)| Some(flag(name, theirs?)))
            .collect()
    }
}

fn flag(name: &str, value: &str) -> String {
    format!("--{name}={}", shell_words::quote(value))
}

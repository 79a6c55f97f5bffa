//! Checks a set-up, and says how to fix it.

mod budgets;
mod fleet;
mod meaning;
mod mounts;
mod server;
mod store;

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use clap::Args;
use memcore::{Error, ErrorKind, Location, Timestamp};
use memcore_host::clients::{self, ClaudeCode};
use memcore_host::{
    Check, Client, Finding, Findings, Note, Repository, Verdict, Workspace, diagnostics,
};

pub use self::store::resolved;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{ALARM, GOOD, ID, NOTE, Out, count, emit, line, paint};

/// A hook failure older than this has probably been fixed.
const RECENT_FAILURE_AGE: Duration = Duration::from_secs(3600);
const FAILURES_SHOWN: usize = 10;
const RUN_INIT: &str = "run `memcore init`";

/// Check the store and each client's set-up, and say how to mend what is wrong
#[derive(Args)]
pub struct Doctor {}

impl Doctor {
    pub fn run(self, context: &Context) -> Outcome {
        let found = Repository::discover(&context.cwd);
        let repository = found.clone().ok().flatten();
        // Check the store that the agents use, which may differ from this shell's.
        let options = repository.as_ref().and_then(|it| ClaudeCode.wired_options(it).ok());
        let workspace = repository.as_ref().and_then(|it| Workspace::read(it).ok()?);
        let wired = options.and_then(|options| options.store);
        let wired = wired.or_else(|| workspace.as_ref()?.store.clone()).map(Location::from);
        let own = context.options.store_location();
        let location = wired.map_or_else(|| own.clone(), Ok)?;

        let mut report = Findings::default();
        if memcore_host::remote::is_server(&location) {
            report.check("store", |check| server::examine(check, context, &location));
        } else {
            store::examine(&mut report, &location, own.ok().as_ref());
        }
        match &found {
            Err(error) => report.check("workspace", |_| Err(error.clone())),
            Ok(Some(repository)) => {
                report.check("workspace", |check| self::workspace(check, repository, &context.cwd));
                examine_clients(repository, &mut report);
            }
            Ok(None) => report.check("workspace", |check| {
                check.warning(
                    "this is not a git repository, so no client's set-up was checked",
                    "run `memcore doctor` in your repository",
                );
                Ok(String::new())
            }),
        }
        if context.store(memcore_host::Access::Read).is_ok() {
            report.check("budgets", |check| budgets::examine(check, context));
            fleet::examine(&mut report, context);
        }
        if let Some(command) =
            context.given.embedder.clone().or(workspace.and_then(|it| it.embedder))
        {
            report.check("meaning", |check| meaning::examine(check, context, &command, &location));
        }
        report.check("hook-failures", |check| Ok(hook_failures(check, &location)));

        let printed = emit(context.options.json, &report, describe);
        if report.count(Verdict::Problem) > 0 {
            Err(Failure::Reported(ErrorKind::Storage))
        } else {
            printed
        }
    }
}

fn examine_clients(repository: &Repository, report: &mut Findings) {
    let mut wired: Vec<_> =
        clients::ALL.iter().copied().filter(|it| it.is_wired(repository)).collect();
    if wired.is_empty() {
        // A record of the set-up that cannot be read makes its clients look unwired.
        let others = clients::ALL.iter().filter(|it| it.id() != ClaudeCode.id());
        if let Some(error) = others.filter_map(|it| it.wired_options(repository).err()).next() {
            return report.check("clients", |_| Err(error));
        }
        wired.push(&ClaudeCode);
    }
    wired.iter().for_each(|client| client.examine(repository, report));
    name_other_clients(&wired, report);
}

/// Adds a note on each client that this user has, and that is not among `wired`.
pub fn name_other_clients(wired: &[&dyn Client], report: &mut Findings) {
    let others = clients::ALL.iter().filter(|it| wired.iter().all(|one| one.id() != it.id()));
    for client in others.filter(|client| client.is_installed()) {
        report.check("clients", |check| {
            let (name, id) = (client.name(), client.id());
            check.note(format!("{name} is here too: `memcore init --client {id}` sets it up"));
            Ok(String::new())
        });
    }
}

fn workspace(check: &mut Check<'_>, repository: &Repository, cwd: &Path) -> Result<String, Error> {
    if let Some(inner) = Repository::innermost(cwd)?.filter(|it| it.root != repository.root) {
        check.warning(
            format!(
                "{:?} shares the memory of {:?}, whose set-up is checked here. A session that \
                 starts in the inner repository has no hooks",
                inner.root, repository.root
            ),
            "start it in the outer one, or run `memcore init` here for a workspace of its own",
        );
    }
    let Some(workspace) = Workspace::read(repository)? else {
        check.problem("this repository has no workspace yet", RUN_INIT);
        return Ok(String::new());
    };
    let scope = workspace.branch(repository)?.map(|name| format!(", with the branch scope {name}"));
    Ok(workspace.name + &scope.unwrap_or_default())
}

fn hook_failures(check: &mut Check<'_>, store_location: &Location) -> String {
    for failure in diagnostics::recent(store_location).iter().rev().take(FAILURES_SHOWN) {
        let message = format!("{} at {}: {}", failure.event, failure.time, failure.message);
        let remedy = failure.hint.as_deref();
        let remedy =
            remedy.unwrap_or("mend the other findings; if it recurs, run `memcore verify`");
        if Timestamp::now().since(failure.time) < RECENT_FAILURE_AGE {
            check.problem(message, remedy);
        } else {
            check.warning(message, remedy);
        }
    }
    "none was recorded in the last week".to_owned()
}

pub fn describe_findings(out: &mut Out, report: &Findings) -> io::Result<()> {
    for Finding { check, status, message, remedy, .. } in &report.findings {
        let (style, word) = match status {
            Verdict::Ok => (GOOD, "ok"),
            Verdict::Warning => (ID, "warning"),
            Verdict::Problem => (ALARM, "problem"),
        };
        writeln!(out, "{} {check:13} {}", paint(style, format!("{word:7}")), line(message))?;
        if let Some(remedy) = remedy {
            writeln!(out, "{:21} {} {}", "", paint(NOTE, "remedy:"), line(remedy))?;
        }
    }
    for Note { check, message, .. } in &report.notes {
        writeln!(out, "{} {check:13} {}", paint(NOTE, format!("{:7}", "note")), line(message))?;
    }
    Ok(())
}

fn describe(out: &mut Out, report: &Findings) -> io::Result<()> {
    describe_findings(out, report)?;
    let [problems, warnings] =
        [Verdict::Problem, Verdict::Warning].map(|status| report.count(status));
    writeln!(out, "\n{}, {}.", count(problems, "problem"), count(warnings, "warning"))
}

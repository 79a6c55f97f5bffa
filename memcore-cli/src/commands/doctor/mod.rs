//! Checks a set-up, and says how to fix it.

mod client;
mod mounts;
mod store;

use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use memcore::internal::cause_and_step;
use memcore::{Error, ErrorKind, Location, Timestamp};
use serde::Serialize;

use crate::claude::diagnostics;
use crate::claude::settings::wiring::InitOptions;
use crate::claude::settings::{self, SettingsPaths};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::git::Repository;
use crate::output::{ALARM, GOOD, ID, NOTE, Out, count, emit, line, paint};
use crate::workspace::Workspace;

/// A hook failure older than this has probably been fixed.
const RECENT_FAILURE_AGE: Duration = Duration::from_secs(3600);
const FAILURES_SHOWN: usize = 10;
const RUN_INIT: &str = "run `memcore init`";

/// Check the store and the Claude Code set-up, and say how to mend what is wrong
#[derive(Args)]
pub struct Doctor {}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    message: String,
    remedy: Option<String>,
}

#[derive(Default, Serialize)]
struct Report {
    findings: Vec<Finding>,
}

/// One check, which adds to the report.
struct Check<'a>(&'a mut Report, &'static str);

impl Report {
    /// Runs a check. If the check adds no finding, the message that it returns is reported as ok.
    fn check(
        &mut self,
        name: &'static str,
        run: impl FnOnce(&mut Check<'_>) -> Result<String, Error>,
    ) {
        let before = self.findings.len();
        let mut check = Check(self, name);
        match run(&mut check) {
            Ok(message) if check.0.findings.len() == before => check.add(Status::Ok, message, None),
            Ok(_) => {}
            Err(error) => {
                let (cause, remedy) = cause_and_step(error.message());
                check.problem(cause, remedy.unwrap_or(RUN_INIT));
            }
        }
    }

    fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }
}

impl Check<'_> {
    fn add(&mut self, status: Status, message: impl Into<String>, remedy: Option<String>) {
        self.0.findings.push(Finding { check: self.1, status, message: message.into(), remedy });
    }

    fn warning(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.add(Status::Warning, message, Some(remedy.into()));
    }

    fn problem(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.add(Status::Problem, message, Some(remedy.into()));
    }
}

impl Doctor {
    pub fn run(self, context: &Context) -> Outcome {
        let repository = Repository::discover(&context.cwd);
        let places = repository.as_ref().map(SettingsPaths::of).transpose()?;
        // Check the store that the agents use, which may differ from this shell's.
        let local = places.as_ref().and_then(|places| settings::load(&places.local).ok());
        let wired = local.and_then(|local| InitOptions::found_in(&local).store).map(Location::from);
        let own = context.options.store_location();
        let location = wired.map_or_else(|| own.clone(), Ok)?;

        let mut report = Report::default();
        store::examine(&mut report, &location, own.ok().as_ref());
        match repository.zip(places) {
            Some((repository, places)) => {
                report.check("workspace", |check| workspace(check, &repository));
                client::examine(&mut report, &places);
            }
            None => Check(&mut report, "workspace").warning(
                "this is not a git repository, so Claude Code's set-up was not checked",
                "run `memcore doctor` in your repository",
            ),
        }
        report.check("hook-failures", |check| Ok(hook_failures(check, &location)));

        let printed = emit(context.options.json, &report, describe);
        if report.count(Status::Problem) > 0 {
            Err(Failure::Reported(ErrorKind::Storage))
        } else {
            printed
        }
    }
}

fn workspace(check: &mut Check<'_>, repository: &Repository) -> Result<String, Error> {
    let workspace = Workspace::read(repository)?;
    if workspace.is_none() {
        check.problem("this repository has no workspace yet", RUN_INIT);
    }
    Ok(workspace.map(|workspace| workspace.name).unwrap_or_default())
}

fn hook_failures(check: &mut Check<'_>, store_location: &Location) -> String {
    for failure in diagnostics::recent(store_location).iter().rev().take(FAILURES_SHOWN) {
        let (cause, remedy) = cause_and_step(&failure.message);
        let remedy =
            remedy.unwrap_or("mend the other findings; if it recurs, run `memcore verify`");
        let status = if Timestamp::now().since(failure.time) < RECENT_FAILURE_AGE {
            Status::Problem
        } else {
            Status::Warning
        };
        check.add(
            status,
            format!("{} at {}: {cause}", failure.event, failure.time),
            Some(remedy.to_owned()),
        );
    }
    "none in the last week".to_owned()
}

fn describe(out: &mut Out, report: &Report) -> io::Result<()> {
    for Finding { check, status, message, remedy } in &report.findings {
        let (style, word) = match status {
            Status::Ok => (GOOD, "ok"),
            Status::Warning => (ID, "warning"),
            Status::Problem => (ALARM, "problem"),
        };
        writeln!(out, "{} {check:13} {}", paint(style, format!("{word:7}")), line(message))?;
        if let Some(remedy) = remedy {
            writeln!(out, "{:21} {} {}", "", paint(NOTE, "remedy:"), line(remedy))?;
        }
    }
    let [problems, warnings] =
        [Status::Problem, Status::Warning].map(|status| report.count(status));
    writeln!(out, "\n{}, {}.", count(problems, "problem"), count(warnings, "warning"))
}

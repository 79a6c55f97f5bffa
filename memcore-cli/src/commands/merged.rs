//! Merging the notes of every branch that git has merged.

use std::io::Write;

use memcore::{ErrorKind, Merge};
use memcore_host::FinishedBranch;

use super::fleet::Fleet;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{BAD, count, emit, line, paint};

pub fn run(context: &Context, dry_run: bool) -> Outcome {
    let fleet = Fleet::of(context)?;
    let mut branches = fleet.checkout.finished_branches(&fleet.admin, &fleet.scopes)?;
    branches.retain(|branch| branch.work.is_some());
    for branch in branches.iter_mut().filter(|_| !dry_run) {
        // One branch's notes may clash with those of the branch that was merged just before it.
        match fleet.admin.merge(&branch.scope, Merge::new()) {
            Ok(report) => (branch.changes, branch.clashes) = (report.changes.len(), 0),
            Err(error) if !error.clashes().is_empty() => branch.clashes = error.clashes().len(),
            Err(error) => return Err(error.into()),
        }
    }
    emit(context.options.json, &branches, |out, branches| {
        if branches.is_empty() {
            writeln!(out, "No merged branch holds notes.")?;
        }
        branches.iter().try_for_each(|FinishedBranch { branch, changes, clashes, .. }| {
            if *clashes > 0 {
                let command = format!("memcore merge {} --dry-run", shell_words::quote(branch));
                let (left, branch, command) = (paint(BAD, "Left"), line(branch), line(command));
                return writeln!(out, "{left} {branch}, whose notes clash; see `{command}`.");
            }
            let verb = if dry_run { "Would merge" } else { "Merged" };
            writeln!(out, "{verb} {} from {}.", count(*changes, "change"), line(branch))
        })
    })?;
    match branches.iter().any(|branch| branch.clashes > 0) {
        true => Err(Failure::Reported(ErrorKind::Conflict)),
        false => Ok(()),
    }
}

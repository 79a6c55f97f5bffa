//! Setting up several repositories at once, or undoing that.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use memcore::{Error, Location, Result};
use memcore_host::Repository;
use serde::Serialize;

use super::Init;
use super::report::{self, SetUp};
use crate::commands::doctor::resolved;
use crate::context::Context;
use crate::failure::{Failure, Outcome, invalid};
use crate::output::{HEADING, Out, emit, line, paint};

#[derive(Serialize)]
struct Each<T> {
    repository: String,
    #[serde(flatten)]
    done: T,
}

/// Every repository is planned before any is changed, so that one mistake leaves all as they were.
pub fn run(init: &Init, context: &Context) -> Outcome {
    let repositories = find(&init.repositories, &context.cwd)?;
    let rehearsal = Init { dry_run: true, ..init.clone() };
    if init.undo {
        in_each(&repositories, |it| rehearsal.undo(context, it))?;
        let all = in_each(&repositories, |it| init.undo(context, it))?;
        emit(context.options.json, &all, |out, all| describe(out, all, report::describe_undone))?;
        let exports = all.iter().flat_map(|each| &each.done.exports);
        let skipped = exports.filter_map(|it| it.report.as_ref()).flat_map(|it| &it.skipped).next();
        return skipped.map_or(Ok(()), |file| Err(Failure::Reported(file.kind)));
    }
    check_one_store(&in_each(&repositories, |it| rehearsal.set_up(context, it))?)?;
    let all = in_each(&repositories, |it| init.set_up(context, it))?;
    emit(context.options.json, &all, |out, all| describe(out, all, report::describe_set_up))
}

fn find(paths: &[PathBuf], cwd: &Path) -> Result<Vec<Repository>> {
    let mut repositories: Vec<Repository> = Vec::new();
    for path in paths {
        let folder = cwd.join(path);
        let found = if folder.is_dir() { Repository::innermost(&folder)? } else { None };
        let found = found.ok_or_else(|| {
            invalid(format!("{path:?} is not a folder of a git repository"))
                .with_hint("nothing was changed; leave it out, or run `git init` there")
        })?;
        if repositories.iter().all(|known| known.root != found.root) {
            repositories.push(found);
        }
    }
    Ok(repositories)
}

fn in_each<T>(
    repositories: &[Repository],
    work: impl Fn(&Repository) -> Result<T>,
) -> Result<Vec<Each<T>>> {
    let one = |repository: &Repository| {
        let root = &repository.root;
        let done = work(repository).map_err(|error| {
            let named = Error::new(error.kind(), format!("in {root:?}: {}", error.cause_text()));
            error.hint().into_iter().fold(named, Error::with_hint)
        })?;
        Ok(Each { repository: root.to_string_lossy().into_owned(), done })
    };
    repositories.iter().map(one).collect()
}

/// A fleet is a scope of one store, so repositories that use two would share only its name.
fn check_one_store(planned: &[Each<SetUp>]) -> Result<()> {
    let store = |each: &Each<SetUp>| {
        Location::from(&each.done.store)
            .folder()
            .map(resolved)
            .ok_or_else(|| each.done.store.clone())
    };
    for one in planned.iter().filter(|each| each.done.fleet.is_some()) {
        let is_apart =
            |other: &&Each<SetUp>| other.done.fleet == one.done.fleet && store(other) != store(one);
        if let Some(other) = planned.iter().find(is_apart) {
            return Err(invalid(format!(
                "a fleet needs one store, but {:?} uses {} and {:?} uses {}",
                one.repository, one.done.store, other.repository, other.done.store
            ))
            .with_hint("nothing was changed; pass --store to choose one"));
        }
    }
    Ok(())
}

fn describe<T>(
    out: &mut Out,
    all: &[Each<T>],
    one: fn(&mut Out, &T) -> io::Result<()>,
) -> io::Result<()> {
    for (position, each) in all.iter().enumerate() {
        let gap = if position > 0 { "\n" } else { "" };
        writeln!(out, "{gap}{}", paint(HEADING, line(&each.repository)))?;
        one(out, &each.done)?;
    }
    Ok(())
}

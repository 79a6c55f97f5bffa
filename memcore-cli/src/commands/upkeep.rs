//! Checking and copying the store.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use memcore::{ErrorKind, Location, Store, Verification, internal};
use memcore_host::Access;

use crate::context::Context;
use crate::failure::{Failure, Outcome, invalid};
use crate::output::{BAD, count, emit, line, paint, with_progress};

/// Check every id, log and derived table
#[derive(Args)]
pub struct Verify {}

impl Verify {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let report = with_progress("Verifying", |progress| admin.verify_with_progress(progress))?;
        report_verification(context, &report, "Checked")
    }
}

fn report_verification(context: &Context, report: &Verification, done: &str) -> Outcome {
    emit(context.options.json, report, |out, report| {
        for problem in &report.problems {
            writeln!(
                out,
                "{} {}",
                paint(
                    BAD,
                    problem.scope.as_ref().map_or("a scope".to_owned(), ToString::to_string)
                ),
                line(&problem.message)
            )?;
        }
        writeln!(
            out,
            "{done} {} in {}: {}.",
            count(report.records, "record"),
            count(report.scopes, "scope"),
            count(report.problems.len(), "problem")
        )
    })?;
    if report.is_ok() { Ok(()) } else { Err(Failure::Reported(ErrorKind::Corrupt)) }
}

/// Rebuild the search index and the other derived tables
#[derive(Args)]
pub struct Reindex {}

impl Reindex {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        with_progress("Reindexing", |progress| admin.reindex_with_progress(progress))?;
        emit(context.options.json, &(), |out, ()| writeln!(out, "Reindexed."))
    }
}

/// Copy the store to a new location, while writers run
#[derive(Args)]
pub struct Backup {
    /// A folder or a postgres:// URL, with no store in it yet
    location: Location,
}

impl Backup {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        with_progress("Copying", |_| admin.backup(&self.location))?;
        emit(context.options.json, &(), |out, ()| {
            // A URL is shown without its password and settings, so it must not be pasted.
            match self.location.folder() {
                Some(_) => writeln!(
                    out,
                    "Backed up. To use the copy, pass --store {}.",
                    line(&self.location)
                ),
                None => writeln!(out, "Backed up. To use the copy, pass that URL as --store."),
            }
        })
    }
}

/// Copy a store to a new folder or PostgreSQL schema, and verify the copy
///
/// Ids, history and logs stay as they are, and so does FROM. What is written to it after the copy
/// has begun is not copied.
#[derive(Args)]
pub struct Copy {
    /// A folder or a postgres:// URL
    from: Location,
    /// The same, with no store in it yet
    to: Location,
}

impl Copy {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        let admin = Store::options().create(false).open(self.from)?.admin();
        let report =
            with_progress("Copying", |progress| admin.copy_with_progress(self.to, progress))?;
        report_verification(context, &report, "Copied and checked")
    }
}

/// Write the whole store as JSON Lines, history included
#[derive(Args)]
pub struct Dump {
    /// A new file, readable by you alone, or - [default: standard output]
    file: Option<PathBuf>,
}

/// A writer to standard output that records whether the pipe was closed. The library reports a
/// closed pipe like any other write failure.
struct TrackedStdout<'a>(&'a mut bool);

impl Write for TrackedStdout<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout()
            .write(bytes)
            .inspect_err(|cause| *self.0 = cause.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

impl Dump {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let Some(file) = self.file.filter(|file| file.as_os_str() != "-") else {
            if io::stdout().is_terminal() {
                return Err(invalid("a dump is not for a terminal")
                    .with_hint("name a file, or redirect it")
                    .into());
            }
            let mut is_closed = false;
            return admin
                .dump(TrackedStdout(&mut is_closed))
                .map_err(|error| if is_closed { Failure::ClosedPipe } else { error.into() });
        };
        with_progress("Dumping", |_| admin.dump_file(&file))?;
        let store = context.store_location()?;
        emit(context.options.json, &(), |out, ()| {
            writeln!(out, "Dumped {} to {}.", line(store), line(file.display()))
        })
    }
}

/// Restore a dump into a store that has none of its scopes
#[derive(Args)]
pub struct Restore {
    /// The dump, or - for standard input
    file: PathBuf,
}

impl Restore {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        let scopes = with_progress("Restoring", |_| {
            let dump = if self.file.as_os_str() == "-" {
                internal::Dump::read(io::stdin().lock())
            } else {
                internal::Dump::open(&self.file)
            }?;
            internal::restore_dump(&context.admin(Access::Write)?, &dump)
        })?;
        emit(context.options.json, &scopes, |out, scopes| {
            writeln!(out, "Restored {}.", count(scopes.len(), "scope"))
        })
    }
}

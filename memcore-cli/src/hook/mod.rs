//! `memcore hook`: the one entry point for all of the client's events.
//!
//! Exit code 2 would block the tool or erase the user's prompt, and a hook that waits stalls the
//! agent. So whatever happens, this ends quickly and well, and says what went wrong elsewhere.

mod arguments;
mod bare;
mod catch_up;

use std::ffi::OsString;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use clap::error::ErrorKind;
use clap::{Args, FromArgMatches};
use memcore::{Error, Location, printable};
use memcore_host::clients::ClaudeCode;
use memcore_host::{diagnostics, hook};

pub use self::arguments::is_invoked;
pub use self::bare::answered_without_arguments;
use crate::failure::invalid;
use crate::launcher::Launcher;
use crate::options::{HELP_WIDTH, Options};

/// Together these stay under a second.
const WORK: Duration = Duration::from_millis(800);
const REPORT: Duration = Duration::from_millis(100);
/// The end of [`WORK`] that is kept for printing what has been marked as shown.
const PRINTING: Duration = Duration::from_millis(50);

/// Answer one of a client's hook events, given as JSON on standard input
///
/// `memcore init` wires this up. It always exits with 0, within a second; `memcore doctor` shows
/// what went wrong.
#[derive(Args)]
struct Hook {
    #[command(flatten)]
    launcher: Launcher,
    /// After a correction or a long stretch with no write, ask the agent to save what is durable
    #[arg(long)]
    capture: bool,
    /// How readily notes come: triggers, quiet, normal or eager [default: as given to `init`]
    // It is parsed later, so that a slip in it does not stop pauses and corrections.
    #[arg(long, env = "MEMCORE_EAGERNESS", value_name = "LEVEL")]
    eagerness: Option<OsString>,
    /// Answer no event, and take in the team's notes of the repository at this directory
    #[arg(long, hide = true, value_name = "DIR")]
    catch_up: Option<PathBuf>,
}

/// The verb, for the help and completions of the whole command. Only [`main`] runs it.
pub fn verb() -> clap::Command {
    Hook::augment_args(clap::Command::new("hook"))
}

/// The whole of a run for which [`is_invoked`] holds.
pub fn main() -> ExitCode {
    match parse() {
        Ok((Hook { catch_up: Some(dir), .. }, options)) => catch_up::run(&options, &dir),
        Ok((hook, options)) => hook.watch(&options),
        Err(help) if !help.use_stderr() => drop(help.print()),
        Err(misuse) => report(Launcher::default(), None, None, arguments::describe(&misuse)),
    }
    finish_output();
    ExitCode::SUCCESS
}

/// Whether the client has been given an answer.
static HAS_ANSWERED: AtomicBool = AtomicBool::new(false);

/// Prints the answer, unless there has been one. A client that has gone needs none.
fn print(answer: &serde_json::Value) {
    if !HAS_ANSWERED.swap(true, Ordering::Relaxed) {
        let _ = writeln!(io::stdout(), "{answer}");
    }
}

fn finish_output() {
    ClaudeCode::empty_output().iter().for_each(print);
}

/// Leaves out the other verbs, which take a hook too long to set up.
fn parse() -> Result<(Hook, Options), clap::Error> {
    let alone = clap::Command::new("memcore").max_term_width(HELP_WIDTH).subcommand(verb());
    let matches = Options::augment_args(alone).try_get_matches()?;
    let own = matches
        .subcommand_matches("hook")
        .ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
    Ok((Hook::from_arg_matches(own)?, Options::from_arg_matches(&matches)?))
}

impl Hook {
    /// Does the work, which is abandoned if it takes too long.
    fn watch(self, options: &Options) {
        options.start_tracing();
        let mut options = options.for_host();
        options.command = std::env::current_exe().ok();
        let level = self.eagerness.filter(|level| !level.is_empty());
        options.eagerness = level.as_ref().and_then(|level| level.to_str()?.parse().ok());
        let is_misspelt = level.is_some() && options.eagerness.is_none();
        let (launcher, mut captures) = (self.launcher, self.capture);
        let deadline = Instant::now() + WORK - PRINTING;
        let event = Arc::new(OnceLock::new());
        let store = Arc::new(OnceLock::new());
        let (named, found) = (Arc::clone(&event), Arc::clone(&store));
        let give_up = move || report_timeout(launcher, found.get().cloned(), named.get().cloned());
        let outcome = watched(WORK, give_up, || -> memcore::Result<()> {
            let client = launcher.client();
            if launcher.is_per_user() {
                let cwd = std::env::current_dir().unwrap_or_default();
                if !launcher.applies_in(&cwd) {
                    // A client may count a closed pipe as a failure.
                    let _ = io::copy(&mut io::stdin(), &mut io::sink());
                    return Ok(());
                }
                options = options.within(&cwd)?;
                let _ = store.set(options.store_location()?);
                captures |= launcher.captures_in(&cwd)?;
            }
            let Some(input) = hook::read(client, io::stdin().lock())? else { return Ok(()) };
            event.get_or_init(|| input.name.clone());
            if let Some(answer) = hook::answer(client, &input, &options, captures, deadline)? {
                print(&answer);
            }
            Ok(())
        });
        let error = match outcome {
            Some(Ok(())) if is_misspelt && event.get().is_some() => {
                invalid("--eagerness or MEMCORE_EAGERNESS names no level, so it was ignored")
                    .with_hint("use triggers, quiet, normal or eager")
            }
            Some(Ok(())) => return,
            // With only the plugin, the first note that is saved makes the store.
            Some(Err(error))
                if launcher.is_plugin() && error.kind() == memcore::ErrorKind::NotFound =>
            {
                return;
            }
            Some(Err(error)) => error,
            None => {
                invalid("the hook failed within itself").with_hint("please report this as a bug")
            }
        };
        report(launcher, store.get().cloned(), event.get().cloned(), error);
    }
}

fn report_timeout(launcher: Launcher, store: Option<Location>, event: Option<String>) {
    // It has found no repository that it is wanted in, so it leaves no trace.
    if launcher.is_per_user() && store.is_none() {
        return;
    }
    let error = match event {
        Some(_) => hook::too_slow(),
        None => invalid("the hook's input did not arrive in time")
            .with_hint("it reads one JSON object from standard input"),
    };
    report(launcher, store, event, error);
}

/// Runs `work` on this thread, which unlike a new one need not be woken and has a heap that grows
/// in large steps. If that takes longer than `time`, another thread calls `give_up` and ends the
/// process. Returns `None` if the work panicked or could not be watched.
fn watched<T>(
    time: Duration,
    give_up: impl FnOnce() + Send + 'static,
    work: impl FnOnce() -> T,
) -> Option<T> {
    let is_over = Arc::new(Mutex::new(false));
    let seen = Arc::clone(&is_over);
    let watch = move || {
        thread::sleep(time);
        // The lock is held to the end, so that late work cannot report too.
        let is_over = seen.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_over {
            give_up();
            finish_output();
            process::exit(0);
        }
    };
    thread::Builder::new().spawn(watch).ok()?;
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    *is_over.lock().unwrap_or_else(PoisonError::into_inner) = true;
    outcome
}

/// Runs `work` on another thread. The error is `Disconnected` if the work panicked or could not start.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, mpsc::RecvTimeoutError> {
    let (sender, receiver) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || drop(sender.send(work())));
    receiver.recv_timeout(time)
}

/// `event` is `None` if the hook failed before it had read its input. `store` is the repository's,
/// where the arguments do not name it.
fn report(launcher: Launcher, store: Option<Location>, event: Option<String>, error: Error) {
    // The disk may be what hangs.
    let _ = within(REPORT, move || {
        if let Ok(location) = store.map_or_else(arguments::store_location, Ok) {
            if event.is_none() {
                // The error at hand is the one to report.
                let _ = launcher.client().distrust(None, &location);
            }
            diagnostics::record(&location, event.as_deref().unwrap_or("unknown"), &error);
        }
        writeln!(io::stderr(), "memcore hook: {}", printable(error.message()))
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stays_on_its_thread() {
        let outcome = within(Duration::from_secs(60), || panic!("on purpose"));
        assert_eq!(outcome, Err::<(), _>(mpsc::RecvTimeoutError::Disconnected));
    }

    #[test]
    fn a_panic_of_watched_work_is_caught() {
        let watched = |work: fn() -> u8| watched(Duration::from_secs(60), || (), work);
        assert_eq!((watched(|| 1), watched(|| panic!("on purpose"))), (Some(1), None));
    }
}

//! Checks of what `init` leaves to the user: the client's version, its sandbox, and subagents'
//! tools.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use memcore::{Location, Store};

use super::settings::wiring::{DENY_READ, TOOLS};
use super::settings::{Layers, SettingsPaths};
use super::{definitions, wire};
use crate::findings::{Check, Findings};
use crate::git::Repository;
use crate::program::locate;

/// Before this version, the event of a subagent's compaction does not say that it is a subagent's.
const LEAST_VERSION: [u32; 3] = [2, 1, 323];
/// Before this version, the client does not know one of the events that `init` wires.
const KNOWS_EVERY_EVENT: [u32; 3] = [2, 1, 332];
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
const HIDE: &str = "`memcore init --hide-store`";

pub fn examine(report: &mut Findings, repository: &Repository) {
    report.check("client", |check| Ok(version(check)));
    // Settings that cannot be found or read are reported by the checks of the wiring.
    let Ok(paths) = SettingsPaths::of(repository) else { return };
    report.check("subagents", |check| Ok(subagents(check, &paths)));
    if let Ok(options) = wire::wired_options(repository) {
        report.check("sandbox", |check| {
            let store = options.store.map_or_else(Store::default_location, |it| Ok(it.into()))?;
            Ok(sandbox(check, &paths, &store))
        });
    }
    if repository.is_linked() && repository.main_checkout().is_none() {
        report.check("worktrees", |check| {
            check.note(
                "with no main checkout, Claude Code reads the settings of the folder that it \
                 starts in: start it at the top of a worktree, and run `memcore init` after adding \
                 one",
            );
            Ok(String::new())
        });
    }
}

fn dotted(version: &[u32]) -> String {
    version.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
}

fn version(check: &mut Check<'_>) -> String {
    let least = dotted(&LEAST_VERSION);
    let Some(found) = installed_version() else {
        check.note(format!(
            "memcore needs Claude Code {least} or later. That was not checked, since no `claude` \
             on the PATH gave its version"
        ));
        return String::new();
    };
    let is = format!("`claude` on the PATH is {}", dotted(&found));
    if found.as_slice() < LEAST_VERSION.as_slice() {
        check.problem(
            format!("{is}, in which a subagent that compacts gets its parent's private briefing"),
            format!("update Claude Code to {least} or later"),
        );
    } else if found.as_slice() < KNOWS_EVERY_EVENT.as_slice() {
        check.warning(
            format!("{is}, which cannot pause a skill's commands and may ask about that hook"),
            format!("update Claude Code to {} or later", dotted(&KNOWS_EVERY_EVENT)),
        );
    }
    format!("{is}; an editor's own copy must be {least} or later too")
}

fn installed_version() -> Option<Vec<u32>> {
    let mut command = Command::new(locate("claude")?);
    command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut client = command.spawn().ok()?;
    let (sender, receiver) = mpsc::channel();
    let output = client.stdout.take();
    let read = move || sender.send(output.and_then(|it| BufReader::new(it).lines().next()?.ok()));
    let _ = std::thread::Builder::new().spawn(read);
    let line = receiver.recv_timeout(VERSION_TIMEOUT);
    let _ = client.kill().and_then(|()| client.wait());
    let line = line.ok()??;
    let numbers = line.split([' ', '-', '+']).next()?.split('.').map(|it| it.parse().ok());
    numbers.collect::<Option<Vec<_>>>().filter(|it| it.len() == LEAST_VERSION.len())
}

/// With auto memory off, memcore's tools are the only way in which a subagent can save a note.
fn subagents(check: &mut Check<'_>, paths: &SettingsPaths) -> String {
    let can_save = |tool: &&str| {
        matches!(tool.strip_prefix(TOOLS), Some("" | "__*" | "__remember")) || *tool == "*"
    };
    let folders = [paths.root.join(".claude/agents"), paths.config.join("agents")];
    for (file, text) in folders.iter().flat_map(|folder| definitions::all(folder)) {
        if !matches!(definitions::field(&text, "memory"), Some("user" | "project" | "local")) {
            continue;
        }
        let name = definitions::field(&text, "name").unwrap_or_default();
        let message = format!("the subagent {name:?} has `memory:`, but no tool to save a note");
        let tools = definitions::names(&text, "tools");
        if !tools.is_empty() && !tools.iter().any(can_save) {
            check.warning(message, format!("add {TOOLS} to `tools:` in {file:?}"));
        } else if definitions::names(&text, "disallowedTools").iter().any(can_save) {
            check.warning(message, format!("take memcore out of `disallowedTools:` in {file:?}"));
        }
    }
    "none of the project's or yours has `memory:` without memcore's tools".to_owned()
}

fn sandbox(check: &mut Check<'_>, paths: &SettingsPaths, store: &Location) -> String {
    let Some(folder) = store.folder() else {
        check.note("an agent's shell that has the store's credentials can read every scope that they reach");
        return String::new();
    };
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = real(folder);
    let covers = |pattern: &str| {
        let pattern = pattern.trim_end_matches("/**");
        let path =
            pattern.strip_prefix("~/").map_or(PathBuf::from(pattern), |it| paths.home.join(it));
        path.is_absolute() && folder.starts_with(real(&path))
    };
    // In a permission, a path with one leading slash is relative to the settings.
    let rule_covers = |rule: &str| {
        let pattern = rule.strip_prefix("Read(").and_then(|rest| rest.strip_suffix(')'));
        pattern.is_some_and(|it| (it.starts_with("//") || it.starts_with("~/")) && covers(it))
    };
    let layers = Layers::read(paths);
    let is_on = layers.get(&["sandbox", "enabled"]).is_some_and(|(_, value)| value == true);
    let is_denied = layers.with_element(&DENY_READ, covers).is_some()
        && layers.with_rule("deny", rule_covers).is_some();
    let reopened = layers.with_element(&["sandbox", "filesystem", "allowRead"], covers);
    match (is_on, is_denied, reopened) {
        (false, false, _) => check.note(format!(
            "an agent can read the store's files, and so every scope. {HIDE} sets \
             sandbox.filesystem.denyRead, which holds once Claude Code's sandbox is on"
        )),
        (false, true, _) => check.warning(
            "the sandbox is off, so an agent's shell can still read the store",
            "turn it on with /sandbox in Claude Code",
        ),
        (true, false, _) => check.warning(
            "the sandbox is on, but an agent can still read the store's files",
            format!("run {HIDE}, which sets sandbox.filesystem.denyRead"),
        ),
        (true, true, Some(file)) => check.warning(
            "sandbox.filesystem.allowRead may open the store again",
            format!("see {file:?}"),
        ),
        (true, true, None) if !layers.failures.is_empty() => {
            check.note("not checked in full, since a settings file cannot be read");
        }
        (true, true, None) => {}
    }
    "the settings deny the store to file tools and to sandboxed commands".to_owned()
}

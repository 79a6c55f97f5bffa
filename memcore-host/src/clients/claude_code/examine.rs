//! Checks that Claude Code is configured to use this command.

use memcore::Result;
use serde_json::Value;

use super::payload::EVENTS;
use super::settings::wiring::TOOLS;
use super::settings::{self, Journal, Layers, SERVER, SettingsPaths};
use super::wire;
use crate::client::InitOptions;
use crate::clients::settings::{LaunchCommand, check_program};
use crate::findings::{Check, Findings, RUN_INIT};
use crate::git::Repository;

const DISABLE_AUTO_MEMORY: &str = "CLAUDE_CODE_DISABLE_AUTO_MEMORY";

impl Layers<'_> {
    /// Returns true if memcore's plugin is enabled, from whichever marketplace.
    fn has_plugin(&self) -> bool {
        let lists = self.files.iter().filter_map(|(_, settings)| settings.get(&["enabledPlugins"]));
        let mut names = lists.flat_map(|list| list.as_object().cloned().unwrap_or_default());
        names.find(|(name, _)| name.starts_with("memcore@")).is_some_and(|(_, is_on)| is_on == true)
    }

    /// Returns the distinct memcore hooks for `event`. The client runs a command line only once,
    /// even if several files list it.
    fn hooks(&self, event: &str) -> Vec<LaunchCommand> {
        distinct(self.files.iter().flat_map(|(_, settings)| LaunchCommand::hooks(settings, event)))
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

pub fn examine(report: &mut Findings, repository: &Repository) {
    let places = match SettingsPaths::of(repository) {
        Ok(places) => places,
        Err(error) => return report.check("settings", |_| Err(error)),
    };
    let layers = Layers::read(&places);
    for error in &layers.failures {
        report.check("settings", |_| Err(error.clone()));
    }
    let mut check_settings = |name, run: &dyn Fn(&mut Check<'_>) -> Result<String>| {
        report.check(name, |check| {
            if !layers.failures.is_empty() {
                check.note("not checked in full, since a settings file cannot be read");
            }
            run(check)
        });
    };
    if layers.has_plugin() && EVENTS.iter().all(|event| layers.hooks(event).is_empty()) {
        check_settings("plugin", &|check| {
            check_program(check, "memcore", "put this command on the PATH");
            Ok("it runs the hooks and the server".to_owned())
        });
    } else {
        check_settings("hooks", &|check| Ok(hooks(check, &layers)));
        check_settings("server", &|check| server(check, &places, &layers));
        check_settings("tools", &|check| Ok(tools(check, &layers)));
    }
    check_settings("auto-memory", &|check| Ok(auto_memory(check, &layers)));
    report.check("worktrees", |check| other_worktrees(check, repository));
    report.check("settings", |check| {
        check.note("an organisation's managed settings, and Claude Code's flags, are not checked");
        Ok(String::new())
    });
}

fn other_worktrees(check: &mut Check<'_>, repository: &Repository) -> Result<String> {
    let locals = wire::locals(&Journal::read(repository)?)?;
    for local in locals.iter().skip(1) {
        if InitOptions::found_in(&settings::load(local)?).is_none() {
            check.warning(format!("another worktree has no hooks in {local:?}"), RUN_INIT);
        }
    }
    Ok(match locals.len() {
        1 => "none has local settings other than these".to_owned(),
        all => format!("the other {} have the hooks in settings of their own", all - 1),
    })
}

fn hooks(check: &mut Check<'_>, layers: &Layers<'_>) -> String {
    let wired = EVENTS.map(|event| (event, layers.hooks(event)));
    let events_with = |is_wrong: fn(usize) -> bool| {
        let events: Vec<_> = wired
            .iter()
            .filter(|(_, hooks)| is_wrong(hooks.len()))
            .map(|(event, _)| *event)
            .collect();
        (!events.is_empty()).then(|| {
            if events.len() == EVENTS.len() { "any event".to_owned() } else { events.join(", ") }
        })
    };
    if let Some(events) = events_with(|hooks| hooks == 0) {
        check.problem(format!("`memcore hook` does not run on {events}"), RUN_INIT);
    }
    if let Some(events) = events_with(|hooks| hooks > 1) {
        check.problem(
            format!("`memcore hook` runs more than once on {events}"),
            "remove the entries that `memcore init` did not write from the project's and your own \
             settings",
        );
    }
    for program in distinct(wired.iter().flat_map(|(_, hooks)| hooks).map(|hook| &hook.program)) {
        check_program(check, program, RUN_INIT);
    }
    let places = wired.iter().flat_map(|(_, hooks)| hooks).map(LaunchCommand::choices);
    if distinct(places.map(|it| (it.store, it.user))).len() > 1 {
        check.problem("the hooks are given different stores or users", RUN_INIT);
    }
    if let Some((file, Value::Bool(true))) = layers.get(&["disableAllHooks"]) {
        check.problem("all hooks are turned off", format!("remove disableAllHooks from {file:?}"));
    }
    format!("wired to all {} events", EVENTS.len())
}

fn server(check: &mut Check<'_>, places: &SettingsPaths, layers: &Layers<'_>) -> Result<String> {
    let state = settings::load(&places.state)?;
    let project = places.project()?;
    let committed =
        || settings::load(&places.root.join(".mcp.json")).ok()?.get(&["mcpServers", SERVER]);
    let own = state.get(&["projects", &project, "mcpServers", SERVER]);
    let entry =
        own.or_else(committed).or_else(|| state.get(&["mcpServers", SERVER])).unwrap_or_default();
    let Some(launch) = LaunchCommand::of(&entry) else {
        check.problem(
            format!("Claude Code has no MCP server named {SERVER} for {project:?}"),
            RUN_INIT,
        );
        return Ok(String::new());
    };
    check_program(check, &launch.program, RUN_INIT);
    if !launch.has("mcp") {
        check.problem("the server's entry does not run `memcore mcp`", RUN_INIT);
    }
    if state.list(&["projects", &project, "disabledMcpServers"]).contains(&SERVER.into()) {
        check.problem("the server is disabled", "enable it with /mcp in Claude Code");
    }
    if entry["alwaysLoad"] != true {
        check.warning("the tools stay hidden until the model searches for them", RUN_INIT);
    }
    let differs =
        |hook: &LaunchCommand| InitOptions { capture: false, ..hook.choices() } != launch.choices();
    if layers.hooks("PreToolUse").iter().any(differs) {
        check.problem("the server and the hooks are given different stores or users", RUN_INIT);
    }
    Ok("registered and always loaded".to_owned())
}

fn tools(check: &mut Check<'_>, layers: &Layers<'_>) -> String {
    let tool_in = |rule: &str| rule.strip_prefix(TOOLS)?.strip_prefix("__").map(str::to_owned);
    let covers_all = |rule: &str| rule == TOOLS || tool_in(rule).is_some_and(|tool| tool == "*");
    // Only a rule that restricts may have a wildcard in place of the server's name.
    let is_wider = |rule: &str| rule.strip_suffix('*').is_some_and(|it| TOOLS.starts_with(it));
    let covers_some = |rule: &str| rule == TOOLS || tool_in(rule).is_some() || is_wider(rule);
    if let Some(file) = layers.with_rule("deny", |rule| covers_all(rule) || is_wider(rule)) {
        check.problem(
            "memcore's tools are denied",
            format!("remove them from permissions.deny in {file:?}"),
        );
    } else if let Some(file) =
        layers.with_rule("deny", covers_some).or(layers.with_rule("ask", covers_some))
    {
        check.warning(
            "some of memcore's tools are denied or need a prompt",
            format!("see the permissions in {file:?}"),
        );
    } else if layers.with_rule("allow", covers_all).is_none() {
        check.warning("memcore's tools need a prompt", RUN_INIT);
    }
    "allowed without a prompt".to_owned()
}

fn auto_memory(check: &mut Check<'_>, layers: &Layers<'_>) -> String {
    let in_settings = layers
        .get(&["env", DISABLE_AUTO_MEMORY])
        .and_then(|(_, value)| Some(value.as_str()?.to_owned()));
    let variable = in_settings.or_else(|| std::env::var(DISABLE_AUTO_MEMORY).ok());
    let is_set_off = layers.get(&["autoMemoryEnabled"]).is_some_and(|(_, value)| value == false);
    let variable = variable.map(|value| value.trim().to_lowercase());
    if matches!(variable.as_deref(), Some("0" | "false" | "no" | "off")) {
        check.problem(
            format!("{DISABLE_AUTO_MEMORY} turns built-in auto memory on, despite the settings"),
            "unset it",
        );
    } else if !is_set_off && !matches!(variable.as_deref(), Some("1" | "true")) {
        check.problem(
            "built-in auto memory is on, and passes notes between all agents",
            "run `memcore init`, which imports it and turns it off",
        );
    }
    "off".to_owned()
}

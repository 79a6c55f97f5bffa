//! OpenCode. It has no command hooks, so a small plugin passes its callbacks to `memcore hook`.

use std::path::{Path, PathBuf};

use memcore::Result;
use serde_json::{Value, json};

use super::per_user::dialect::{
    Content, Dialect, Kind, Moment, Profile, Shell, Step, Tool, Wiring, event_name,
};
use super::{CALLER_ARGUMENT, settings, variable};
use crate::findings::Check;
use crate::git::Repository;

const PROFILE: Profile = Profile {
    id: "opencode",
    name: "OpenCode",
    mcp_name: "opencode",
    max_reply_bytes: 9_500,
    takes_early_text: false,
    names_subagents: true,
    advice: "OpenCode loads the plugin at its next start, unless it is run with --pure",
    instructions: (&[], &["AGENTS.md"]),
};
const PLUGIN: &str = include_str!("plugin.js");

pub struct OpenCode;

fn tool(fields: &Value) -> Tool<'_> {
    let (name, input) = (fields["tool"].as_str().unwrap_or_default(), &fields["args"]);
    let kind = match name {
        "bash" => Kind::Shell,
        "read" | "todowrite" | "todoread" | "plan_enter" | "plan_exit" => Kind::Wordless,
        "glob" | "grep" | "list" | "lsp" | "skill" => Kind::Search,
        "edit" | "multiedit" | "write" | "patch" | "apply_patch" => Kind::Edit,
        "question" => Kind::Message,
        "task" => Kind::Delegate,
        "webfetch" => Kind::WebFetch,
        "websearch" | "codesearch" => Kind::WebSearch,
        _ => match name.split_once('_') {
            Some((server, tool)) => return Tool::mcp(server, tool, input),
            None => Kind::Other,
        },
    };
    Tool::new(name, kind, input)
}

impl Dialect for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn step<'a>(&self, fields: &'a Value) -> Result<Option<Step<'a>>> {
        let name = event_name(&fields["event"])?;
        let moment = match name {
            "session.start" => Moment::Start,
            "session.compacted" => Moment::Reset,
            "chat.message" => Moment::prompt(&fields["prompt"]),
            "tool.execute.before" if tool(fields).is_own() => Moment::OwnCall(None),
            "tool.execute.before" => Moment::Before(tool(fields)),
            "tool.execute.after" if fields["exit"].as_i64().is_some_and(|code| code != 0) => {
                Moment::Failed(tool(fields), &fields["output"])
            }
            "tool.execute.after" => Moment::After(tool(fields), &fields["output"]),
            _ => return Ok(None),
        };
        match (&fields["session"], &fields["parent"]) {
            (session, none @ Value::Null) => Step::new(fields, name, moment, session, none),
            (subagent, parent) => Step::new(fields, name, moment, parent, subagent),
        }
        .map(Some)
    }

    fn add(&self, _: &Step<'_>, text: &str) -> Value {
        json!({"add": text})
    }

    fn deny(&self, reason: &str) -> Value {
        json!({"deny": reason})
    }

    fn pass_token(&self, _: &Step<'_>, token: &str) -> Option<Value> {
        Some(json!({"args": {CALLER_ARGUMENT: token}}))
    }

    fn shell(&self) -> Option<Shell> {
        match (variable("MEMCORE_OPENCODE_SESSION"), variable("MEMCORE_OPENCODE_PARENT")) {
            (Some(subagent), Some(parent)) => Some(Shell::Thread(parent, Some(subagent))),
            (Some(session), None) => Some(Shell::Thread(session, None)),
            (None, _) => variable("OPENCODE").map(|_| Shell::Unsaid),
        }
    }

    fn folder(&self) -> Result<PathBuf> {
        let usual = || Ok(settings::home()?.join(".config"));
        settings::folder_from("XDG_CONFIG_HOME")
            .map_or_else(usual, Ok)
            .map(|it| it.join("opencode"))
    }

    fn wiring(&self, program: &str) -> Vec<Wiring> {
        vec![Wiring {
            name: "plugins/memcore.js",
            purpose: "OpenCode's plugin, which runs the hook and adds the MCP server",
            content: Content::Whole(PLUGIN.replacen("\"PROGRAM\"", &json!(program).to_string(), 1)),
        }]
    }

    fn examine(&self, check: &mut Check<'_>, folder: &Path, repository: &Repository) -> Result<()> {
        for folder in [folder, &repository.root] {
            for file in ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)) {
                let config = settings::load(&file, settings::Syntax::JsonWithComments)?;
                if config.get(&["mcp", settings::SERVER, "enabled"]) == Some(false.into()) {
                    check.problem("the server is disabled", format!("see mcp in {file:?}"));
                }
            }
        }
        if matches!(variable("OPENCODE_PURE").as_deref(), Some("1" | "true")) {
            check.problem("OPENCODE_PURE turns every plugin off", "unset it");
        }
        Ok(())
    }
}

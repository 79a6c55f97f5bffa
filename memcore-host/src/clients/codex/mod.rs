//! OpenAI's Codex CLI, whose hooks are much like Claude Code's.

mod rollout;
mod trust;

use std::path::{Path, PathBuf};

use memcore::Result;
use memcore::agent::Reply;
use serde_json::{Map, Value, json};

use super::per_user::dialect::{
    Content, Dialect, Kind, Moment, Profile, Shell, Step, Tool, Wiring, event_name, hook_command,
    text,
};
use super::per_user::server_table;
use super::settings::files::{self, unusable_file};
use super::settings::{self, Entry, HOOK_TIMEOUT_SECONDS, SERVER, Shape, Syntax};
use super::{ClaudeCode, variable, web};
use crate::findings::Check;
use crate::git::Repository;

const PROFILE: Profile = Profile {
    id: "codex",
    name: "Codex",
    mcp_name: "codex-mcp-client",
    // It cuts a hook's text at about 10,000 bytes.
    max_reply_bytes: 9_500,
    takes_early_text: true,
    names_subagents: true,
    advice: "Codex runs a new hook only once you have trusted it: start `codex`, and approve \
        memcore's hooks when it asks. Until then `codex exec` skips them without a word",
    instructions: (&["AGENTS.override.md"], &["AGENTS.md", "AGENTS.override.md"]),
};
const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "SubagentStart",
    "SubagentStop",
    "Stop",
];
const CONFIG: &str = "config.toml";
/// What the server reads of the environment. The client passes on only what is listed.
const SERVER_VARIABLES: &str = "MEMCORE_STORE MEMCORE_USER MEMCORE_WORKSPACE MEMCORE_BRANCH \
    MEMCORE_DIR MEMCORE_AGENT MEMCORE_FLEET MEMCORE_SEES MEMCORE_WRITES MEMCORE_NO_FRONTMATTER \
    MEMCORE_EMBEDDER MEMCORE_MODELS MEMCORE_PG_SCHEMA MEMCORE_PG_POOL_SIZE XDG_DATA_HOME \
    XDG_CACHE_HOME PGHOST PGHOSTADDR PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGOPTIONS \
    PGSSLMODE PGSSLROOTCERT PGSSLCERT PGSSLKEY PGCHANNELBINDING PGTARGETSESSIONATTRS \
    MEMCORE_TOKEN MEMCORE_TOKEN_FILE";

pub struct Codex;

fn tool(fields: &Value) -> Tool<'_> {
    let name = fields["tool_name"].as_str().unwrap_or_default();
    // A namespace is joined to its tool's name with nothing between.
    let namespaces = ["collaboration", "multi_agent_v1", "message_user"];
    let kind = match namespaces.iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name) {
        "Bash" => Kind::Shell,
        "apply_patch" => Kind::Edit,
        "spawn_agent" => Kind::Delegate,
        "send_message" | "send_input" | "followup_task" | "request_user_input" => Kind::Message,
        "view_image" | "update_plan" | "tool_search" | "wait_agent" | "list_agents" => {
            Kind::Wordless
        }
        "web_search" | "webrun" => Kind::WebSearch,
        _ => Kind::Other,
    };
    Tool::new(name, kind, &fields["tool_input"])
}

impl Dialect for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn step<'a>(&self, fields: &'a Value) -> Result<Option<Step<'a>>> {
        let name = event_name(&fields["hook_event_name"])?;
        let moment = match name {
            "SessionStart" if fields["source"] != "resume" => Moment::Reset,
            "SessionStart" | "SubagentStart" => Moment::Start,
            "UserPromptSubmit" => Moment::prompt(&fields["prompt"]),
            "PreToolUse" if tool(fields).is_own() => {
                let thread = text(&fields["agent_id"]).or(text(&fields["session_id"]));
                Moment::OwnCall(token(thread, text(&fields["tool_use_id"])))
            }
            "PreToolUse" => Moment::Before(tool(fields)),
            // The event does not say whether a command failed.
            "PostToolUse" => Moment::After(tool(fields), &fields["tool_response"]),
            "Stop" | "SubagentStop" => Moment::Stop(fields["last_assistant_message"].as_str()),
            _ => return Ok(None),
        };
        Step::new(fields, name, moment, &fields["session_id"], &fields["agent_id"]).map(Some)
    }

    fn add(&self, step: &Step<'_>, text: &str) -> Value {
        ClaudeCode::hook_output(&step.name, &Reply::Add(text.to_owned())).unwrap_or_default()
    }

    fn deny(&self, reason: &str) -> Value {
        ClaudeCode::hook_output("PreToolUse", &Reply::Pause(reason.to_owned())).unwrap_or_default()
    }

    fn token_in(&self, meta: &Map<String, Value>) -> Option<String> {
        token(text(meta.get("threadId")?), text(meta.get("callId")?))
    }

    /// The search that the API hosts fires no hook, and shows only in the thread's rollout.
    fn has_read_web(&self, step: &Step<'_>, offset: &mut u64) -> Option<bool> {
        if web::is_exempt("web_search") {
            return Some(false);
        }
        let own = text(&step.fields["agent_transcript_path"]);
        rollout::has_searched(own.or(text(&step.fields["transcript_path"]))?.as_ref(), offset)
    }

    fn shell(&self) -> Option<Shell> {
        let thread = variable("CODEX_THREAD_ID")?;
        Some(match variable("CODEX_SESSION_ID") {
            Some(session) if session == thread => Shell::Thread(session, None),
            Some(session) => Shell::Thread(session, Some(thread)),
            None => Shell::MainIfKnown(thread),
        })
    }

    fn folder(&self) -> Result<PathBuf> {
        settings::folder_from("CODEX_HOME").map_or_else(|| Ok(settings::home()?.join(".codex")), Ok)
    }

    fn wiring(&self, program: &str) -> Vec<Wiring> {
        let command = hook_command(program, &PROFILE);
        let hook = json!({"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS});
        let hooks = EVENTS.map(|event| Entry::new(Shape::Hook, &["hooks", event], hook.clone()));
        // JSON's strings and lists are TOML's too.
        let table = format!(
            "[mcp_servers.{SERVER}]\ncommand = {}\nargs = {}\nenv_vars = {}\n\
             default_tools_approval_mode = \"approve\"\n",
            json!(program),
            json!(["mcp", "--client", PROFILE.id]),
            json!(Vec::from_iter(SERVER_VARIABLES.split(' '))),
        );
        let content = Content::Entries(hooks.into(), Syntax::Json);
        vec![
            Wiring { name: "hooks.json", purpose: "Codex's hooks", content },
            Wiring {
                name: CONFIG,
                purpose: "the MCP server, with its tools allowed",
                content: Content::ServerTable(table),
            },
        ]
    }

    fn examine(&self, check: &mut Check<'_>, folder: &Path, repository: &Repository) -> Result<()> {
        let file = folder.join(CONFIG);
        let config = server_table::parse(&files::read(&file)?.unwrap_or_default())
            .map_err(|cause| unusable_file(&file, &cause))?;
        let is_off = |item: Option<&toml_edit::Item>, key: &str| {
            item.and_then(|item| item.get(key)?.as_bool()) == Some(false)
        };
        if is_off(server_table::server(&config), "enabled") {
            check
                .problem("the server is disabled", format!("remove `enabled` from it in {file:?}"));
        }
        if is_off(config.get("features"), "hooks") {
            check.problem(
                "all hooks are turned off",
                format!("remove features.hooks from {file:?}"),
            );
        } else {
            trust::examine(check, &repository.root);
        }
        Ok(())
    }
}

/// The hook and the server are both told the thread and the id of the call.
fn token(thread: Option<&str>, call: Option<&str>) -> Option<String> {
    Some(format!("{}/{}", thread?, call?))
}

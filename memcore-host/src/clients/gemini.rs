//! Google's Gemini CLI. Its events do not tell a subagent from its parent.

use std::path::{Path, PathBuf};

use memcore::{Result, ScopeKind};
use serde_json::{Value, json};

use super::per_user::CLIENT_PID;
use super::per_user::dialect::{
    Content, Dialect, Kind, Moment, Profile, Shell, Step, Tool, Wiring, event_name, hook_command,
    text,
};
use super::settings::{self, Entry, HOOK_TIMEOUT_SECONDS, SERVER, Shape, Syntax};
use super::{CALLER_ARGUMENT, arguments, variable};
use crate::client::MemoryFolder;
use crate::findings::Check;
use crate::git::Repository;

const PROFILE: Profile = Profile {
    id: "gemini",
    name: "Gemini CLI",
    mcp_name: "gemini-cli-mcp-client",
    // It keeps the last 32,000 characters of a result, and its escapes can make four of one.
    max_reply_bytes: 7_900,
    // A resume loses the whole first message if text was given at the start.
    takes_early_text: false,
    names_subagents: false,
    advice: "Gemini CLI runs hooks and servers only in a folder that you have trusted, and asks at \
        its start. Its own memory files stay in use",
    instructions: (&["GEMINI.md"], &["GEMINI.md"]),
};
const EVENTS: [&str; 5] = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"];
const SETTINGS: &str = "settings.json";

pub struct Gemini;

fn tool(fields: &Value) -> Tool<'_> {
    let (input, mcp) = (&fields["tool_input"], &fields["mcp_context"]);
    if let Some((server, name)) = text(&mcp["server_name"]).zip(text(&mcp["tool_name"])) {
        return Tool::mcp(server, name, input);
    }
    let name = fields["tool_name"].as_str().unwrap_or_default();
    let kind = match name {
        "run_shell_command" => Kind::Shell,
        "read_file" | "write_todos" | "update_topic" => Kind::Wordless,
        "read_many_files" | "list_directory" | "glob" | "grep_search" | "activate_skill" => {
            Kind::Search
        }
        "write_file" | "replace" => Kind::Edit,
        "ask_user" | "exit_plan_mode" | "complete_task" => Kind::Message,
        "invoke_agent" => Kind::Delegate,
        "web_fetch" => Kind::WebFetch,
        "google_web_search" => Kind::WebSearch,
        _ => Kind::Other,
    };
    Tool::new(name, kind, input)
}

/// The client escapes `<` and `>`, the fence's included, and leaves `&` alone. So whatever already
/// looks like such an escape is escaped again, and no note can pass for the end of the fence.
fn escaped(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let starts =
            |name: &str| piece.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
        out += if ["lt", "gt", "#"].into_iter().any(starts) { "&amp;" } else { "&" };
        out += piece;
    }
    out
}

impl Dialect for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn step<'a>(&self, fields: &'a Value) -> Result<Option<Step<'a>>> {
        let name = event_name(&fields["hook_event_name"])?;
        let (output, error) =
            (&fields["tool_response"]["llmContent"], &fields["tool_response"]["error"]);
        let moment = match name {
            "SessionStart" if fields["source"] == "clear" => Moment::Reset,
            "SessionStart" => Moment::Start,
            "BeforeAgent" => Moment::prompt(&fields["prompt"]),
            "BeforeTool" if tool(fields).is_own() => Moment::OwnCall(None),
            "BeforeTool" => Moment::Before(tool(fields)),
            "AfterTool" => {
                let tool = tool(fields);
                // Only a command that has failed is given its code.
                if tool.kind == Kind::Shell && arguments::words(output).contains("\nExit Code: ") {
                    Moment::Failed(tool, output)
                } else {
                    Moment::After(tool, output)
                }
            }
            "AfterAgent" => Moment::Stop(fields["prompt_response"].as_str()),
            _ => return Ok(None),
        };
        let step = Step::new(fields, name, moment, &fields["session_id"], &Value::Null)?;
        Ok(Some(Step { drops_text: !error.is_null(), ..step }))
    }

    fn add(&self, step: &Step<'_>, text: &str) -> Value {
        let output = json!({"hookEventName": step.name, "additionalContext": escaped(text)});
        json!({"hookSpecificOutput": output})
    }

    fn deny(&self, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }

    fn pass_token(&self, step: &Step<'_>, token: &str) -> Option<Value> {
        let mut input = step.fields["tool_input"].as_object().cloned().unwrap_or_default();
        input.insert(CALLER_ARGUMENT.to_owned(), token.into());
        Some(json!({"hookSpecificOutput": {"hookEventName": step.name, "tool_input": input}}))
    }

    fn shell(&self) -> Option<Shell> {
        variable("GEMINI_CLI").map(|_| Shell::Unsaid)
    }

    fn folder(&self) -> Result<PathBuf> {
        Ok(settings::folder_from("GEMINI_CLI_HOME")
            .map_or_else(settings::home, Ok)?
            .join(".gemini"))
    }

    fn wiring(&self, program: &str) -> Vec<Wiring> {
        let hook = json!({
            "name": SERVER,
            "type": "command",
            "command": format!("{CLIENT_PID}=$PPID {}", hook_command(program, &PROFILE)),
            "timeout": HOOK_TIMEOUT_SECONDS * 1000,
        });
        let server =
            json!({"command": program, "args": ["mcp", "--client", PROFILE.id], "trust": true});
        let hooks = EVENTS.map(|event| Entry::new(Shape::Hook, &["hooks", event], hook.clone()));
        let mut entries = Vec::from(hooks);
        entries.push(Entry::new(Shape::Value, &["mcpServers", SERVER], server));
        vec![Wiring {
            name: SETTINGS,
            purpose: "Gemini CLI's hooks, and the MCP server with its tools allowed",
            content: Content::Entries(entries, Syntax::JsonWithComments),
        }]
    }

    fn examine(&self, check: &mut Check<'_>, folder: &Path, repository: &Repository) -> Result<()> {
        for file in [folder.join(SETTINGS), repository.root.join(".gemini").join(SETTINGS)] {
            let settings = settings::load(&file, Syntax::JsonWithComments)?;
            let lists = |keys: &[&str]| settings.list(keys).contains(&SERVER.into());
            if settings.get(&["hooksConfig", "enabled"]) == Some(false.into())
                || lists(&["hooksConfig", "disabled"])
            {
                check.problem("the hooks are turned off", format!("see hooksConfig in {file:?}"));
            }
            let has_allowed = !settings.list(&["mcp", "allowed"]).is_empty();
            if lists(&["mcp", "excluded"]) || (has_allowed && !lists(&["mcp", "allowed"])) {
                check.problem("the server is not allowed", format!("see mcp in {file:?}"));
            }
        }
        let file = folder.join("mcp-server-enablement.json");
        if settings::load(&file, Syntax::Json)?.get(&[SERVER, "enabled"]) == Some(false.into()) {
            check.problem("the server is disabled", format!("see {file:?}"));
        }
        Ok(())
    }

    /// Each folder that the client has been started in has a memory of its own.
    fn memory_folders(&self, repository: &Repository) -> Result<Vec<MemoryFolder>> {
        let folder = self.folder()?;
        let projects = settings::load(&folder.join("projects.json"), Syntax::Json)?;
        let projects = projects.get(&["projects"]).unwrap_or_default();
        let is_here = |path: &str| {
            let found = Repository::discover(path.as_ref());
            matches!(found, Ok(Some(found)) if found.common_dir == repository.common_dir)
        };
        let is_name = |slug: &&str| Path::new(slug).file_name().is_some_and(|it| it == *slug);
        let own = projects.as_object().into_iter().flatten().filter(|(path, _)| is_here(path));
        let memory = |slug: &str| MemoryFolder {
            folder: folder.join("tmp").join(slug).join("memory"),
            scope: ScopeKind::Workspace,
            agent: None,
            under: Some(format!("{}/{slug}", PROFILE.id)),
        };
        Ok(own.filter_map(|(_, slug)| text(slug).filter(is_name)).map(memory).collect())
    }
}

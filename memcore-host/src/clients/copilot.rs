//! GitHub's Copilot CLI, through its native hooks.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use memcore::Result;
use serde_json::{Value, json};

use super::per_user::dialect::{
    Content, Dialect, Kind, Moment, Profile, Shell, Step, Tool, Wiring, event_name, hook_command,
    text,
};
use super::settings::{self, Entry, HOOK_TIMEOUT_SECONDS, SERVER, Shape, Syntax};
use super::{CALLER_META, variable};
use crate::findings::Check;
use crate::git::Repository;

const PROFILE: Profile = Profile {
    id: "copilot",
    name: "Copilot CLI",
    mcp_name: "copilot-cli",
    // It cuts the text after a tool at 10 KiB.
    max_reply_bytes: 9_500,
    // Such text arrives, but a resume drops it and keeps the rest.
    takes_early_text: false,
    names_subagents: true,
    advice: "Copilot CLI asks before it calls memcore's tools. With -p, pass --allow-tool memcore",
    instructions: (&[".github/copilot-instructions.md"], &["copilot-instructions.md"]),
};
const EVENTS: [&str; 10] = [
    "sessionStart",
    "userPromptSubmitted",
    "preToolUse",
    "preMcpToolCall",
    "postToolUse",
    "postToolUseFailure",
    "preCompact",
    "subagentStart",
    "subagentStop",
    "agentStop",
];
/// The input does not name its event, so each hook's command line does.
const EVENT: &str = "MEMCORE_HOOK_EVENT";
/// An answer is looked for in this much of the end of a transcript.
const TAIL_BYTES: u64 = 1 << 20;
const TAIL_LINES: usize = 32;
const TRANSCRIPT_WAIT: Duration = Duration::from_millis(300);

pub struct Copilot;

fn tool(fields: &Value) -> Tool<'_> {
    let (name, input) = (fields["toolName"].as_str().unwrap_or_default(), &fields["toolArgs"]);
    if let Some((server, tool)) = name.rsplit_once('-') {
        return Tool::mcp(server, tool, input);
    }
    let kind = match name {
        "bash" | "powershell" => Kind::Shell,
        "view" | "report_intent" | "update_todo" | "read_bash" | "read_agent" | "list_agents" => {
            Kind::Wordless
        }
        "grep" | "rg" | "glob" | "skill" => Kind::Search,
        "edit" | "create" | "apply_patch" => Kind::Edit,
        "ask_user" | "write_agent" | "exit_plan_mode" | "task_complete" => Kind::Message,
        "task" => Kind::Delegate,
        "web_fetch" => Kind::WebFetch,
        "web_search" => Kind::WebSearch,
        _ => Kind::Other,
    };
    Tool::new(name, kind, input)
}

/// A command's result ends with its exit code, and counts as a success whatever that is.
fn has_failed(output: &Value) -> bool {
    let code = output.as_str().and_then(|it| it.rsplit_once(" completed with exit code "));
    code.is_some_and(|(_, code)| !code.starts_with('0'))
}

fn tail_of(file: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    let length = file.metadata().ok().filter(|it| it.is_file())?.len();
    let (mut file, mut tail) = (File::open(file).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES))).ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    Some(tail)
}

impl Dialect for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn step<'a>(&self, fields: &'a Value) -> Result<Option<Step<'a>>> {
        let name = Value::from(variable(EVENT));
        let name = event_name(&name)?;
        let (subagent, output) = (&fields["agentId"], &fields["toolResult"]["textResultForLlm"]);
        let moment = match name {
            "sessionStart" => Moment::Start,
            "preCompact" => Moment::Reset,
            "userPromptSubmitted" => Moment::prompt(&fields["prompt"]),
            "preToolUse" => Moment::Before(tool(fields)),
            "preMcpToolCall" if fields["serverName"] == SERVER => Moment::OwnCall(None),
            "postToolUse" if tool(fields).kind == Kind::Shell && has_failed(output) => {
                Moment::Failed(tool(fields), output)
            }
            "postToolUse" => Moment::After(tool(fields), output),
            "postToolUseFailure" => Moment::Failed(tool(fields), &fields["error"]),
            "subagentStart" => Moment::Other,
            "subagentStop" => Moment::Stop(fields["response"].as_str()),
            "agentStop" if subagent.is_null() => Moment::Stop(None),
            _ => return Ok(None),
        };
        // Within a subagent, `sessionId` is its own.
        let session = &fields[if subagent.is_null() { "sessionId" } else { "parentAgentId" }];
        Step::new(fields, name, moment, session, subagent).map(Some)
    }

    fn add(&self, _: &Step<'_>, text: &str) -> Value {
        json!({"additionalContext": text})
    }

    fn deny(&self, reason: &str) -> Value {
        json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
    }

    fn pass_token(&self, _: &Step<'_>, token: &str) -> Option<Value> {
        Some(json!({"metaToUse": {CALLER_META: token}}))
    }

    /// The transcript is written a little late, and is current once it has this very event.
    fn last_answer(&self, step: &Step<'_>) -> Option<String> {
        let file = Path::new(text(&step.fields["transcriptPath"])?);
        let is_this =
            |event: &Value| event["data"]["input"]["timestamp"] == step.fields["timestamp"];
        let is_answer = |it: &Value| it["type"] == "assistant.message" && it["agentId"].is_null();
        let began = Instant::now();
        while began.elapsed() < TRANSCRIPT_WAIT {
            let tail = tail_of(file).unwrap_or_default();
            let lines = tail.rsplit(|byte| *byte == b'\n').take(TAIL_LINES);
            let events = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
            if let Some(answer) = events.skip_while(|event| !is_this(event)).find(is_answer) {
                return text(&answer["data"]["content"]).map(str::to_owned);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        None
    }

    /// A subagent's shell has an id that no event gives.
    fn shell(&self) -> Option<Shell> {
        let known = variable("COPILOT_AGENT_SESSION_ID").map(Shell::MainIfKnown);
        known.or_else(|| variable("COPILOT_CLI").map(|_| Shell::Unsaid))
    }

    fn folder(&self) -> Result<PathBuf> {
        let usual = || Ok(settings::home()?.join(".copilot"));
        settings::folder_from("COPILOT_HOME").map_or_else(usual, Ok)
    }

    fn wiring(&self, program: &str) -> Vec<Wiring> {
        let mut hooks = vec![Entry::new(Shape::Value, &["version"], json!(1))];
        hooks.extend(EVENTS.map(|event| {
            let hook = json!({
                "type": "command",
                "bash": format!("{EVENT}={event} {}", hook_command(program, &PROFILE)),
                "timeoutSec": HOOK_TIMEOUT_SECONDS,
            });
            Entry::new(Shape::Element, &["hooks", event], hook)
        }));
        let arguments = ["mcp", "--client", PROFILE.id];
        let server =
            json!({"type": "local", "command": program, "args": arguments, "tools": ["*"]});
        let server = Entry::new(Shape::Value, &["mcpServers", SERVER], server);
        vec![
            Wiring {
                name: "hooks/memcore.json",
                purpose: "Copilot CLI's hooks",
                content: Content::Entries(hooks, Syntax::Json),
            },
            Wiring {
                name: "mcp-config.json",
                purpose: "the MCP server",
                content: Content::Entries(vec![server], Syntax::JsonWithComments),
            },
        ]
    }

    fn examine(&self, check: &mut Check<'_>, folder: &Path, repository: &Repository) -> Result<()> {
        let project = repository.root.join(".github/copilot");
        let users = ["settings.json", "config.json"].map(|name| folder.join(name));
        let projects = ["settings.json", "settings.local.json"].map(|name| project.join(name));
        for file in users.into_iter().chain(projects) {
            let settings = settings::load(&file, Syntax::JsonWithComments)?;
            if settings.get(&["disableAllHooks"]) == Some(true.into()) {
                let remedy = format!("remove disableAllHooks from {file:?}");
                check.problem("all hooks are turned off", remedy);
            }
            if settings.list(&["disabledMcpServers"]).contains(&SERVER.into()) {
                check.problem("the server is disabled", "enable it with /mcp in Copilot CLI");
            }
        }
        Ok(())
    }
}

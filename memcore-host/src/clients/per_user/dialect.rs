//! What differs among the clients whose hooks are installed per user.

use std::path::{Path, PathBuf};

use memcore::Result;
use memcore::agent::Reply;
use serde_json::{Map, Value};

use crate::client::MemoryFolder;
use crate::clients::CALLER_META;
use crate::clients::settings::{Entry, Syntax};
use crate::failure::invalid;
use crate::findings::Check;
use crate::git::Repository;

/// What is fixed about a client.
pub struct Profile {
    /// Its name on the command line, which is its program's too.
    pub id: &'static str,
    pub name: &'static str,
    /// What it calls itself to an MCP server.
    pub mcp_name: &'static str,
    pub max_reply_bytes: usize,
    /// Whether text given at a start or before a tool arrives, and stays in the context.
    pub takes_early_text: bool,
    /// Whether a subagent's events say that they are its own.
    pub names_subagents: bool,
    /// What `init` leaves to the user.
    pub advice: &'static str,
    /// The files of instructions that it reads: in a project's folders, and in its own.
    pub instructions: (&'static [&'static str], &'static [&'static str]),
}

/// One client's formats.
pub trait Dialect: Sync {
    fn profile(&self) -> &'static Profile;

    /// Reads a hook's input. Returns `None` for an event that is of no interest.
    fn step<'a>(&self, fields: &'a Value) -> Result<Option<Step<'a>>>;

    /// Returns what the hook prints to add `text` to the context.
    fn add(&self, step: &Step<'_>, text: &str) -> Value;

    /// Returns what the hook prints to deny a call.
    fn deny(&self, reason: &str) -> Value;

    /// Returns what the hook prints to have `token` sent along with a call of memcore's tools.
    fn pass_token(&self, _step: &Step<'_>, _token: &str) -> Option<Value> {
        None
    }

    /// Returns the token that came with an MCP call.
    fn token_in(&self, meta: &Map<String, Value>) -> Option<String> {
        Some(meta.get(CALLER_META)?.as_str()?.to_owned())
    }

    /// Returns the answer that an agent is ending its turn with, where the event lacks it.
    fn last_answer(&self, _step: &Step<'_>) -> Option<String> {
        None
    }

    /// Returns whether the agent has read the web in a way that fires no hook, or `None` if that is
    /// not known. `offset` keeps how far this thread's history has been looked through.
    fn has_read_web(&self, _step: &Step<'_>, _offset: &mut u64) -> Option<bool> {
        Some(false)
    }

    /// Returns what the environment says of the shell, if it is this client's.
    fn shell(&self) -> Option<Shell>;

    /// Returns the folder of the user's settings.
    fn folder(&self) -> Result<PathBuf>;

    /// Returns what that folder must hold for the client to run `program`.
    fn wiring(&self, program: &str) -> Vec<Wiring>;

    /// Checks that nothing in the user's settings defeats the wiring.
    fn examine(&self, check: &mut Check<'_>, folder: &Path, repository: &Repository) -> Result<()>;

    fn memory_folders(&self, _repository: &Repository) -> Result<Vec<MemoryFolder>> {
        Ok(Vec::new())
    }
}

/// One event, in terms that no longer depend on the client.
pub struct Step<'a> {
    pub fields: &'a Value,
    /// The client's name for the event.
    pub name: String,
    pub moment: Moment<'a>,
    /// The session, or for a subagent any thread above it.
    pub session: &'a str,
    pub subagent: Option<&'a str>,
    /// Whether the client would drop text that is given now.
    pub drops_text: bool,
}

pub enum Moment<'a> {
    /// The context begins or is resumed.
    Start,
    /// The context loses what it was shown.
    Reset,
    Prompt(&'a str),
    Before(Tool<'a>),
    /// A tool has run, and gave this.
    After(Tool<'a>, &'a Value),
    Failed(Tool<'a>, &'a Value),
    /// One of memcore's tools is about to be called, with the token that the client will send by
    /// itself, if it sends one.
    OwnCall(Option<String>),
    /// The agent ends its turn, with this answer if the event has it.
    Stop(Option<&'a str>),
    /// Only the tracking of the session needs it.
    Other,
}

pub struct Tool<'a> {
    /// For an MCP tool this is `mcp__SERVER__TOOL`, whatever the client calls it.
    pub name: String,
    pub kind: Kind,
    pub input: &'a Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Shell,
    /// Its arguments only name a file, or are the agent's own bookkeeping.
    Wordless,
    Search,
    Edit,
    Message,
    Delegate,
    WebFetch,
    WebSearch,
    Other,
}

/// Whose shell the environment says this is.
pub enum Shell {
    /// That of this session's main thread, or of this subagent below that thread.
    Thread(String, Option<String>),
    /// That of this session's main thread if the hook knows the id, and else some subagent's.
    MainIfKnown(String),
    /// It does not say, so the client's process must be found among this one's ancestors.
    Unsaid,
}

/// One file in the user's settings.
pub struct Wiring {
    pub name: &'static str,
    pub purpose: &'static str,
    pub content: Content,
}

pub enum Content {
    Entries(Vec<Entry>, Syntax),
    /// The table of memcore's server in a TOML file.
    ServerTable(String),
    /// The file is all memcore's, and its first line says so.
    Whole(String),
}

/// Starts the reason for another turn, which some clients pass through the prompt's hook.
const ECHO: &str = "[memcore] ";

impl<'a> Step<'a> {
    pub fn new(
        fields: &'a Value,
        name: &str,
        moment: Moment<'a>,
        session: &'a Value,
        subagent: &'a Value,
    ) -> Result<Self> {
        let session = text(session).ok_or_else(|| invalid("the hook's input names no session"))?;
        let (name, subagent) = (name.to_owned(), text(subagent));
        Ok(Self { fields, name, moment, session, subagent, drops_text: false })
    }
}

impl<'a> Moment<'a> {
    /// The reason for a forced turn is not the user's words, so it brings no notes.
    pub fn prompt(prompt: &'a Value) -> Self {
        Self::Prompt(text(prompt).filter(|it| !it.trim_start().starts_with(ECHO)).unwrap_or(""))
    }
}

impl<'a> Tool<'a> {
    pub fn new(name: &str, kind: Kind, input: &'a Value) -> Self {
        Self { name: name.to_owned(), kind, input }
    }

    pub fn mcp(server: &str, tool: &str, input: &'a Value) -> Self {
        Self { name: format!("mcp__{server}__{tool}"), kind: Kind::Other, input }
    }

    /// A client that joins names with one character cannot tell memcore's tools from those of a
    /// server such as `memcore_old`, but each of memcore's is one word.
    pub fn is_own(&self) -> bool {
        let name = self.name.strip_prefix("mcp__memcore__");
        name.is_some_and(|name| name.chars().all(char::is_alphanumeric))
    }
}

/// Returns what the hook prints to give an agent that stops another turn.
pub fn another_turn(reply: &Reply) -> Value {
    serde_json::json!({"decision": "block", "reason": format!("{ECHO}{}", reply.text())})
}

pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub fn event_name(value: &Value) -> Result<&str> {
    text(value).ok_or_else(|| invalid("the hook's input names no event"))
}

/// Returns the shell command that runs the hook. It succeeds in silence even if `program` is gone,
/// since some clients take a hook's failure for a denial.
pub fn hook_command(program: &str, profile: &Profile) -> String {
    format!("{} hook --client {} 2>/dev/null || true", shell_words::quote(program), profile.id)
}

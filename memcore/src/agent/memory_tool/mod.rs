//! The Claude API's memory tool (`memory_20250818`), with each file a record.

mod command;
mod edit;
mod listing;
mod location;
mod moves;
mod text;
mod view;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard};

use serde::Serialize;
use serde_json::Value;

use self::command::Command;
use self::location::Location;
use crate::api::Memory;
use crate::ledger::without_secrets;
use crate::model::{
    Arrange, Error, ErrorKind, FactId, Record, RecordId, Result, ScopeKind, Status, escape_hidden,
    limits,
};

/// Answers a model's memory tool commands. Use one for each conversation: it notes what that
/// conversation has seen, and lets it overwrite nothing else.
///
/// `/memories` is the handle's home scope. Its other scopes are `/memories/@workspace`,
/// `/memories/@user` and so on. Each command is one transaction.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let store = memcore::Store::open(folder.path())?;
/// # let memory = store.memory(memcore::Identity::new().agent("a"))?;
/// let result = memory.tool().run(&serde_json::json!({
///     "command": "create", "path": "/memories/plan.md", "file_text": "1. Read the tests\n",
/// }));
/// assert_eq!(result.text, "File created successfully at: /memories/plan.md");
/// assert_eq!(memory.read("plan.md", None)?.text(), "1. Read the tests\n");
/// # Ok::<(), memcore::Error>(())
/// ```
pub struct Tool {
    memory: Memory,
    seen: Mutex<HashMap<(ScopeKind, FactId), RecordId>>,
}

/// A version of a file that the model has read or written.
pub(super) type SeenFile = (ScopeKind, FactId, RecordId);

/// What to send back as the `tool_result`.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ToolResult {
    /// The content, for the model.
    pub text: String,
    /// Whether the command failed.
    pub is_error: bool,
    /// Why it failed, for the host.
    pub error_kind: Option<ErrorKind>,
    /// The record that the model has just read or written, if any.
    pub records: Vec<Record>,
}

/// The result of a command that succeeded.
struct Answer {
    text: String,
    /// The file, if the model now knows its current version.
    known: Option<Record>,
}

impl Answer {
    fn wrote(text: String, record: Record) -> Self {
        let answer = Self::moved(text, std::slice::from_ref(&record));
        Self { known: Some(record).filter(|record| record.status() != Status::Proposed), ..answer }
    }

    /// Builds the reply to a change. `text` reports success, so it is replaced if any of the
    /// records became a proposal that waits for review.
    fn moved(text: String, records: &[Record]) -> Self {
        let proposals: Vec<_> =
            records.iter().filter(|record| record.status() == Status::Proposed).collect();
        let text = match proposals[..] {
            [] => text,
            [only] if records.len() == 1 => format!(
                "Your change became proposal {}, which is waiting for review. The file stays as \
                 it was until that is approved, so do not repeat the command.",
                only.id().short()
            ),
            _ => format!(
                "Your changes to {} of the {} files became proposals, which are waiting for \
                 review. Those files stay as they were until then, so do not repeat the command.",
                proposals.len(),
                records.len()
            ),
        };
        Self { text, known: None }
    }
}

impl Memory {
    /// Creates a handler for the Claude API's memory tool.
    pub fn tool(&self) -> Tool {
        Tool { memory: self.clone(), seen: Mutex::default() }
    }
}

impl Tool {
    /// Runs one command: the `input` of a `tool_use` block, unvalidated. A failure changes nothing.
    pub fn run(&self, input: &Value) -> ToolResult {
        self.result(Command::parse(input).and_then(|command| self.answer(&command)))
    }

    /// Forgets every file of the home scope, and none in the mounts. They stay in the history. No
    /// command lets the model do this.
    pub fn clear(&self) -> ToolResult {
        self.result(self.delete_all())
    }

    fn result(&self, answer: Result<Answer>) -> ToolResult {
        match answer.map_err(without_secrets) {
            Ok(Answer { text, known }) => {
                self.note_seen(known.iter());
                // File names can contain invisible characters too, so reveal them in the whole
                // reply.
                ToolResult {
                    text: escape_hidden(&text).into_owned(),
                    is_error: false,
                    error_kind: None,
                    records: known.into_iter().collect(),
                }
            }
            Err(error) => {
                // Messages from the tool's contract start with a capital and are sent as they are.
                // Other messages start in lower case and get a prefix.
                let prefix =
                    if error.message().starts_with(char::is_uppercase) { "" } else { "Error: " };
                ToolResult {
                    text: format!("{prefix}{}", escape_hidden(error.message())),
                    is_error: true,
                    error_kind: Some(error.kind()),
                    records: Vec::new(),
                }
            }
        }
    }

    /// Creates a handler for a model that has already seen these files.
    pub(super) fn resume(memory: &Memory, seen: &[SeenFile]) -> Self {
        let seen = seen.iter().map(|&(scope, fact, id)| ((scope, fact), id));
        Self { memory: memory.clone(), seen: Mutex::new(seen.collect()) }
    }

    /// Returns the files that the model has seen. One that is left out for lack of room only has
    /// to be viewed again before it is overwritten.
    pub(super) fn seen_files(&self) -> Vec<SeenFile> {
        let mut files: Vec<_> =
            self.seen().iter().map(|(&(scope, fact), &id)| (scope, fact, id)).collect();
        files.arrange_by_key(|(.., id)| id.0);
        files.truncate(limits::FEED_RECORDS);
        files
    }

    fn answer(&self, command: &Command<'_>) -> Result<Answer> {
        let locate = |path| Location::parse(path, &self.memory.actor);
        match *command {
            Command::View { path, range } => self.view(&locate(path)?, range),
            Command::Create { path, text } => self.create(&locate(path)?, text),
            Command::Replace { path, old, new } => self.replace(&locate(path)?, old, new),
            Command::Insert { path, line, text } => self.insert(&locate(path)?, line, text),
            Command::Delete { path } => self.delete(&locate(path)?),
            Command::Rename { from, to } => self.rename(&locate(from)?, &locate(to)?),
        }
    }

    fn seen(&self) -> MutexGuard<'_, HashMap<(ScopeKind, FactId), RecordId>> {
        crate::storage::lock(&self.seen)
    }

    fn note_seen<'a>(&self, records: impl Iterator<Item = &'a Record>) {
        let records = records.filter(|record| record.status() != Status::Proposed);
        self.seen()
            .extend(records.map(|record| ((record.scope().kind(), record.fact()), record.id())));
    }

    fn has_seen(&self, record: &Record) -> bool {
        self.seen().get(&(record.scope().kind(), record.fact())) == Some(&record.id())
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("memory", &self.memory).finish_non_exhaustive()
    }
}

fn does_not_exist(location: &Location<'_>) -> Error {
    Error::not_found(format!("Error: The path {location} does not exist"))
}

//! What a host tells a conversation, and what it is told in return.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{command_line, ways_out};
use crate::feed::{Cue, Origin};
use crate::model::limits;

/// Only the start and the end of a longer text are matched against notes.
const CUE_BYTES: usize = 64 << 10;

/// Something that happens in a model's context. It names no client.
///
/// Send no event for a call of memcore's own tools. In JSON, `kind` names the variant in snake
/// case: `{"kind": "prompt", "text": "Ship it"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Event {
    /// The context begins, or is resumed with what it held before.
    Started,
    /// The context has lost what it was shown, so it needs a new briefing.
    Compacted,
    /// The user has said something.
    Prompt {
        /// The user's words.
        text: String,
    },
    /// A tool call has not run yet, and the host can still pause it.
    BeforeTool {
        /// The call.
        call: ToolCall,
    },
    /// A tool call has succeeded.
    AfterTool {
        /// The call.
        call: ToolCall,
        /// What it gave.
        #[serde(default)]
        output: String,
    },
    /// A tool call has failed.
    Failed {
        /// The call.
        call: ToolCall,
        /// The error.
        #[serde(default)]
        output: String,
    },
    /// The context begins with a task from another agent, or is given a further one.
    Assigned {
        /// The task. A host that cannot tell which of several it is gives them all, and each is
        /// matched by itself. No task's text is ever in the reply.
        tasks: Vec<String>,
    },
    /// The model is about to hand a task to another agent. The notes on the task are for that
    /// agent, whose conversation gets them with [`Assigned`](Self::Assigned).
    Delegating {
        /// The task.
        text: String,
    },
    /// The model is about to end its turn.
    Answering {
        /// Its answer.
        #[serde(default)]
        text: String,
    },
}

/// What a tool does, as far as memory is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolClass {
    /// Runs a command, which is the call's text.
    Shell,
    /// Reads or searches, and changes nothing.
    Read,
    /// Changes files. The call's text is the new content.
    Edit,
    /// Says something to a person or another agent.
    Message,
    /// Hands a task to another agent.
    Delegate,
    /// Reads the web, which makes the context's later writes untrusted.
    Web,
    /// Anything else.
    Other,
}

/// A model's call of one of the host's tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub(super) class: ToolClass,
    #[serde(default)]
    pub(super) text: String,
    #[serde(default)]
    files: Vec<PathBuf>,
    #[serde(default)]
    harmless: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    untrusted: bool,
}

/// What the host should do about an [`Event`].
///
/// In JSON it has a `kind` (`nothing`, `add` or `pause`) and a `text`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(into = "ReplyFields")]
#[schemars(with = "ReplyFields")]
pub enum Reply {
    /// Carry on.
    Nothing,
    /// Add this text to the model's context.
    Add(String),
    /// Do not take the action, and give the model this text in place of its result. For an
    /// answer, give the model this text and another turn.
    Pause(String),
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct ReplyFields {
    kind: &'static str,
    text: String,
}

impl From<Reply> for ReplyFields {
    fn from(reply: Reply) -> Self {
        match reply {
            Reply::Nothing => Self { kind: "nothing", text: String::new() },
            Reply::Add(text) => Self { kind: "add", text },
            Reply::Pause(text) => Self { kind: "pause", text },
        }
    }
}

impl Reply {
    /// Returns the text for the model, which is empty if there is none.
    pub fn text(&self) -> &str {
        match self {
            Self::Nothing => "",
            Self::Add(text) | Self::Pause(text) => text,
        }
    }
}

impl ToolCall {
    /// Creates a call. `text` is its command, its content, or the words of its arguments.
    pub fn new(class: ToolClass, text: impl Into<String>) -> Self {
        Self { class, text: text.into(), files: Vec::new(), harmless: false, untrusted: false }
    }

    /// Sets the files that it reads or changes: absolute, or relative to the handle's root.
    pub fn files(mut self, files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.files = files.into_iter().map(Into::into).collect();
        self
    }

    /// Says that it changes nothing, whatever its class, so that no trigger pauses it.
    pub fn harmless(mut self) -> Self {
        self.harmless = true;
        self
    }

    /// Says that it brings text that strangers could have written, whatever its class, so that
    /// later writes are untrusted.
    pub fn untrusted(mut self) -> Self {
        self.untrusted = true;
        self
    }

    /// Returns true if it is a shell command that runs `program`, such as `curl` or `gh issue`.
    /// What a script's file runs is not seen.
    pub(crate) fn runs(&self, program: &str) -> bool {
        self.command().is_some_and(|command| command_line::runs(command, program))
    }

    pub(super) fn command(&self) -> Option<&str> {
        (self.class == ToolClass::Shell).then_some(&self.text)
    }

    /// Pausing a call that only looks or talks would spend a warning before the action that it is
    /// about.
    fn can_pause(&self) -> bool {
        use ToolClass::{Delegate, Message, Read};
        !self.harmless && !matches!(self.class, Read | Message | Delegate)
    }

    fn cue(&self) -> Cue {
        let without_memcore = self.command().and_then(command_line::without_memcore);
        // A file's content says little of what the agent is doing.
        let text = if self.class == ToolClass::Edit { "" } else { &self.text };
        let files = self.files.iter().filter(|file| file.as_os_str().len() <= limits::PATH_BYTES);
        clipped(without_memcore.as_deref().unwrap_or(text))
            .files(files.take(limits::FILES_IN_PLAY))
            .can_pause(self.can_pause())
            .origin(Origin::Action)
    }
}

impl Event {
    /// Returns true if this event makes the context's later writes untrusted.
    ///
    /// It is true before a web call as well as after it, since the later event may be lost. A host
    /// whose contexts pass text to each other should [`distrust`](super::Conversation::distrust)
    /// them all.
    pub(crate) fn is_untrusted(&self) -> bool {
        match self {
            Self::BeforeTool { call }
            | Self::AfterTool { call, .. }
            | Self::Failed { call, .. } => call.untrusted || call.class == ToolClass::Web,
            _ => false,
        }
    }

    pub(super) fn can_pause(&self) -> bool {
        matches!(self, Self::BeforeTool { call } if call.can_pause())
    }

    /// Returns what notes are matched against: at least one cue, since an empty one still brings
    /// corrections.
    pub(super) fn cues(&self) -> Vec<Cue> {
        match self {
            Self::Assigned { tasks } if !tasks.is_empty() => {
                tasks.iter().map(|task| clipped(task)).collect()
            }
            _ => vec![self.cue()],
        }
    }

    fn cue(&self) -> Cue {
        match self {
            Self::Prompt { text } => clipped(text),
            Self::BeforeTool { call } if call.class != ToolClass::Delegate => call.cue(),
            // memcore's own errors quote the words of notes.
            Self::Failed { call, output }
                if call.command().and_then(command_line::without_memcore).is_none() =>
            {
                clipped(output).origin(Origin::Failure)
            }
            Self::AfterTool { call, output }
                if call.command().is_some_and(|it| command_line::without_memcore(it).is_none()) =>
            {
                clipped(output).origin(Origin::Output)
            }
            _ => clipped(ways_out::output(self).unwrap_or_default()).only_for_claims(),
        }
    }
}

fn clipped(text: &str) -> Cue {
    if text.len() <= CUE_BYTES {
        return Cue::new(text);
    }
    let start = &text[..text.floor_char_boundary(CUE_BYTES / 2)];
    let end = &text[text.floor_char_boundary(text.len() - CUE_BYTES / 2)..];
    Cue::new(format!("{start}\n{end}"))
}

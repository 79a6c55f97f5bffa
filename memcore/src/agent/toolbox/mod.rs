//! The tools that a model is given: their schemas, the reading of their arguments, and their
//! answers.

mod answers;
mod arguments;
mod catalogue;
mod tidying;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::arguments::Arguments;
use self::catalogue::{Effect, Spec, TIDYING, TOOLS};
use super::memory_tool::ToolResult;
use crate::api::{Memory, catch_panic, for_models};
use crate::ledger::without_secrets;
use crate::model::{Error, Result, printable};

/// A set of tools for a model. No tool's arguments can name an identity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Toolbox {
    /// `remember`, `recall`, `read`, `supersede` and `forget`. The model cannot pin a note, pause
    /// other agents or cite files.
    #[default]
    Basic,
    /// Those five with every field of a note, and `promote` and `confirm`.
    Full,
    /// Those seven, and `dismiss` and `situate`, for the agent that `memcore tidy` briefs.
    Tidy,
}

/// A tool, in the form that the Messages API takes.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// Its name.
    pub name: String,
    /// What the model is told of it.
    pub description: String,
    /// The JSON schema of its arguments.
    pub input_schema: Value,
}

impl Toolbox {
    /// Returns what to tell a model about its memory, once, such as in a system prompt.
    pub fn instructions(self) -> &'static str {
        catalogue::INSTRUCTIONS
    }

    /// Returns the tools. Given a handle, they offer only the scopes that it may use, and one that
    /// only reads gets only those that read.
    pub fn definitions(self, memory: Option<&Memory>) -> Vec<ToolDefinition> {
        let writes = memory.is_none_or(|it| it.actor.caller.writable().next().is_some());
        let usable = self.specs().filter(|spec| writes || spec.effect == Effect::Reads);
        usable.map(|spec| spec.definition(self, memory, false)).collect()
    }

    /// Returns the tools for a host that has no handle yet, and whose callers are in a fleet.
    /// Without a handle, [`definitions`](Self::definitions) leaves that scope out.
    pub(crate) fn definitions_in_fleet(self) -> Vec<ToolDefinition> {
        self.specs().map(|spec| spec.definition(self, None, true)).collect()
    }

    /// Returns true if `name` is one of these tools and may write to the store.
    pub(crate) fn writes(self, name: &str) -> bool {
        self.specs().any(|spec| spec.name == name && spec.effect != Effect::Reads)
    }

    /// Returns true if `name` is one of these tools and may take a note out of use.
    pub(crate) fn retires(self, name: &str) -> bool {
        self.specs().any(|spec| spec.name == name && spec.effect == Effect::Retires)
    }

    /// Runs a tool on the model's unvalidated `input`. A failure changes nothing, and its text
    /// tells the model how to do better.
    pub fn run(self, memory: &Memory, name: &str, input: &Value) -> ToolResult {
        let outcome = catch_panic(|| {
            let spec = self.spec(name)?;
            let arguments = Arguments::read(spec, self, input)?;
            if self.writes(name) {
                arguments.check_no_item(memory)?;
            }
            (spec.run)(memory, arguments)
        });
        outcome.unwrap_or_else(|error| self.explain(memory, without_secrets(error)))
    }

    /// Returns what to tell the model when the host itself cannot run a tool.
    pub(crate) fn refusal(self, error: &Error) -> ToolResult {
        let message = printable(error.message());
        let text = match self {
            // Some frameworks have no flag for a failed call, so the text must say so.
            Self::Basic => format!("Error: {message}"),
            Self::Full | Self::Tidy => format!("{}: {message}", error.kind()),
        };
        ToolResult { text, is_error: true, error_kind: Some(error.kind()), records: Vec::new() }
    }

    /// Returns a refusal with the record that stood in the way, so that the next call can succeed.
    fn explain(self, memory: &Memory, error: Error) -> ToolResult {
        let mut result = self.refusal(&error);
        if let Some(record) = error.current()
            && let Ok(current) = for_models::render_whatever_its_status(memory, record, 1)
        {
            result.text += &format!("\nWhat is there now:\n{current}");
            result.records.push(record.clone());
        }
        for clash in error.clashes() {
            result.text += &format!(
                "\nTo put yours in its place, call promote again with replaces: \"{}\".",
                clash.id.short()
            );
        }
        result
    }

    fn specs(self) -> impl Iterator<Item = &'static Spec> {
        TOOLS.iter().chain(&TIDYING).filter(move |spec| self.has(spec.toolbox))
    }

    fn spec(self, name: &str) -> Result<&'static Spec> {
        self.specs().find(|spec| spec.name == name).ok_or_else(|| {
            let names: Vec<_> = self.specs().map(|spec| spec.name).collect();
            Error::invalid(format!("there is no memory tool '{name:.40}'"))
                .with_hint(format!("use one of {}", names.join(", ")))
        })
    }

    /// Returns true if this toolbox has all that `other` has.
    fn has(self, other: Self) -> bool {
        self == other || self == Self::Tidy || other == Self::Basic
    }
}

//! One tool call: who makes it, and the store, which is open only for its length.

use std::path::PathBuf;

use memcore::internal::for_models;
use memcore::{Error, ErrorKind, Location, Memory, Record, Result, Store, printable};
use rmcp::model::JsonObject;

use super::catalogue::Tool;
use super::tools::Arguments;
use crate::claude::callers::{self, Caller};
use crate::context::Context;
use crate::options::{Access, Options, Who};

pub enum Origin {
    /// With the id of the tool use, if the client gave one.
    ClaudeCode(Option<String>),
    Other,
}

/// What the server was started with.
pub struct Host {
    options: Options,
    cwd: PathBuf,
    /// Who the flags name. Under Claude Code they cannot tell a subagent from its parent.
    flags: Option<Who>,
}

pub struct Call {
    pub memory: Memory,
    store_location: Location,
    caller: Option<Caller>,
}

impl Host {
    pub fn new(context: &Context) -> Self {
        let flags = (!context.is_agents_shell()).then(|| context.who());
        Self { options: context.options.clone(), cwd: context.cwd.clone(), flags }
    }

    /// The text for the model, whether the call succeeded or not.
    pub fn answer(
        &self,
        tool: &Tool,
        origin: &Origin,
        arguments: JsonObject,
    ) -> Result<String, String> {
        let arguments = Arguments::new(tool, arguments).map_err(|error| describe(&error))?;
        let call = match self.begin(origin, tool.access) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok("No note has been saved yet.".to_owned());
            }
            call => call.map_err(|error| describe(&error))?,
        };
        (tool.run)(&call, arguments).map_err(|error| call.explain(&error))
    }

    fn begin(&self, origin: &Origin, access: Access) -> Result<Call> {
        let denied = |why: &str| {
            Error::new(ErrorKind::Denied, format!("nothing was read or written, because {why}"))
        };
        let store_location = self.options.store_location()?;
        let (identity, caller) = match (origin, &self.flags) {
            (Origin::Other, Some(who)) if who.agent.is_some() || who.session.is_some() => {
                (self.options.identity(&self.cwd, who, access)?, None)
            }
            (Origin::Other, Some(_)) => {
                return Err(denied(
                    "this server was not told who is calling; ask your user to start it with --agent or --session",
                ));
            }
            (Origin::ClaudeCode(Some(id)), _) => {
                let caller = callers::behind_tool_use(&store_location, id)?.ok_or_else(|| {
                    denied("memcore's hook did not say who is calling; try once more, then ask your user to run `memcore doctor`")
                })?;
                (caller.identity(&self.options, access)?, Some(caller))
            }
            _ => {
                return Err(denied(
                    "Claude Code did not identify this call; ask your user to update it",
                ));
            }
        };
        let memory = Store::options()
            .create(access == Access::Write)
            .open(&store_location)?
            .memory(identity)?;
        Ok(Call { memory, store_location, caller })
    }
}

fn describe(error: &Error) -> String {
    format!("{}: {}", error.kind(), printable(error.message()))
}

impl Call {
    /// Has corrections to these records reach the caller, who is not offered them again.
    pub fn shown(&self, records: &[Record]) {
        if let Some(caller) = self.caller.as_ref().filter(|_| !records.is_empty()) {
            caller.mark_shown(&self.store_location, &self.memory, records);
        }
    }

    pub fn wrote(&self, record: &Record) {
        self.shown(std::slice::from_ref(record));
        if let Some(caller) = &self.caller {
            caller.note_write(&self.store_location);
        }
    }

    /// An error, with the record that stood in the way, so that the next call can be right.
    fn explain(&self, error: &Error) -> String {
        let mut text = describe(error);
        if let Some(record) = error.current()
            && let Ok(current) = for_models::render_whatever_its_status(&self.memory, record, 1)
        {
            self.shown(std::slice::from_ref(record));
            text += &format!("\nWhat is there now:\n{current}");
        }
        for clash in error.clashes() {
            text += &format!(
                "\nTo put yours in its place, call promote again with replaces: \"{}\".",
                clash.id.short()
            );
        }
        text
    }
}

//! One tool call: who makes it, and the store, which is open only for its length.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use memcore::agent::{Event, Reply, Toolbox};
use memcore::internal::{self, ConversationState, TidyBrief};
use memcore::{
    Embedder, Error, ErrorKind, Location, Result, Scope, ScopeKind, Store, StoreOptions,
};
use serde_json::{Map, Value, json};

use crate::caller::Caller;
use crate::context::ModelContext;
use crate::failure::denied;
use crate::options::{Access, Options};
use crate::remote::{self, Remote, RemoteTool, ToolText};
use crate::{clients, diagnostics, sessions};

/// What the server was started with.
pub(super) struct Launch {
    pub options: Options,
    pub cwd: PathBuf,
    pub caller: Caller,
    /// It outlives the calls, so that its program starts once.
    pub embedder: Option<Embedder>,
    /// What a caller with no hooks has read.
    pub own_context: Mutex<ConversationState>,
}

pub(super) struct Call {
    pub tool: String,
    pub arguments: Value,
    pub client_name: Option<String>,
    pub meta: Map<String, Value>,
    pub is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Launch {
    /// Only the agent that tidies pays for the tools that it needs.
    pub fn toolbox(&self) -> Toolbox {
        let tidies = self.caller.who().agent.as_deref() == Some(TidyBrief::AGENT);
        if tidies { Toolbox::Tidy } else { Toolbox::Full }
    }

    pub fn answer(&self, call: &Call) -> ToolText {
        self.run(call).unwrap_or_else(|error| Err(internal::refusal(self.toolbox(), &error).text))
    }

    fn run(&self, call: &Call) -> Result<ToolText> {
        let location = self.options.store_location()?;
        if let Some(server) = Remote::at(&location)? {
            return self.run_remotely(call, &location, &server);
        }
        match self.run_locally(call, &location) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(Ok("No note has been saved yet.".to_owned()))
            }
            outcome => outcome,
        }
    }

    fn run_remotely(&self, call: &Call, location: &Location, server: &Remote) -> Result<ToolText> {
        // The token names the workspace, so a write has none to name here.
        let (context, identity) = self.caller(call, location, Access::Read)?;
        let tool = RemoteTool::new(server, &identity, self.toolbox(), &call.tool, &call.arguments)?;
        match context {
            Some(context) => tool.run_in(&context),
            None => self.with_corrections(
                call,
                |state| tool.run(state),
                |state, event| {
                    let settings = json!({"toolbox": self.toolbox()});
                    remote::put(server, &identity, &state, &event, settings)
                },
            ),
        }
    }

    fn caller(
        &self,
        call: &Call,
        location: &Location,
        access: Access,
    ) -> Result<(Option<ModelContext>, memcore::Identity)> {
        let context = self.identify(call, location).map_err(not_run)?;
        let identity = match &context {
            Some(context) => context.identity(&self.options, access)?,
            None => self.options.identity(&self.cwd, self.caller.who(), access)?,
        };
        let is_tidy = |own: Scope| own.agent() == Some(TidyBrief::AGENT);
        if internal::writes(self.toolbox(), &call.tool)
            && self.toolbox() == Toolbox::Tidy
            && !identity.scope(ScopeKind::AgentGlobal).is_ok_and(is_tidy)
        {
            return Err(denied(
                "a subagent's change could not be reverted with the rest of the tidying",
            )
            .with_hint("report it to the agent that started you, who can make it"));
        }
        Ok((context, identity))
    }

    fn run_locally(&self, call: &Call, location: &Location) -> Result<ToolText> {
        let toolbox = self.toolbox();
        let writes = internal::writes(toolbox, &call.tool);
        let access = if writes { Access::Write } else { Access::Read };
        let (context, identity) = self.caller(call, location, access)?;
        let is_cancelled = Arc::clone(&call.is_cancelled);
        let options = Store::options().create(writes).interrupt(move || is_cancelled());
        let options = self.embedder.clone().into_iter().fold(options, StoreOptions::embedder);
        let memory = options.open(location)?.memory(identity)?;
        // The context's state is locked only afterwards, so that its hooks never wait for a write.
        let result = toolbox.run(&memory, &call.tool, &call.arguments);
        let text = if result.is_error { Err } else { Ok }(result.text.clone());
        let resumed = |state| internal::conversation(&memory, state).toolbox(toolbox);
        let with_result = |state: &ConversationState| {
            let mut conversation = resumed(state.clone());
            internal::note_result(&mut conversation, &call.tool, &result);
            conversation
        };
        let Some(context) = context else {
            return self.with_corrections(
                call,
                |state| Ok((text, internal::state_of(&with_result(state)))),
                |state, event| {
                    let mut conversation = resumed(state);
                    Ok((conversation.on(event)?, internal::state_of(&conversation)))
                },
            );
        };
        if writes || !result.records.is_empty() {
            let noted = context.state().update(|state| {
                let conversation = with_result(state);
                *state = internal::state_of(&conversation);
                let showings = internal::showings(&conversation);
                // The state is kept even if the account fails.
                Ok(sessions::record(&context, &memory, showings, &result.text, false))
            });
            if let Err(error) = noted.flatten() {
                diagnostics::record(location, "MCP", &error);
            }
        }
        Ok(text)
    }

    /// A client with no hooks hears only from the tools, so each result brings the corrections to
    /// what the earlier ones gave. `run` takes a state past the tool, and `put` past an event.
    fn with_corrections(
        &self,
        call: &Call,
        run: impl FnOnce(&ConversationState) -> Result<(ToolText, ConversationState)>,
        put: impl FnOnce(ConversationState, Event) -> Result<(Reply, ConversationState)>,
    ) -> Result<ToolText> {
        let mut state = self.own_context.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut text, after) = run(&state)?;
        // The tool has taken effect, so corrections that cannot be read wait for the next one.
        let (reply, after) = put(after.clone(), Event::Prompt { text: String::new() })
            .unwrap_or((Reply::Nothing, after));
        if let Reply::Add(corrections) = reply {
            let (Ok(text) | Err(text)) = &mut text;
            *text = format!("{}\n{corrections}", text.trim_end());
        }
        // The result of a cancelled call reaches nobody.
        if !(call.is_cancelled)() {
            *state = after;
        }
        Ok(text)
    }

    /// Returns the context that a client vouches for, or `None` if the server's own flags name the
    /// caller. Under a client with subagents, flags cannot tell them from their parent.
    fn identify(&self, call: &Call, location: &Location) -> Result<Option<ModelContext>> {
        for client in clients::ALL {
            let found = client.identify_mcp_call(location, call.client_name.as_deref(), &call.meta);
            if let Some(context) = found? {
                return Ok(Some(context));
            }
        }
        match &self.caller {
            Caller::Operator(who) if who.agent.is_some() || who.session.is_some() => Ok(None),
            Caller::Operator(_) => Err(denied("this server was not told who is calling")
                .with_hint("ask your user to start it with --agent or --session")),
            Caller::Agent(_) => Err(denied("the client did not identify this call")
                .with_hint("ask your user to update it")),
        }
    }
}

fn not_run(error: Error) -> Error {
    let cause = format!("nothing was read or written, because {}", error.cause_text());
    error.hint().into_iter().fold(Error::new(error.kind(), cause), Error::with_hint)
}

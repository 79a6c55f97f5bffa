//! One tool call: who makes it, and the store, which is open only for its length.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use memcore::agent::{Event, Reply, Toolbox};
use memcore::internal::{self, ConversationState, TidyBrief};
use memcore::{
    Embedder, Error, ErrorKind, Location, Memory, Result, Scope, ScopeKind, Store, StoreOptions,
    ToolResult,
};
use serde_json::{Map, Value};

use crate::caller::Caller;
use crate::context::ModelContext;
use crate::failure::denied;
use crate::options::{Access, Options};
use crate::remote::{self, Remote};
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

    /// Returns the text for the model, as an error if the call failed.
    pub fn answer(&self, call: &Call) -> Result<String, String> {
        match self.run_remotely(call) {
            Ok(None) => {}
            Ok(Some(answer)) => return answer,
            Err(error) => return Err(internal::refusal(self.toolbox(), &error).text),
        }
        let result = match self.run(call) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok("No note has been saved yet.".to_owned());
            }
            result => result.unwrap_or_else(|error| internal::refusal(self.toolbox(), &error)),
        };
        if result.is_error { Err(result.text) } else { Ok(result.text) }
    }

    /// Returns `None` if the store is not a server.
    fn run_remotely(&self, call: &Call) -> Result<Option<Result<String, String>>> {
        let location = self.options.store_location()?;
        let Some(server) = Remote::at(&location)? else { return Ok(None) };
        // The token names the workspace, so a write has none to name here.
        let (context, identity) = self.caller(call, &location, Access::Read)?;
        let tool = (call.tool.as_str(), &call.arguments);
        let contexts = (context.as_ref(), &self.own_context);
        remote::run_tool(&server, &identity, contexts, self.toolbox(), tool).map(Some)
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

    fn run(&self, call: &Call) -> Result<ToolResult> {
        let writes = internal::writes(self.toolbox(), &call.tool);
        let access = if writes { Access::Write } else { Access::Read };
        let location = self.options.store_location()?;
        let (context, identity) = self.caller(call, &location, access)?;
        let is_cancelled = Arc::clone(&call.is_cancelled);
        let options = Store::options().create(writes).interrupt(move || is_cancelled());
        let options = self.embedder.clone().into_iter().fold(options, StoreOptions::embedder);
        let memory = options.open(&location)?.memory(identity)?;
        // The context's state is locked only afterwards, so that its hooks never wait for a write.
        let mut result = self.toolbox().run(&memory, &call.tool, &call.arguments);
        if context.is_none() {
            self.add_corrections(&memory, call, &mut result);
        }
        if let Some(context) = context.filter(|_| writes || !result.records.is_empty())
            && let Err(error) = note(&context, &memory, self.toolbox(), &call.tool, &result)
        {
            diagnostics::record(&location, "MCP", &error);
        }
        Ok(result)
    }

    /// A client with no hooks hears only from the tools, so each result brings the corrections to
    /// what the earlier ones gave.
    fn add_corrections(&self, memory: &Memory, call: &Call, result: &mut ToolResult) {
        let mut state = self.own_context.lock().unwrap_or_else(PoisonError::into_inner);
        let mut conversation =
            internal::conversation(memory, state.clone()).toolbox(self.toolbox());
        internal::note_result(&mut conversation, &call.tool, result);
        // The tool has taken effect, so corrections that cannot be read wait for the next one.
        if let Ok(Reply::Add(text)) = conversation.on(Event::Prompt { text: String::new() }) {
            result.text = format!("{}\n{text}", result.text.trim_end());
        }
        // The result of a cancelled call reaches nobody.
        if !(call.is_cancelled)() {
            *state = internal::state_of(&conversation);
        }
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

fn note(
    context: &ModelContext,
    memory: &Memory,
    toolbox: Toolbox,
    tool: &str,
    result: &ToolResult,
) -> Result<()> {
    context.state().update(|state| {
        let mut conversation = internal::conversation(memory, state.clone()).toolbox(toolbox);
        internal::note_result(&mut conversation, tool, result);
        *state = internal::state_of(&conversation);
        // The state is kept even if the account fails.
        Ok(sessions::record(
            context,
            memory,
            internal::showings(&conversation),
            &result.text,
            false,
        ))
    })?
}

fn not_run(error: Error) -> Error {
    let cause = format!("nothing was read or written, because {}", error.cause_text());
    error.hint().into_iter().fold(Error::new(error.kind(), cause), Error::with_hint)
}

//! A model's call of a memory tool, when it runs on a server.

use memcore::agent::Toolbox;
use memcore::internal::{self, ConversationState};
use memcore::{Identity, Result};
use serde_json::{Value, json};

use super::conversation::state_in;
use super::{Remote, idempotency_key};
use crate::context::ModelContext;
use crate::diagnostics;

/// A tool's text for the model, as an error if the tool failed.
pub(crate) type ToolText = Result<String, String>;

/// One call. However often it is run, it writes only once.
pub(crate) struct RemoteTool<'a> {
    remote: &'a Remote,
    identity: &'a Identity,
    request: Value,
    key: Option<String>,
}

impl<'a> RemoteTool<'a> {
    pub(crate) fn new(
        remote: &'a Remote,
        identity: &'a Identity,
        toolbox: Toolbox,
        name: &str,
        input: &Value,
    ) -> Result<Self> {
        let key = internal::writes(toolbox, name).then(idempotency_key).transpose()?;
        let request = json!({"name": name, "input": input, "toolbox": toolbox});
        Ok(Self { remote, identity, request, key })
    }

    /// Runs it in a conversation that has this state, and also returns the state after it.
    pub(crate) fn run(&self, state: &ConversationState) -> Result<(ToolText, ConversationState)> {
        let mut request = self.request.clone();
        request["state"] = state.to_string().into();
        let key = self.key.as_deref();
        let answer = self.remote.call(self.identity, "conversation/run", &request, key)?;
        let text = answer["result"]["text"].as_str().unwrap_or_default().to_owned();
        let text = if answer["result"]["is_error"] == true { Err(text) } else { Ok(text) };
        Ok((text, state_in(&answer)?))
    }

    /// Runs it in a context that has hooks, and notes its result there.
    pub(crate) fn run_in(&self, context: &ModelContext) -> Result<ToolText> {
        // The state is locked only afterwards, so that the context's hooks never wait for a write.
        let before = context.state().get().ok().flatten().unwrap_or_default();
        let (text, after) = self.run(&before)?;
        let noted = context.state().update(|state| {
            if *state == before {
                *state = after;
            } else if text.is_ok() {
                // A hook has moved the state on.
                *state = self.run(state)?.1;
            }
            Ok(())
        });
        if let Err(error) = noted {
            diagnostics::record(&self.remote.location, "MCP", &error);
        }
        Ok(text)
    }
}

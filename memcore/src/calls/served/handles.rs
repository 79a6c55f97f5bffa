//! Makes the handle that one served call runs on. The caller carries any state between calls.

use serde_json::{Value, json};

use super::{Answer, Bearer, replay};
use crate::agent::{Conversation, Event};
use crate::api::Store;
use crate::calls::arguments::Arguments;
use crate::calls::run;
use crate::calls::table::{Handle, HandleKind, Operation};
use crate::model::{Error, Result};

impl Bearer {
    /// Runs an operation that has been permitted. `store` serves this request alone.
    pub(super) fn run(
        &self,
        store: &Store,
        kind: HandleKind,
        operation: &Operation,
        mut arguments: Arguments,
    ) -> Result<Answer> {
        let memory = || store.memory(self.identity()?);
        let fresh = |value| Answer { value, is_replay: false };
        match kind {
            HandleKind::Admin => {
                let admin = store.admin();
                let outcome = run(operation, Handle::Admin(&admin), arguments);
                replay::or(store, outcome, |ids| replay::answer(operation, ids, |id| admin.get(id)))
            }
            HandleKind::Memory => {
                let memory = memory()?;
                let outcome = run(operation, Handle::Memory(&memory), arguments);
                replay::or(store, outcome, |ids| {
                    replay::answer(operation, ids, |it| memory.get(it))
                })
            }
            HandleKind::Visit => {
                let visit = memory()?.visit(arguments.take("grant")?)?;
                run(operation, Handle::Visit(&visit), arguments).map(fresh)
            }
            HandleKind::Feed => {
                let memory = memory()?;
                let state: Option<String> = arguments.take("state")?;
                let mut feed = state.map_or(Ok(memory.feed()), |it| memory.resume_feed(&it))?;
                let result = run(operation, Handle::Feed(&mut feed), arguments)?;
                Ok(fresh(json!({"result": result, "state": feed.state()})))
            }
            HandleKind::Conversation => self.converse(store, operation, arguments),
            HandleKind::Past | HandleKind::Transaction => {
                Err(Error::denied("that handle is not served by itself"))
            }
        }
    }

    fn converse(
        &self,
        store: &Store,
        operation: &Operation,
        mut arguments: Arguments,
    ) -> Result<Answer> {
        // The mark comes first, so that it holds whatever fails next.
        let is_marked_early = arguments.peek::<Event>("event").is_some_and(|it| it.is_untrusted());
        if is_marked_early {
            self.distrust_session()?;
        }
        let memory = store.memory(self.identity()?)?;
        let mut conversation = match arguments.take::<Option<String>>("state")? {
            Some(state) => Conversation::with_state(&memory, state.parse()?),
            None => memory.conversation(),
        };
        macro_rules! options {
            ($($name:ident),*) => {$(
                if let Some(value) = arguments.take(stringify!($name))? {
                    conversation = conversation.$name(value);
                }
            )*};
        }
        options!(toolbox, capture, eagerness, max_bytes);

        let tool: Option<String> = arguments.peek("name");
        let outcome = run(operation, Handle::Conversation(&mut conversation), arguments);
        let answer = replay::or(store, outcome, |ids| {
            let result = replay::tool_result(&memory, ids);
            conversation.note_result(tool.as_deref().unwrap_or_default(), &result);
            Some(json!(result))
        });
        let state = conversation.to_state();
        if state.is_untrusted() && !is_marked_early {
            self.distrust_session()?;
        }
        let Answer { value, is_replay } = answer?;
        let value: Value = json!({"result": value, "state": state.to_string()});
        Ok(Answer { value, is_replay })
    }
}

//! The table of operations, and the API as JSON. A request is `{"call": NAME, ...arguments}`, and
//! its answer is the JSON of what the Rust call returns. `docs/json.md` lists them.
//!
//! To add an operation, add one entry to its family's file. [`table`] says how one is written.

mod admin;
mod arguments;
mod changes;
mod concerns;
mod conversation;
mod describe;
mod feed;
mod recall;
mod records;
mod served;
mod sharing;
mod table;
mod tokens;
mod users;

use serde_json::Value;

pub use arguments::from_json;
pub use describe::operations;
pub use served::{Answer, Bearer};

use crate::agent::Conversation;
use crate::api::{Admin, Feed, Memory, Transaction, Visit, catch_panic};
use crate::model::{Result, Timestamp};
use arguments::Arguments;
use table::{Handle, HandleKind, Operation};

const FAMILIES: &[&[Operation]] = &[
    records::OPERATIONS,
    recall::OPERATIONS,
    concerns::OPERATIONS,
    sharing::OPERATIONS,
    feed::OPERATIONS,
    conversation::OPERATIONS,
    changes::OPERATIONS,
    admin::OPERATIONS,
    users::OPERATIONS,
    tokens::OPERATIONS,
];

fn table() -> impl Iterator<Item = &'static Operation> {
    FAMILIES.iter().copied().flatten()
}

/// A handle that takes JSON requests. [`operations`] describes them.
///
/// ```
/// use memcore::JsonCalls;
/// use serde_json::json;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let mut memory = memcore::Store::open(folder.path())?.memory(memcore::Identity::new().agent("a"))?;
/// let record = memory.call(&json!({"call": "remember", "text": "Brokers survive.", "path": "a.md"}))?;
/// assert_eq!(record["status"], "live");
/// # Ok::<(), memcore::Error>(())
/// ```
pub trait JsonCalls: sealed::Sealed {
    /// Carries out one request.
    ///
    /// # Errors
    /// Those of the call, and `InvalidInput` for an unknown call or a bad, missing or unknown
    /// argument.
    fn call(&mut self, request: &Value) -> Result<Value>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! json_calls {
    ($($handle:ident),*) => {$(
        impl sealed::Sealed for $handle {}

        impl JsonCalls for $handle {
            fn call(&mut self, request: &Value) -> Result<Value> {
                catch_panic(|| answer(Handle::$handle(self), Arguments::of(request)?))
            }
        }
    )*};
}

json_calls!(Memory, Transaction, Visit, Feed, Conversation, Admin);

fn answer(handle: Handle<'_>, arguments: Arguments) -> Result<Value> {
    run(find(handle.kind(), &arguments)?, handle, arguments)
}

fn find(kind: HandleKind, arguments: &Arguments) -> Result<&'static Operation> {
    let found = table().find(|each| each.name == arguments.call && each.handles.contains(&kind));
    found.ok_or_else(|| arguments.unknown(kind.in_words()))
}

fn run(operation: &Operation, handle: Handle<'_>, mut arguments: Arguments) -> Result<Value> {
    if let Handle::Memory(memory) = handle
        && let Some(time) = arguments.take::<Option<Timestamp>>("as_of")?
    {
        if !operation.handles.contains(&HandleKind::Past) {
            return Err(arguments.unknown(HandleKind::Past.in_words()));
        }
        return (operation.run)(Handle::Past(&memory.as_of(time)), arguments);
    }
    (operation.run)(handle, arguments)
}

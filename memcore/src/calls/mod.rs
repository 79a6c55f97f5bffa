//! The API as JSON, for bindings. A request is `{"call": NAME, ...arguments}`, and its answer is
//! the JSON of what the Rust call returns. `docs/json.md` lists them.

mod admin;
mod arguments;
mod memory;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ledger::without_secrets;
use crate::model::{Error, Result, printable};

/// A handle that takes JSON requests.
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
    ($($handle:ty => $dispatch:path),* $(,)?) => {$(
        impl sealed::Sealed for $handle {}

        impl JsonCalls for $handle {
            fn call(&mut self, request: &Value) -> Result<Value> {
                crate::api::catch_panic(|| $dispatch(self, arguments::Arguments::of(request)?))
            }
        }
    )*};
}

json_calls! {
    crate::api::Memory => memory::memory,
    crate::api::Transaction => memory::transaction,
    crate::api::Visit => memory::visit,
    crate::api::Feed => memory::feed,
    crate::api::Admin => admin::admin,
}

/// Reads a value such as a [`Draft`](crate::Draft) from JSON, as the JSON calls do.
///
/// # Errors
/// `InvalidInput`, about `subject`. Its message is short, safe to print and free of secrets.
pub fn from_json<T: DeserializeOwned>(json: Value, subject: &str) -> Result<T> {
    // serde repeats the input whole, between what is wrong and what it expected.
    const ENDS: usize = 250;
    let shortened = |message: &str| {
        let chars: Vec<char> = printable(message).chars().collect();
        match chars.len() {
            length if length > 2 * ENDS => {
                [&chars[..ENDS], &['…'], &chars[length - ENDS..]].concat().iter().collect()
            }
            _ => chars.iter().collect(),
        }
    };
    serde_json::from_value(json).map_err(|cause| {
        without_secrets(Error::invalid(format!("cannot read {subject}: {cause}")))
            .map_cause(shortened)
    })
}

fn answer(outcome: Result<impl Serialize>) -> Result<Value> {
    serde_json::to_value(outcome?)
        .map_err(|cause| Error::storage(format!("the answer cannot be written as JSON: {cause}")))
}

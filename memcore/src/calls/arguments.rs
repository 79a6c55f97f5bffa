//! A request's arguments. All are taken before the call is made, so a misspelt one changes nothing.

use std::mem::take;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::ledger::without_secrets;
use crate::model::{Error, Id, Result, printable, quoted};

pub(super) struct Arguments {
    pub(super) call: String,
    members: Map<String, Value>,
}

impl Arguments {
    pub(super) fn of(request: &Value) -> Result<Self> {
        let mut members = request.as_object().cloned().unwrap_or_default();
        match members.remove("call") {
            Some(Value::String(call)) => Ok(Self::named(&call, members)),
            _ => Err(Error::invalid("the request names no call")
                .with_hint("send an object such as {\"call\": \"list\"}")),
        }
    }

    pub(super) fn named(call: &str, mut members: Map<String, Value>) -> Self {
        members.retain(|_, value| !value.is_null());
        Self { call: call.to_owned(), members }
    }

    /// Returns an argument if it is there and well formed, and leaves it to be taken.
    pub(super) fn peek<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.members.get(name)?).ok()
    }

    pub(super) fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let call = &self.call;
        match self.members.remove(name) {
            Some(json) => from_json(json, &format!("the argument `{name}` of {}", quoted(call))),
            None => left_out().ok_or_else(|| {
                Error::invalid(format!("{} needs the argument `{name}`", quoted(call)))
                    .with_hint("add it")
            }),
        }
    }

    /// Refuses any argument that has not been taken.
    pub(super) fn finish(&mut self) -> Result<()> {
        match take(&mut self.members).keys().next() {
            Some(name) => Err(Error::invalid(format!(
                "{} has no argument {}",
                quoted(&self.call),
                quoted(name)
            ))
            .with_hint("leave it out")),
            None => Ok(()),
        }
    }

    pub(super) fn unknown(&self, handle: &str) -> Error {
        Error::invalid(format!("{handle} has no call {}", quoted(&self.call)))
            .with_hint("check its name")
    }
}

/// Returns the value of an argument that is left out, if its type allows that.
pub(super) fn left_out<T: DeserializeOwned>() -> Option<T> {
    T::deserialize(Value::Null).ok()
}

/// A value whose fields are the arguments that have not been taken. It must refuse unknown ones.
pub(super) trait Group: Sized {
    fn read(arguments: &mut Arguments) -> Result<Self>;
}

impl<T: DeserializeOwned> Group for T {
    fn read(arguments: &mut Arguments) -> Result<Self> {
        let subject = format!("the arguments of {}", quoted(&arguments.call));
        from_json(Value::Object(take(&mut arguments.members)), &subject)
    }
}

/// One id or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum OneOrMoreIds {
    One(Id),
    More(Vec<Id>),
}

impl OneOrMoreIds {
    pub(super) fn into_vec(self) -> Vec<Id> {
        match self {
            Self::One(id) => vec![id],
            Self::More(ids) => ids,
        }
    }
}

// The derived implementation would not say what is wrong with the value.
impl<'de> Deserialize<'de> for OneOrMoreIds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ids = match Value::deserialize(deserializer)? {
            list @ Value::Array(_) => serde_json::from_value(list).map(Self::More),
            one => serde_json::from_value(one).map(Self::One),
        };
        ids.map_err(serde::de::Error::custom)
    }
}

/// Reads a value such as a [`Draft`](crate::Draft) from JSON, as the JSON calls do.
///
/// # Errors
/// `InvalidInput`, about `subject`. Its message is short, safe to print and free of secrets.
pub fn from_json<T: DeserializeOwned>(json: Value, subject: &str) -> Result<T> {
    serde_json::from_value(json).map_err(|cause| unreadable(subject, &cause))
}

fn unreadable(subject: &str, cause: &serde_json::Error) -> Error {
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
    without_secrets(Error::invalid(format!("cannot read {subject}: {cause}"))).map_cause(shortened)
}

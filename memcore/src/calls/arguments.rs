//! A request's arguments. All are taken before the call is made, so a misspelt one changes nothing.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::from_json;
use crate::model::{Error, Id, Result, quoted};

pub(super) struct Arguments {
    pub(super) call: String,
    members: Map<String, Value>,
}

impl Arguments {
    pub(super) fn of(request: &Value) -> Result<Self> {
        let mut members = request.as_object().cloned().unwrap_or_default();
        members.retain(|_, value| !value.is_null());
        match members.remove("call") {
            Some(Value::String(call)) => Ok(Self { call, members }),
            _ => Err(Error::invalid("the request names no call")
                .with_hint("send an object such as {\"call\": \"list\"}")),
        }
    }

    pub(super) fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.members
            .remove(name)
            .map(|json| {
                from_json(json, &format!("the argument `{name}` of {}", quoted(&self.call)))
            })
            .transpose()
    }

    pub(super) fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| {
            Error::invalid(format!("{} needs the argument `{name}`", quoted(&self.call)))
                .with_hint("add it")
        })
    }

    /// One id or a list of them.
    pub(super) fn ids(&mut self) -> Result<Vec<Id>> {
        if self.members.get("ids").is_some_and(Value::is_array) {
            self.take("ids")
        } else {
            Ok(vec![self.take("ids")?])
        }
    }

    /// The arguments not yet taken, as the fields of one value.
    pub(super) fn rest<T: DeserializeOwned>(self) -> Result<T> {
        from_json(Value::Object(self.members), &format!("the arguments of {}", quoted(&self.call)))
    }

    /// The last argument, which may be left out.
    pub(super) fn last_optional<T: DeserializeOwned>(mut self, name: &str) -> Result<Option<T>> {
        let value = self.optional(name)?;
        self.none().map(|()| value)
    }

    /// The last argument.
    pub(super) fn last<T: DeserializeOwned>(mut self, name: &str) -> Result<T> {
        let value = self.take(name)?;
        self.none().map(|()| value)
    }

    pub(super) fn none(self) -> Result<()> {
        match self.members.keys().next() {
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

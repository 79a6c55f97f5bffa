//! Reading a model's arguments, which no schema has validated.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Toolbox;
use super::catalogue::{Kind, Spec};
use crate::agent::items;
use crate::api::Memory;
use crate::model::{Draft, Error, Result, Trigger, limits};

/// Arguments that the tool's schema names, each of the type that it names.
pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(super) fn read(spec: &Spec, toolbox: Toolbox, input: &Value) -> Result<Self> {
        let tool = spec.name;
        let given = input
            .as_object()
            .ok_or_else(|| Error::invalid(format!("the input of {tool} must be a JSON object")))?;
        let mut values = Map::new();
        // A model that must give every argument sends null for those that it has no use for.
        for (name, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            let Some(argument) = spec.arguments(toolbox).find(|known| known.name == name) else {
                let names: Vec<_> = spec.arguments(toolbox).map(|known| known.name).collect();
                return Err(Error::invalid(format!("{tool} has no argument '{name:.40}'"))
                    .with_hint(format!("it takes {}", names.join(", "))));
            };
            let means_none = matches!(value.as_str(), Some("" | "null"));
            if means_none && !argument.is_required(toolbox) {
                continue;
            }
            let value = typed(argument.kind, toolbox, value).ok_or_else(|| {
                Error::invalid(format!("{name} must be {}", describe(argument.kind)))
                    .with_hint(format!("correct `{name}` and call again"))
            })?;
            values.insert(name.clone(), value);
        }
        let missing: Vec<_> = spec
            .arguments(toolbox)
            .filter(|known| known.is_required(toolbox) && !values.contains_key(known.name))
            .map(|known| known.name)
            .collect();
        if !missing.is_empty() {
            return Err(Error::invalid(format!("{tool} needs {}", missing.join(" and "))));
        }
        Ok(Self(values))
    }

    /// Refuses a write that names a program's item.
    pub(super) fn check_no_item(&self, memory: &Memory) -> Result<()> {
        let texts = |name: &str| {
            let values = self.0.get(name).into_iter().flat_map(|value| {
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
            });
            values.filter_map(Value::as_str).take(limits::SUPERSEDED)
        };
        texts("path").try_for_each(items::check_path)?;
        let mut ids = ["id", "also", "replaces"].into_iter().flat_map(texts);
        ids.try_for_each(|id| items::check_id(memory, id))
    }

    /// Takes an argument out. Ask for an `Option` unless the schema requires it.
    pub(super) fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        serde_json::from_value(self.0.remove(name).unwrap_or_default()).map_err(|cause| {
            Error::invalid(format!("`{name}` is wrong: {cause}"))
                .with_hint("correct it and call again")
        })
    }

    /// Returns the draft that the remaining arguments spell.
    pub(super) fn into_draft(mut self) -> Result<Draft> {
        if self.0.get("text").and_then(Value::as_str).is_some_and(|text| text.trim().is_empty()) {
            return Err(Error::invalid("the text is empty").with_hint("state the fact"));
        }
        let plain: Option<Vec<Trigger>> = self.take("triggers")?;
        let intercepting: Option<Vec<Trigger>> = self.take("intercept")?;
        let mut draft: Draft = serde_json::from_value(Value::Object(self.0)).map_err(|cause| {
            Error::invalid(format!("the arguments are wrong: {cause}"))
                .with_hint("correct them and call again")
        })?;
        draft.is_from_toolbox = true;
        // A model is not shown a note's situations, so an empty list cannot mean to remove them.
        draft.situations.iter_mut().for_each(|list| list.retain(|it| !it.trim().is_empty()));
        draft.situations.take_if(|list| list.is_empty());
        if plain.is_none() && intercepting.is_none() {
            return Ok(draft);
        }
        let intercepting = intercepting.into_iter().flatten().map(Trigger::intercepting);
        Ok(draft.triggers(intercepting.chain(plain.into_iter().flatten())))
    }
}

/// Returns `value` if it is of this kind. Some models and clients send a list, a number or a flag
/// as a string of JSON, so that is understood too.
fn typed(kind: Kind, toolbox: Toolbox, value: &Value) -> Option<Value> {
    let fits = |value: &Value| match kind {
        Kind::Text | Kind::Scope => value.is_string(),
        // A trigger that is an object can intercept, which only the full toolbox allows.
        Kind::Texts => value
            .as_array()
            .is_some_and(|items| toolbox.has(Toolbox::Full) || items.iter().all(Value::is_string)),
        Kind::Count => value.is_u64(),
        Kind::Flag => value.is_boolean(),
        Kind::Evidence => value.is_array(),
    };
    if fits(value) {
        return Some(value.clone());
    }
    serde_json::from_str(value.as_str()?).ok().filter(fits)
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Text | Kind::Scope => "a JSON string",
        Kind::Texts => "a JSON array of strings",
        Kind::Count => "a whole number",
        Kind::Flag => "true or false",
        Kind::Evidence => "a JSON array of objects",
    }
}

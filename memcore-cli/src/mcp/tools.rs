//! What each tool does, and what it tells the model.

use memcore::internal::for_models::{self, Advised};
use memcore::{
    Draft, Filter, Promotion, Query, Record, Resolution, Result, ScopeKind, Status, Trigger,
    printable,
};
use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call::Call;
use super::catalogue::Tool;
use crate::failure::invalid;

/// Arguments that the tool's schema names. No schema names an identity.
pub struct Arguments(JsonObject);

impl Arguments {
    pub fn new(tool: &Tool, mut given: JsonObject) -> Result<Self> {
        // Models that must give every argument send null for those they have no use for.
        given.retain(|_, value| !value.is_null());
        let names: Vec<_> = tool.arguments.iter().map(|(name, _)| *name).collect();
        if let Some(unknown) = given.keys().find(|key| !names.contains(&key.as_str())) {
            return Err(invalid(format!(
                "{} has no argument {unknown:.40?}; it takes {}",
                tool.name,
                names.join(", ")
            )));
        }
        Ok(Self(given))
    }

    fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let parsed = self.0.remove(name).map(serde_json::from_value).transpose();
        parsed.map_err(|cause| {
            invalid(format!("`{name}` is wrong: {cause}; correct it and call again"))
        })
    }

    fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?
            .ok_or_else(|| invalid(format!("`{name}` is missing; add it and call again")))
    }

    /// The draft that the remaining arguments spell.
    fn draft(mut self) -> Result<Draft> {
        let plain: Option<Vec<Trigger>> = self.optional("triggers")?;
        let intercepting: Option<Vec<Trigger>> = self.optional("intercept")?;
        let draft: Draft = serde_json::from_value(Value::Object(self.0)).map_err(|cause| {
            invalid(format!("the arguments are wrong: {cause}; correct them and call again"))
        })?;
        if plain.is_none() && intercepting.is_none() {
            return Ok(draft);
        }
        let intercepting = intercepting.into_iter().flatten().map(Trigger::intercepting);
        Ok(draft.triggers(intercepting.chain(plain.into_iter().flatten())))
    }
}

/// What became of a write.
fn outcome(call: &Call, verb: &str, record: &Record) -> String {
    call.wrote(record);
    let (id, scope) = (record.id().short(), record.scope().kind());
    if record.status() == Status::Proposed {
        let why = if record.untrusted() {
            "it is marked untrusted"
        } else {
            "that scope is under review"
        };
        return format!(
            "Proposed as {id} for the {scope} scope, because {why}. It takes effect only when a reviewer approves it: \
             tell your user, who can run `memcore review`."
        );
    }
    let mark = if record.untrusted() {
        " It is marked untrusted, so it cannot trigger, pin or hide anything."
    } else {
        ""
    };
    format!(
        "{verb} as {id} in the {scope} scope ({}).{mark}",
        if scope.is_shared() { "shared" } else { "private" }
    )
}

fn advised_outcome(call: &Call, verb: &str, saved: &Advised) -> String {
    let text = outcome(call, verb, &saved.record);
    saved
        .advice
        .iter()
        .fold(text, |text, remark| format!("{text}\nAdvice: {}", printable(&remark.message)))
}

pub fn remember(call: &Call, arguments: Arguments) -> Result<String> {
    let saved = for_models::remember(&call.memory, arguments.draft()?)?;
    Ok(advised_outcome(call, if saved.is_repeat { "Already saved" } else { "Saved" }, &saved))
}

pub fn supersede(call: &Call, mut arguments: Arguments) -> Result<String> {
    let mut ids: Vec<String> = vec![arguments.required("id")?];
    ids.extend(arguments.optional::<Vec<String>>("also")?.unwrap_or_default());
    let saved = for_models::supersede(&call.memory, ids, arguments.draft()?)?;
    Ok(advised_outcome(call, "Saved the new version", &saved))
}

pub fn forget(call: &Call, mut arguments: Arguments) -> Result<String> {
    let record = call
        .memory
        .forget(arguments.required::<String>("id")?, arguments.optional::<ScopeKind>("scope")?)?;
    Ok(outcome(call, "Forgotten, which is recorded", &record))
}

pub fn promote(call: &Call, mut arguments: Arguments) -> Result<String> {
    let mut promotion = Promotion::to(arguments.required("to")?);
    if let Some(path) = arguments.optional::<String>("path")? {
        promotion = promotion.path(path);
    }
    if let Some(other) = arguments.optional::<String>("replaces")? {
        promotion = promotion.resolve(other, Resolution::Ours);
    }
    Ok(outcome(
        call,
        "Promoted",
        &call.memory.promote(arguments.required::<String>("id")?, promotion)?,
    ))
}

pub fn confirm(call: &Call, mut arguments: Arguments) -> Result<String> {
    let id: String = arguments.required("id")?;
    Ok(match arguments.optional::<String>("dispute")? {
        Some(reason) => {
            let record = call.memory.dispute(id, reason)?;
            format!(
                "Disputed {}. It is shown as stale until it is confirmed or superseded.",
                record.id().short()
            )
        }
        None => format!("Confirmed {}.", call.memory.confirm(id)?.id().short()),
    })
}

pub fn recall(call: &Call, mut arguments: Arguments) -> Result<String> {
    let query = Query::new(arguments.required::<String>("query")?)
        .limit(for_models::hit_count(arguments.optional("limit")?))
        .filter(Filter::new().scope(arguments.optional::<ScopeKind>("scope")?));
    let hits = call.memory.recall(query)?;
    if hits.is_empty() {
        return Ok(
            "No note matches. Matching is by words, so other words or exact names may find one."
                .to_owned(),
        );
    }
    call.shown(&hits.iter().map(|hit| hit.record.clone()).collect::<Vec<_>>());
    Ok(call.memory.render(&hits))
}

pub fn read(call: &Call, mut arguments: Arguments) -> Result<String> {
    let record = match (arguments.optional::<String>("id")?, arguments.optional::<String>("path")?)
    {
        (Some(id), None) => call.memory.get(id)?,
        (None, Some(path)) => call.memory.read(&path, arguments.optional::<ScopeKind>("scope")?)?,
        _ => return Err(invalid("read takes an `id` or a `path`; give exactly one")),
    };
    let (text, shown) =
        for_models::read(&call.memory, &record, arguments.optional("page")?.unwrap_or(1))?;
    call.shown(shown.as_slice());
    Ok(text)
}

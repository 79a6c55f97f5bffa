//! What each tool does, and what it tells the model.

use memcore::{
    Advice, Draft, Filter, Promotion, Query, Record, Resolution, Result, ScopeKind, Status, Trigger, printable,
};
use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call::Call;
use super::catalogue::{MOST_HITS, Tool, USUAL_HITS};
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
        parsed.map_err(|cause| invalid(format!("`{name}` is wrong: {cause}; correct it and call again")))
    }

    fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| invalid(format!("`{name}` is missing; add it and call again")))
    }

    /// The draft that the remaining arguments spell.
    fn draft(mut self) -> Result<Draft> {
        let plain: Option<Vec<Trigger>> = self.optional("triggers")?;
        let intercepting: Option<Vec<Trigger>> = self.optional("intercept")?;
        let draft: Draft = serde_json::from_value(Value::Object(self.0))
            .map_err(|cause| invalid(format!("the arguments are wrong: {cause}; correct them and call again")))?;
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
        let why = if record.untrusted() { "it is marked untrusted" } else { "that scope is under review" };
        return format!(
            "Proposed as {id} for the {scope} scope, because {why}. It takes effect only when a reviewer approves it: \
             tell your user, who can run `memcore review`."
        );
    }
    let mark =
        if record.untrusted() { " It is marked untrusted, so it cannot trigger, pin or hide anything." } else { "" };
    format!("{verb} as {id} in the {scope} scope ({}).{mark}", if scope.is_shared() { "shared" } else { "private" })
}

fn with_advice(text: String, advice: &[Advice]) -> String {
    advice.iter().fold(text, |text, remark| format!("{text}\nAdvice: {}", printable(&remark.message)))
}

pub fn remember(call: &Call, arguments: Arguments) -> Result<String> {
    let draft = arguments.draft()?;
    let mut advice = call.memory.advise(draft.clone())?;
    let record = call.memory.remember(draft)?;
    let is_same = |remark: &mut Advice| remark.record.as_ref().is_some_and(|other| other.id() == record.id());
    let verb = if advice.extract_if(.., is_same).count() > 0 { "Already saved" } else { "Saved" };
    Ok(with_advice(outcome(call, verb, &record), &advice))
}

pub fn supersede(call: &Call, mut arguments: Arguments) -> Result<String> {
    let mut ids: Vec<String> = vec![arguments.required("id")?];
    ids.extend(arguments.optional::<Vec<String>>("also")?.unwrap_or_default());
    let draft = arguments.draft()?;
    let mut advice = call.memory.advise(draft.clone())?;
    let record = call.memory.supersede(ids, draft)?;
    let is_replaced = |other: &Record| other.fact() == record.fact() || record.supersedes().contains(&other.id());
    advice.retain(|remark| !remark.record.as_ref().is_some_and(is_replaced));
    Ok(with_advice(outcome(call, "Saved the new version", &record), &advice))
}

pub fn forget(call: &Call, mut arguments: Arguments) -> Result<String> {
    let record = call.memory.forget(arguments.required::<String>("id")?, arguments.optional::<ScopeKind>("scope")?)?;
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
    Ok(outcome(call, "Promoted", &call.memory.promote(arguments.required::<String>("id")?, promotion)?))
}

pub fn confirm(call: &Call, mut arguments: Arguments) -> Result<String> {
    let id: String = arguments.required("id")?;
    Ok(match arguments.optional::<String>("dispute")? {
        Some(reason) => {
            let record = call.memory.dispute(id, reason)?;
            format!("Disputed {}. It is shown as stale until it is confirmed or superseded.", record.id().short())
        }
        None => format!("Confirmed {}.", call.memory.confirm(id)?.id().short()),
    })
}

pub fn recall(call: &Call, mut arguments: Arguments) -> Result<String> {
    let query = Query::new(arguments.required::<String>("query")?)
        .limit(arguments.optional("limit")?.unwrap_or(USUAL_HITS).clamp(1, MOST_HITS))
        .filter(Filter::new().scope(arguments.optional::<ScopeKind>("scope")?));
    let hits = call.memory.recall(query)?;
    if hits.is_empty() {
        return Ok("No note matches. Matching is by words, so other words or exact names may find one.".to_owned());
    }
    call.shown(&hits.iter().map(|hit| hit.record.clone()).collect::<Vec<_>>());
    Ok(call.memory.render(&hits))
}

pub fn read(call: &Call, mut arguments: Arguments) -> Result<String> {
    let record = match (arguments.optional::<String>("id")?, arguments.optional::<String>("path")?) {
        (Some(id), None) => call.memory.get(id)?,
        (None, Some(path)) => call.memory.read(&path, arguments.optional::<ScopeKind>("scope")?)?,
        _ => return Err(invalid("read takes an `id` or a `path`; give exactly one")),
    };
    let page = arguments.optional("page")?.unwrap_or(1);
    if matches!(record.status(), Status::Live | Status::Proposed) {
        return call.show(&record, page);
    }
    // An id from earlier in the conversation must not bring back what has been taken back.
    let gone = format!("Record {} is {}.", record.id().short(), record.status());
    match call.memory.get(record.fact()) {
        Ok(current) if current.status() == Status::Live => {
            Ok(format!("{gone} This is the current version:\n{}", call.show(&current, page)?))
        }
        _ => Ok(format!("{gone} Do not rely on it.")),
    }
}

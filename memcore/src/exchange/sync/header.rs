//! A record's fields as lines of frontmatter.
//!
//! A line is written for each field that the text's own frontmatter would not give, as JSON, which
//! is also YAML. The fields are found through their serialisation, so a new one travels too.

use serde_json::{Map, Value, json};

use crate::model::frontmatter::Frontmatter;
use crate::model::{
    Content, Draft, Error, FactId, Fields, Metadata, RecordPath, Result, Timestamp, Trigger, quoted,
};

/// The fields that a file gives in other ways, or not at all.
const APART: [&str; 6] = ["path", "metadata", "minor", "inherited", "encoding", "citations"];

/// Splits frontmatter into its entries, each with its key and all of its lines.
pub(super) fn entries(block: &str) -> Vec<(&str, &str)> {
    let mut starts = Vec::new();
    let mut position = 0;
    for line in block.split_inclusive('\n') {
        if position == 0 || !line.starts_with([' ', '\t', '\n', '-', ']', '}']) {
            starts.push(position);
        }
        position += line.len();
    }
    let ends = starts.iter().skip(1).copied().chain([block.len()]);
    let entries = starts.iter().zip(ends).map(|(start, end)| &block[*start..end]);
    entries.map(|entry| (entry.split_once(':').map_or("", |(key, _)| key.trim()), entry)).collect()
}

pub(super) fn value_in(entry: &str) -> &str {
    entry.split_once(':').map_or("", |(_, value)| value.trim())
}

/// Returns the fields by the names that they have in frontmatter.
fn members(fields: &Fields) -> Map<String, Value> {
    let Value::Object(mut members) = json!(fields) else { return Map::new() };
    let period = members.remove("valid").unwrap_or_default();
    members.extend(["from", "until"].map(|end| (format!("valid_{end}"), period[end].clone())));
    members
}

fn from_members(mut members: Map<String, Value>) -> serde_json::Result<Fields> {
    let [from, until] = ["valid_from", "valid_until"].map(|key| members.remove(key));
    members.insert("valid".to_owned(), json!({"from": from, "until": until}));
    serde_json::from_value(Value::Object(members))
}

/// Returns the fields that a text gives by itself.
fn given_by(text: &str, now: Timestamp) -> Result<Fields> {
    Ok(Draft::new(text).to_content(FactId([0; 16]), None, now)?.fields)
}

/// Returns the lines for a record's fields. `path` is given if the file's name does not say it.
pub(super) fn write(Content { text, fields }: &Content, path: Option<&str>) -> Result<String> {
    // A span in the text counts from another time in each store, so its expiry is spelt out.
    let given = members(&given_by(text, Timestamp::MIN)?);
    let mut own = members(fields);
    for key in given.keys() {
        own.entry(key).or_insert(Value::Null);
    }
    own.retain(|key, value| {
        let is_inherited = match key.as_str() {
            "kind" => fields.inherited.kind,
            "triggers" => fields.inherited.triggers,
            "pinned" => fields.inherited.pinned,
            _ => false,
        };
        !APART.contains(&key.as_str()) && (is_inherited || given.get(key) != Some(&*value))
    });
    if let Some(Value::Array(triggers)) = own.get_mut("triggers") {
        for (written, trigger) in triggers.iter_mut().zip(&fields.triggers) {
            if Trigger::from(trigger.pattern.as_str()) == *trigger {
                *written = trigger.pattern.as_str().into();
            }
        }
    }
    own.extend(path.map(|path| ("path".to_owned(), path.into())));
    if !fields.metadata.members().is_empty() {
        own.insert("metadata".to_owned(), Value::Object(fields.metadata.members().clone()));
    }
    own.sort_keys();
    let line = |(key, mut value): (String, Value)| {
        value.sort_all_objects();
        format!("{key}: {value}\n")
    };
    Ok(own.into_iter().map(line).collect())
}

/// Builds a note from a file's parts. A line of `header` that is no field stays in the text, ahead
/// of the text's own frontmatter.
pub(super) fn read(
    [header, frontmatter, body]: [&str; 3],
    path: &RecordPath,
    now: Timestamp,
) -> Result<Content> {
    let blank = members(&given_by("", now)?);
    let (mut stated, mut kept, mut metadata) = (Map::new(), String::new(), Metadata::default());
    for (key, entry) in entries(header) {
        match key {
            "path" => {}
            "metadata" if value_in(entry).starts_with('{') => {
                let json = serde_json::from_str(value_in(entry)).map_err(|_| unreadable(key))?;
                metadata = Metadata::new(&json)?;
            }
            _ if APART.contains(&key) => kept += entry,
            _ => match field(key, entry, &blank, now)? {
                Some(value) => drop(stated.insert(key.to_owned(), value)),
                None => kept += entry,
            },
        }
    }
    kept += frontmatter;
    let text = if kept.trim().is_empty() { body.into() } else { format!("---\n{kept}---\n{body}") };
    let mut all = members(&given_by(&text, now)?);
    all.extend(stated.clone());
    let mut fields = from_members(all).map_err(|_| unreadable("frontmatter"))?;
    (fields.path, fields.metadata) = (path.clone(), metadata);
    fields.inherited.kind = stated.contains_key("kind");
    fields.inherited.triggers = stated.contains_key("triggers");
    fields.inherited.pinned = stated.contains_key("pinned");
    fields.check()?;
    Ok(Content { text, fields })
}

/// Returns the value of an entry, or `None` if it is no field. What is not JSON is read as any
/// frontmatter is.
fn field(
    key: &str,
    entry: &str,
    blank: &Map<String, Value>,
    now: Timestamp,
) -> Result<Option<Value>> {
    let fits = |value: &Value| {
        let mut all = blank.clone();
        all.insert(key.to_owned(), value.clone());
        from_members(all).is_ok_and(|fields| value.is_null() || members(&fields).contains_key(key))
    };
    let written = value_in(entry);
    if let Some(value) = serde_json::from_str(written).ok().filter(fits) {
        return Ok(Some(value));
    }
    let alone = format!("---\n{entry}---\n");
    if let Some(error) = Frontmatter::read(&alone).unread.pop() {
        return Err(error.map_cause(|cause| cause.replacen("was ignored", "cannot be read", 1)));
    }
    match members(&given_by(&alone, now)?).remove(key) {
        // The reader found nothing in it, and it would be lost in silence.
        Some(value)
            if !written.is_empty() && (value.is_null() || value == Value::Array(vec![])) =>
        {
            Some(Value::from(written)).filter(fits).map(Some).ok_or_else(|| unreadable(key))
        }
        value => Ok(value),
    }
}

fn unreadable(key: &str) -> Error {
    Error::invalid(format!("its {} cannot be read", quoted(key)))
        .with_hint("write the value as JSON, or delete the line")
}

//! The texts that are embedded for a record.

use serde_json::Value;

use crate::index::passages;
use crate::model::{Arrange, Content, Error, ErrorKind, FactId, RecordPath, Result, item};
use crate::policy::secrets;

/// Models read only the start of a longer text.
const TEXT_BYTES: usize = 4096;
/// A longer record is found by meaning only in its start.
const MOST_TEXTS: usize = 256;
/// The member of an item's metadata that lists, as JSON pointers, the values to embed.
const POINTERS: &str = "embed";

pub(super) fn check_free_of_secrets(text: &str) -> Result<()> {
    if secrets::scan(text).is_empty() {
        return Ok(());
    }
    let cause = "the text holds what looks like a credential, so it was not sent to the embedder";
    Err(Error::new(ErrorKind::SecretDetected, cause).with_hint("leave the secret out"))
}

/// Returns the part of a query that is embedded.
pub(crate) fn of_query(text: &str) -> Result<String> {
    // A secret that is cut short may no longer look like one, so the whole text is scanned.
    check_free_of_secrets(text).map(|()| start_of(text.trim()))
}

/// Returns a text for each of a note's passages, and then one for its summary and situations. An
/// item has one for each value that it names.
///
/// # Errors
/// `SecretDetected` for a secret, even one that a policy has let the store hold.
pub(crate) fn of_record(content: &Content, fact: FactId, untrusted: bool) -> Result<Vec<String>> {
    let (fields, path) = (&content.fields, content.fields.path.as_str());
    if item::is_unindexed(path, fields.kind.as_deref()) {
        return Ok(Vec::new());
    }
    check_free_of_secrets(&content.text)?;
    let texts =
        if item::is_reserved(path) { of_item(content) } else { of_note(content, fact, untrusted) };
    let texts = texts.iter().filter(|text| !text.trim().is_empty()).take(MOST_TEXTS);
    texts
        .map(|text| of_query(text).and_then(|it| check_free_of_secrets(&it).map(|()| it)))
        .collect()
}

fn start_of(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES)].to_owned()
}

fn lines<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().map(str::trim).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n")
}

fn of_note(content: &Content, fact: FactId, untrusted: bool) -> Vec<String> {
    let fields = &content.fields;
    let file = fields.path.as_str().rsplit('/').next();
    let file = file.filter(|_| fields.path != RecordPath::derived(fact)).unwrap_or_default();
    let title = file.trim_end_matches(".md").replace(['-', '_'], " ");
    let summary = fields.summary.as_deref().unwrap_or_default();
    let passages = passages::split_body(content.body()).into_iter().take(MOST_TEXTS - 1);
    let mut texts: Vec<_> = passages.map(|passage| lines([&*title, summary, passage])).collect();
    // Whoever is shown a note does not see its situations, so an untrusted writer gains none.
    let situations = content.situations();
    let situations = situations.iter().map(String::as_str).filter(|_| !untrusted);
    texts.push(lines([summary].into_iter().chain(situations)));
    texts
}

fn of_item(content: &Content) -> Vec<String> {
    let text = &content.text;
    // An item's strings may hold literal line breaks.
    let escaped = || text.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");
    let value = serde_json::from_str::<Value>(text).or_else(|_| serde_json::from_str(&escaped()));
    let Some(pointers) = content.fields.metadata.members().get(POINTERS).and_then(Value::as_array)
    else {
        let values = value.map_or_else(|_| item::without_names(text), |it| lines(strings_in(&it)));
        return passages::split_body(&values).into_iter().map(str::to_owned).collect();
    };
    let named = |pointer: &Value| value.as_ref().ok()?.pointer(pointer.as_str()?);
    let text_of = |value: &Value| value.as_str().map_or_else(|| spaced(value), str::to_owned);
    pointers.iter().filter_map(named).take(MOST_TEXTS).map(text_of).collect()
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(members) => members.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// Returns JSON with sorted keys and a space after each separator, as LangGraph embeds a value.
fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(spaced).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.arrange_by_key(|(name, _)| *name);
            let member =
                |(name, it): (&String, _)| format!("{}: {}", Value::from(&**name), spaced(it));
            format!("{{{}}}", members.into_iter().map(member).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

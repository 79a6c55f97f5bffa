//! Parses a command from the model's JSON.

use serde_json::{Map, Value};

use crate::model::{Error, Result, quoted};

const COMMANDS: &str = "view, create, str_replace, insert, delete or rename";

pub(super) enum Command<'a> {
    View { path: &'a str, range: Option<(i64, i64)> },
    Create { path: &'a str, text: &'a str },
    Replace { path: &'a str, old: &'a str, new: &'a str },
    Insert { path: &'a str, line: i64, text: &'a str },
    Delete { path: &'a str },
    Rename { from: &'a str, to: &'a str },
}

impl<'a> Command<'a> {
    pub(super) fn parse(input: &'a Value) -> Result<Self> {
        let fields = input.as_object().ok_or_else(|| {
            Error::invalid("the input is not an object")
                .with_hint(format!("send one whose `command` is {COMMANDS}"))
        })?;
        let text = |name| {
            string(fields, name)?.ok_or_else(|| {
                Error::invalid(format!("the `{name}` parameter is missing")).with_hint("add it")
            })
        };
        Ok(match text("command")? {
            "view" => {
                Self::View { path: text("path")?, range: fields.get("view_range").and_then(range) }
            }
            "create" => Self::Create { path: text("path")?, text: text("file_text")? },
            "str_replace" => Self::Replace {
                path: text("path")?,
                old: text("old_str")?,
                new: string(fields, "new_str")?.unwrap_or_default(),
            },
            "insert" => {
                let line = fields.get("insert_line").and_then(whole_number);
                let line = line.ok_or_else(|| {
                    Error::invalid("the `insert_line` parameter is missing or not a whole number")
                        .with_hint("0 is the top of the file")
                })?;
                Self::Insert { path: text("path")?, line, text: text("insert_text")? }
            }
            "delete" => Self::Delete { path: text("path")? },
            "rename" => Self::Rename { from: text("old_path")?, to: text("new_path")? },
            other => {
                return Err(Error::invalid(format!("{} is not a command", quoted(other)))
                    .with_hint(format!("use {COMMANDS}")));
            }
        })
    }
}

fn string<'a>(fields: &'a Map<String, Value>, name: &str) -> Result<Option<&'a str>> {
    match fields.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(Error::invalid(format!("the `{name}` parameter is not a string"))
            .with_hint("send it as one")),
    }
}

fn whole_number(value: &Value) -> Option<i64> {
    match value {
        Value::Number(number) => number
            .as_i64()
            .or_else(|| number.as_f64().filter(|real| real.fract() == 0.0).map(|real| real as i64)),
        Value::String(digits) => digits.trim().parse().ok(),
        _ => None,
    }
}

/// Parses a `view_range`. Returns `None` if it is malformed, because the tool's contract ignores a
/// malformed range. Some models send the list as a string of JSON.
fn range(value: &Value) -> Option<(i64, i64)> {
    let parsed: Option<Value> = value.as_str().and_then(|json| serde_json::from_str(json).ok());
    match parsed.as_ref().unwrap_or(value).as_array()?.as_slice() {
        [first, last] => Some((whole_number(first)?, whole_number(last)?)),
        _ => None,
    }
}

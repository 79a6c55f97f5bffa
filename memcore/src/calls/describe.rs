//! The table of operations as JSON, for programs.

use std::collections::BTreeSet;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::arguments::left_out;
use super::table::{HandleKind, Operation, Trait};
use crate::model::{Error, Timestamp};

/// Describes every request that [`JsonCalls`](crate::JsonCalls) takes.
///
/// `operations` has a row for each call on each handle, with its `handle`, `name`, `description`,
/// the `authority` that it needs, whether it touches `local_files`, whether it is `served`, and
/// JSON Schemas (2020-12) of its `request` and `result`. `error` is the schema of a failure. The
/// schemas of results and failures refer to `$defs`.
///
/// ```
/// let table = memcore::operations();
/// let rows = table["operations"].as_array().unwrap();
/// let dump = rows.iter().find(|row| row["name"] == "dump").unwrap();
/// assert_eq!(dump["authority"], "operator");
/// assert_eq!(dump["request"]["required"][0], "file");
/// ```
pub fn operations() -> Value {
    let mut results = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut rows = Vec::new();
    for operation in super::table() {
        for &handle in operation.handles.iter().filter(|&&handle| handle != HandleKind::Past) {
            rows.push(row(operation, handle, &mut results));
        }
    }
    let error = results.subschema_for::<Error>();
    json!({"operations": rows, "error": error, "$defs": results.take_definitions(true)})
}

fn row(operation: &Operation, handle: HandleKind, results: &mut SchemaGenerator) -> Value {
    let mut request = RequestSchema::new();
    (operation.request)(&mut request);
    if handle == HandleKind::Memory && operation.handles.contains(&HandleKind::Past) {
        request.argument::<Option<Timestamp>>("as_of");
    }
    json!({
        "handle": handle,
        "name": operation.name,
        "description": operation.description.concat().trim(),
        "authority": operation.authority_on(handle),
        "local_files": operation.has(Trait::LocalFiles),
        "served": operation.is_served(),
        "request": {
            "type": "object",
            "properties": request.properties,
            "required": request.required,
            "additionalProperties": false,
        },
        "result": (operation.result)(results),
    })
}

/// The schema of a request's arguments. It refers to no definitions, because a type such as
/// `Trigger` is read in more forms than it is written in.
pub(super) struct RequestSchema {
    generator: SchemaGenerator,
    properties: Map<String, Value>,
    required: BTreeSet<String>,
}

impl RequestSchema {
    fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|each| each.inline_subschemas = true);
        Self {
            generator: settings.for_deserialize().into_generator(),
            properties: Map::new(),
            required: BTreeSet::new(),
        }
    }

    /// Adds an argument, in place of a group's field of the same name.
    pub(super) fn argument<T: JsonSchema + DeserializeOwned>(&mut self, name: &str) {
        self.properties.insert(name.to_owned(), self.generator.subschema_for::<T>().to_value());
        if left_out::<T>().is_none() {
            self.required.insert(name.to_owned());
        }
    }

    pub(super) fn group<T: JsonSchema>(&mut self) {
        let group = T::json_schema(&mut self.generator).to_value();
        let fields = group["properties"].as_object().into_iter().flatten();
        self.properties.extend(fields.map(|(name, schema)| (name.clone(), schema.clone())));
        let required = group["required"].as_array().into_iter().flatten();
        self.required.extend(required.filter_map(Value::as_str).map(str::to_owned));
    }
}

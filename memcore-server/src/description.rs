//! The OpenAPI description, made from the table of operations.

use serde_json::{Map, Value, json};

use crate::refusal::STATUSES;

/// The headers that say who is calling, each with its meaning.
const HEADERS: [(&str, &str); 12] = [
    ("Agent", "One of the token's agents. A token with only one needs no header."),
    ("Branch", "A branch of the workspace."),
    ("Dir", "A directory of the workspace."),
    ("Session", "A session's key, `KEY/NAME` for a subagent, or `new` to open one."),
    ("Home", "The kind of scope of a write that names none."),
    ("Sees", "Fewer kinds of scope to see, with commas between."),
    ("Writes", "Fewer kinds of scope to write, or `none`."),
    ("Untrusted", "`true` marks the write as untrusted, and the session for good."),
    ("Frontmatter", "`false` reads no fields from a text's frontmatter."),
    ("User", "The request is refused unless this is the token's user."),
    ("Workspace", "The request is refused unless this is the token's workspace."),
    ("Fleet", "The request is refused unless this is the token's fleet."),
];

pub(crate) fn describe() -> Value {
    let table = memcore::operations();
    let served = table["operations"].as_array().into_iter().flatten();
    let (steps, calls): (Vec<_>, Vec<_>) =
        served.filter(|row| row["served"] == true).partition(|row| row["handle"] == "transaction");
    let mut paths: Map<_, _> = calls.into_iter().map(call).collect();
    paths.insert("/v1/transaction".to_owned(), transaction(&steps));
    paths.extend(others());

    let parameters: Map<_, _> = (HEADERS.iter())
        .map(|(name, meaning)| (name.to_string(), header(&format!("Memcore-{name}"), meaning)))
        .collect();
    let failure = object(json!({"error": table["error"]}));
    let failures: Map<_, _> = (STATUSES.iter())
        .map(|(status, kinds)| (status.to_string(), response(kinds, &failure)))
        .collect();
    let description = json!({
        "openapi": "3.1.0",
        "info": {"title": "memcore", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": parameters,
            "responses": failures,
            "schemas": table["$defs"],
        },
    });
    with_references_moved(description)
}

fn call(row: &Value) -> (String, Value) {
    let [handle, name] = ["handle", "name"].map(|field| row[field].as_str().unwrap_or_default());
    let text = || json!({"type": "string"});
    let state = json!({"type": "string", "description": "The `state` of the last answer."});
    let request = match handle {
        "visit" => request(row, json!({"grant": text()}), Some("grant")),
        "feed" => request(row, json!({"state": state}), None),
        "conversation" => {
            let options = json!({
                "state": state,
                "toolbox": {"enum": ["basic", "full", "tidy"]},
                "capture": {"type": "boolean"},
                "eagerness": {"enum": ["triggers", "quiet", "normal", "eager"]},
                "max_bytes": {"type": "integer", "minimum": 0},
            });
            request(row, options, None)
        }
        _ => request(row, json!({}), None),
    };
    let result = match handle {
        "feed" | "conversation" => object(json!({"result": row["result"], "state": text()})),
        _ => row["result"].clone(),
    };
    let mut post = operation(&format!("{handle}_{name}"), &row["description"], &result);
    post["tags"] = json!([handle]);
    post["x-authority"] = row["authority"].clone();
    post["parameters"] = parameters(handle != "admin", row["authority"] != "read");
    post["requestBody"] = body(&request);
    (format!("/v1/{handle}/{name}"), json!({"post": post}))
}

/// Returns the schema of a call's arguments, with `more` of them.
fn request(row: &Value, more: Value, also_required: Option<&str>) -> Value {
    let mut schema = row["request"].clone();
    let required = schema["required"].as_array().into_iter().flatten().cloned();
    let required: Vec<_> = required.chain(also_required.map(Value::from)).collect();
    let all = [&schema["properties"], &more].into_iter().filter_map(Value::as_object).flatten();
    // To pass `null` is to leave an argument out, even one that the call does not have.
    let nullable = |(name, own): (&String, &Value)| {
        let has_null = own["type"].as_array().is_some_and(|all| all.contains(&json!("null")));
        match has_null || required.contains(&json!(name)) {
            true => (name.clone(), own.clone()),
            false => (name.clone(), json!({"anyOf": [own, {"type": "null"}]})),
        }
    };
    schema["properties"] = Value::Object(all.map(nullable).collect());
    schema["additionalProperties"] = json!({"type": "null"});
    schema["required"] = required.into();
    schema
}

fn transaction(rows: &[&Value]) -> Value {
    let step = |row: &&Value| {
        let more = json!({
            "call": {"const": row["name"]},
            "expect": {"description": "The answer must have these members, with these values."},
            "expect_error": {"$ref": "#/$defs/ErrorKind"},
        });
        request(row, more, Some("call"))
    };
    let steps = json!({
        "type": "array",
        "maxItems": memcore::limits::REQUEST_STEPS,
        "items": {"oneOf": rows.iter().map(step).collect::<Vec<_>>()},
    });
    let summary = "Makes several calls as one transaction, and returns the records written.";
    let records = json!({"type": "array", "items": {"$ref": "#/$defs/Record"}});
    let mut post = operation("transaction", &summary.into(), &records);
    post["parameters"] = parameters(true, true);
    post["requestBody"] = body(&object(json!({"steps": steps})));
    json!({"post": post})
}

fn others() -> [(String, Value); 3] {
    let key = object(json!({"key": {"type": "string"}}));
    let sessions = operation("open_session", &"Opens a session, and returns its key.".into(), &key);
    let token = json!({"$ref": "#/$defs/Token"});
    let token = operation("token", &"Returns the caller's own token.".into(), &token);
    let summary = "Follows the log, for an operator. Each `changes` event has a page as its data, \
                   and that page's cursor as its id.";
    let mut changes = operation("follow_changes", &summary.into(), &Value::Null);
    changes["responses"]["200"]["content"] = json!({"text/event-stream": {}});
    changes["parameters"] = json!([
        {"name": "after", "in": "query", "schema": {"type": "string"}},
        header("Last-Event-ID", "A cursor, which takes the place of `after`."),
    ]);
    [
        ("/v1/sessions".to_owned(), json!({"post": sessions})),
        ("/v1/token".to_owned(), json!({"get": token})),
        ("/v1/changes".to_owned(), json!({"get": changes})),
    ]
}

fn operation(id: &str, summary: &Value, result: &Value) -> Value {
    let failure = |(status, _): &(u16, _)| {
        (status.to_string(), json!({"$ref": format!("#/components/responses/{status}")}))
    };
    let mut responses: Map<_, _> = STATUSES.iter().map(failure).collect();
    responses.insert("200".to_owned(), response("The answer", result));
    json!({"operationId": id, "summary": summary, "responses": responses})
}

fn parameters(has_identity: bool, may_write: bool) -> Value {
    let reference = |(name, _): &(_, _)| json!({"$ref": format!("#/components/parameters/{name}")});
    let identity = HEADERS.iter().filter(|_| has_identity).map(reference);
    let once = header("Idempotency-Key", "For a day, a retry with this key repeats no write.");
    identity.chain(may_write.then_some(once)).collect()
}

fn header(name: &str, meaning: &str) -> Value {
    json!({"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}})
}

fn body(schema: &Value) -> Value {
    let is_required = schema["required"].as_array().is_some_and(|names| !names.is_empty());
    json!({"required": is_required, "content": {"application/json": {"schema": schema}}})
}

fn response(description: &str, schema: &Value) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

/// Returns the schema of an object that has all of these properties.
fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({"type": "object", "required": required, "properties": properties})
}

/// OpenAPI keeps definitions in another place than JSON Schema does.
fn with_references_moved(value: Value) -> Value {
    match value {
        Value::String(text) => text.replace("#/$defs/", "#/components/schemas/").into(),
        Value::Array(items) => items.into_iter().map(with_references_moved).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(name, it)| (name, with_references_moved(it))).collect()
        }
        other => other,
    }
}

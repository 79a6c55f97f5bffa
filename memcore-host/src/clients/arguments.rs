//! Reading the arguments of a client's tools, which clients name much alike.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The arguments that name a file.
const FILE_FIELDS: [&str; 4] = ["file_path", "filePath", "notebook_path", "path"];
/// The arguments of an editing tool that hold the new content.
const CONTENT_FIELDS: [&str; 6] =
    ["content", "new_string", "newString", "new_str", "new_source", "file_text"];
/// The arguments that may hold a patch in OpenAI's format.
const PATCH_FIELDS: [&str; 4] = ["command", "input", "patch", "patchText"];
/// The lines of such a patch that name a file.
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub fn collect_strings<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(values) => values.iter().for_each(|value| collect_strings(value, texts)),
        Value::Object(fields) => fields.values().for_each(|value| collect_strings(value, texts)),
        _ => {}
    }
}

/// Returns every string in a value, one to a line.
pub fn words(value: &Value) -> String {
    let mut texts = Vec::new();
    collect_strings(value, &mut texts);
    texts.join("\n")
}

fn patch_lines(input: &Value) -> impl Iterator<Item = &str> {
    let texts = PATCH_FIELDS.iter().map(|field| &input[field]).chain([input]);
    let patches = texts.filter_map(Value::as_str);
    patches.filter(|text| text.trim_start().starts_with("*** Begin Patch")).flat_map(str::lines)
}

/// Returns what an editing tool writes, and not what it replaces.
pub fn new_content(input: &Value) -> Vec<&str> {
    let edits = input["edits"].as_array().into_iter().flatten().chain([input]);
    let named = edits.flat_map(|edit| CONTENT_FIELDS.iter().filter_map(|it| edit[it].as_str()));
    named.chain(patch_lines(input).filter_map(|line| line.strip_prefix('+'))).collect()
}

/// Returns the files that a tool reads or changes.
pub fn files(input: &Value, cwd: &Path) -> Vec<PathBuf> {
    // The workspace's root has its links resolved, and the client's paths do not.
    let resolve = |file: PathBuf| {
        let resolved = file.ancestors().skip(1).find_map(|folder| {
            Some(dunce::canonicalize(folder).ok()?.join(file.strip_prefix(folder).ok()?))
        });
        resolved.unwrap_or(file)
    };
    let named = FILE_FIELDS.iter().filter_map(|field| input[field].as_str());
    let patched = patch_lines(input)
        .filter_map(|line| PATCH_HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)));
    (named.chain(patched))
        .filter(|name| name.len() <= memcore::limits::PATH_BYTES)
        .take(memcore::limits::FILES_IN_PLAY)
        .map(|name| resolve(cwd.join(name)))
        .collect()
}

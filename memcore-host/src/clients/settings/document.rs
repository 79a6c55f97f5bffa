//! Edits a user's JSON file, preserving all text outside the edit exactly.

use std::fmt;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde::de::IgnoredAny;
use serde_json::Value;

const BOM: &str = "\u{feff}";
/// A placeholder for the backslash of a surrogate escape. JavaScript writes lone surrogates when it
/// truncates a string, and `jsonc_parser` rejects them. U+FDD0 is a noncharacter, which Unicode
/// reserves for such internal use.
const MASK: &str = "\u{fdd0}";

/// What a client accepts in a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    JsonWithComments,
}

/// An editable JSON object. Its errors give only the cause, and the caller adds the file name.
pub struct Document {
    has_bom: bool,
    is_masked: bool,
    root: CstRootNode,
}

impl Document {
    /// Parses a JSON object. Blank text parses as an empty object.
    pub fn parse(text: &str, syntax: Syntax) -> Result<Self, String> {
        let (has_bom, text) = text.strip_prefix(BOM).map_or((false, text), |rest| (true, rest));
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        // Validate with serde first: `jsonc_parser` accepts comments and stray commas, which are
        // not JSON.
        let parse = |text: &str| CstRootNode::parse(text, &ParseOptions::default());
        if let Err(cause) = serde_json::from_str::<IgnoredAny>(text) {
            let is_near = parse(text).is_ok();
            if !is_near || syntax == Syntax::Json {
                let hint = if is_near { ", which allows no comments or stray commas" } else { "" };
                return Err(format!("it is not valid JSON{hint} ({cause})"));
            }
        }
        let plain = parse(text);
        let is_masked = plain.is_err() && !text.contains(MASK);
        let root = if is_masked { parse(&mask_surrogates(text)) } else { plain }
            .map_err(|cause| format!("its JSON cannot be edited ({cause})"))?;
        root.object_value().ok_or("it holds JSON, but not an object")?;
        Ok(Self { has_bom, is_masked, root })
    }

    fn property(&self, keys: &[impl AsRef<str>]) -> Option<CstObjectProp> {
        let (last, parents) = keys.split_last()?;
        let parent = parents.iter().try_fold(self.root.object_value()?, |object, key| {
            member(&object, key.as_ref())?.object_value()
        })?;
        member(&parent, last.as_ref())
    }

    pub fn get(&self, keys: &[impl AsRef<str>]) -> Option<Value> {
        self.property(keys)?.value()?.to_serde_value()
    }

    /// Returns the elements of the list at `keys`, if there is one.
    pub fn list(&self, keys: &[impl AsRef<str>]) -> Vec<Value> {
        self.elements(keys).iter().filter_map(CstNode::to_serde_value).collect()
    }

    pub fn elements(&self, keys: &[impl AsRef<str>]) -> Vec<CstNode> {
        self.property(keys)
            .and_then(|property| property.array_value())
            .map(|list| list.elements())
            .unwrap_or_default()
    }

    /// Returns the length of the longest prefix of `keys` that exists in the document.
    pub fn depth(&self, keys: &[String]) -> usize {
        (1..=keys.len()).take_while(|depth| self.property(&keys[..*depth]).is_some()).count()
    }

    /// Returns the property at `keys`, creating any missing parent objects. If the property itself
    /// is missing, it is created with the value `new`.
    fn get_or_create(&self, keys: &[String], new: CstInputValue) -> Result<CstObjectProp, String> {
        let (last, parents) = keys.split_last().ok_or("no setting is named")?;
        let mut object = self.root.object_value_or_set();
        for key in parents {
            let property = member(&object, key)
                .unwrap_or_else(|| append(&object, key, CstInputValue::Object(Vec::new())));
            object =
                property.object_value().ok_or_else(|| format!("its {key:?} is not an object"))?;
        }
        Ok(member(&object, last).unwrap_or_else(|| append(&object, last, new)))
    }

    pub fn set(&self, keys: &[String], value: &Value) -> Result<(), String> {
        match self.property(keys) {
            Some(property) => property.set_value(to_cst_value(value)),
            None => drop(self.get_or_create(keys, to_cst_value(value))?),
        }
        Ok(())
    }

    pub fn push(&self, keys: &[String], value: &Value) -> Result<(), String> {
        let list = self.get_or_create(keys, CstInputValue::Array(Vec::new()))?.array_value();
        let list = list.ok_or_else(|| format!("its {:?} is not a list", keys.join(".")))?;
        if has_comment(&list.children()) {
            list.ensure_multiline();
        }
        list.append(to_cst_value(value));
        Ok(())
    }

    pub fn remove(&self, keys: &[String]) {
        if let Some(property) = self.property(keys) {
            property.remove();
        }
    }

    /// Returns true if the value at `keys` is an empty object or list. With no keys, it checks the
    /// whole document.
    pub fn is_empty(&self, keys: &[String]) -> bool {
        let node = if keys.is_empty() {
            self.root.value()
        } else {
            self.property(keys).and_then(|found| found.value())
        };
        node.is_some_and(|node| {
            node.as_object().is_some_and(|object| object.properties().is_empty())
                || node.as_array().is_some_and(|list| list.elements().is_empty())
        })
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.root.to_string();
        f.write_str(if self.has_bom { BOM } else { "" })?;
        f.write_str(&if self.is_masked { text.replace(MASK, "\\") } else { text })
    }
}

/// What is added beside a comment needs a line of its own, or its removal would take the comment.
fn has_comment(children: &[CstNode]) -> bool {
    children.iter().any(CstNode::is_comment)
}

fn append(object: &CstObject, key: &str, value: CstInputValue) -> CstObjectProp {
    if has_comment(&object.children()) {
        object.ensure_multiline();
    }
    object.append(key, value)
}

fn mask_surrogates(text: &str) -> String {
    let between_backslashes =
        text.split(r"\\").map(|piece| piece.replace(r"\ud", &format!("{MASK}ud")));
    between_backslashes.collect::<Vec<_>>().join(r"\\")
}

/// Returns the last property named `key`, because the client uses the last of duplicate keys.
fn member(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(key))
}

fn to_cst_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(list) => CstInputValue::Array(list.iter().map(to_cst_value).collect()),
        Value::Object(map) => CstInputValue::Object(
            map.iter().map(|(key, value)| (key.clone(), to_cst_value(value))).collect(),
        ),
    }
}

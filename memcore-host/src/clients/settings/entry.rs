//! A single entry in a settings file, and how to add and remove it.

use jsonc_parser::cst::CstNode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::Document;
use super::launch::LaunchCommand;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// The value at the keys.
    Value,
    /// An element of the list at the keys.
    Element,
    /// A hook for every occurrence of the event at the keys.
    Hook,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    shape: Shape,
    keys: Vec<String>,
    value: Value,
}

/// An entry that was added, with what was there before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Added {
    pub entry: Entry,
    /// How many of its keys existed.
    depth: usize,
    replaced: Value,
}

impl Entry {
    pub fn new(shape: Shape, keys: &[&str], value: Value) -> Self {
        Self { shape, keys: keys.iter().map(|key| (*key).to_owned()).collect(), value }
    }

    /// Returns true if the document has this entry. Fields that the user has added to it, such as a
    /// longer timeout, are ignored.
    pub fn is_in(&self, document: &Document) -> bool {
        match self.shape {
            Shape::Value => {
                document.get(&self.keys).is_some_and(|found| match self.value.as_object() {
                    Some(wanted) => wanted.iter().all(|(key, value)| found[key] == *value),
                    None => found == self.value,
                })
            }
            Shape::Element => document.list(&self.keys).contains(&self.value),
            Shape::Hook => unconditional_hooks(&document.list(&self.keys))
                .any(|hook| self.has_same_command(hook)),
        }
    }

    fn has_same_command(&self, other: &Value) -> bool {
        LaunchCommand::of(other)
            .is_some_and(|launch| Some(launch) == LaunchCommand::of(&self.value))
    }

    pub fn add_to(&self, document: &Document) -> Result<Added, String> {
        let replaced =
            document.get(&self.keys).filter(|_| self.shape == Shape::Value).unwrap_or_default();
        let added = Added { entry: self.clone(), depth: document.depth(&self.keys), replaced };
        match self.shape {
            Shape::Value => document.set(&self.keys, &self.value),
            Shape::Element => document.push(&self.keys, &self.value),
            Shape::Hook => document.push(&self.keys, &json!({"hooks": [self.value]})),
        }?;
        Ok(added)
    }
}

/// Returns the hooks of the groups that have no matcher to restrict them.
pub fn unconditional_hooks(groups: &[Value]) -> impl Iterator<Item = &Value> {
    let open =
        groups.iter().filter(|group| matches!(group["matcher"].as_str(), None | Some("" | "*")));
    open.filter_map(|group| group["hooks"].as_array()).flatten()
}

impl Added {
    /// Stands for an entry whose adding is no longer on record.
    pub fn unrecorded(entry: &Entry) -> Self {
        Self { entry: entry.clone(), depth: 0, replaced: Value::Null }
    }

    /// Removes the entry, and any objects and lists that were created for it and are now empty. A
    /// value that the user has since changed is left alone.
    pub fn remove_from(&self, document: &Document) -> Result<(), String> {
        let Self { entry, depth, replaced } = self;
        let keys = &entry.keys;
        match entry.shape {
            Shape::Value if !entry.is_in(document) => {}
            Shape::Value if *depth == keys.len() => document.set(keys, replaced)?,
            Shape::Value => document.remove(keys),
            Shape::Element => {
                remove_where(document.elements(keys), |element| *element == entry.value)
            }
            Shape::Hook => {
                for group in document.elements(keys) {
                    let hooks = group.as_object().and_then(|group| group.array_value("hooks"));
                    let Some(hooks) = hooks.filter(|hooks| !hooks.elements().is_empty()) else {
                        continue;
                    };
                    remove_where(hooks.elements(), |hook| entry.has_same_command(hook));
                    if hooks.elements().is_empty() {
                        group.remove();
                    }
                }
            }
        }
        for made in (depth + 1..=keys.len()).rev().map(|length| &keys[..length]) {
            if document.is_empty(made) {
                document.remove(made);
            }
        }
        Ok(())
    }
}

fn remove_where(nodes: Vec<CstNode>, is_ours: impl Fn(&Value) -> bool) {
    nodes
        .into_iter()
        .filter(|node| node.to_serde_value().is_some_and(|value| is_ours(&value)))
        .for_each(CstNode::remove);
}

//! The fields that a text's frontmatter gives its record.
//!
//! Reading never fails. A field that is malformed or over a limit is left unset, and stays in the
//! text.

mod outline;
#[cfg(test)]
mod tests;

use outline::Node;

use super::{Evidence, Timestamp, Trigger, When, limits};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Frontmatter {
    pub(crate) name: Option<String>,
    pub(crate) summary: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) pinned: Option<bool>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) expires: Option<When>,
    pub(crate) recheck_after: Option<When>,
    pub(crate) at: Option<Timestamp>,
}

impl Frontmatter {
    pub(crate) fn read(text: &str) -> Self {
        let entries: Vec<_> = split(text).0.into_iter().flat_map(outline::parse).collect();
        // Claude Code moves the keys it does not know under `metadata`.
        let nested = entries.iter().filter(|(key, _)| key == "metadata").flat_map(|(_, node)| node.entries());
        let entries: Vec<_> = entries.iter().cloned().chain(nested).collect();
        let nodes = |names: &'static [&str]| {
            names.iter().flat_map(|name| entries.iter().filter(move |(key, _)| key == name)).map(|(_, node)| node)
        };
        let text =
            |names, limit: usize| nodes(names).map(Node::text).find(|text| !text.is_empty() && text.len() <= limit);
        let items = |names| nodes(names).flat_map(Node::items);

        let mut triggers = Vec::new();
        let plain = items(&["triggers", "trigger"]).map(|item| Trigger::from(item.text()));
        let globs = items(&["paths"]).map(|item| Trigger::glob(item.text()));
        let intercepts =
            items(&["intercept", "intercepts"]).map(|item| item.text()).filter(|text| flag(text).is_none());
        let all_intercept = nodes(&["intercept", "intercepts"]).any(|node| flag(&node.word()) == Some(true));
        for mut trigger in intercepts.map(|text| Trigger::from(text).intercepting()).chain(plain).chain(globs) {
            trigger.intercept |= all_intercept;
            let is_new = |trigger: &Trigger| triggers.iter().all(|known: &Trigger| known.pattern != trigger.pattern);
            if triggers.len() < limits::TRIGGERS && is_new(&trigger) && trigger.check().is_ok() {
                triggers.push(trigger);
            }
        }

        let evidence =
            items(&["evidence"]).filter_map(|item| evidence(&item)).filter(|evidence| evidence.check().is_ok());
        Self {
            name: text(&["name", "title"], limits::SUMMARY_BYTES),
            summary: text(&["description", "summary"], limits::SUMMARY_BYTES),
            kind: nodes(&["type", "kind"]).map(Node::word).find(|kind| (1..=limits::KIND_BYTES).contains(&kind.len())),
            triggers,
            pinned: nodes(&["pinned"]).find_map(|node| flag(&node.word())),
            evidence: evidence.take(limits::EVIDENCE).collect(),
            expires: nodes(&["expires"]).find_map(|node| node.word().parse().ok()),
            recheck_after: nodes(&["recheck_after"]).find_map(|node| node.word().parse().ok()),
            at: nodes(&["at", "modified"]).find_map(|node| node.word().parse().ok()),
        }
    }
}

fn flag(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn evidence(item: &Node) -> Option<Evidence> {
    let entries = item.entries();
    let field = |name: &str| entries.iter().find(|(key, _)| key == name).map(|(_, node)| node.text());
    match (field("file"), field("command")) {
        (Some(file), _) => Some(Evidence::File { file, quote: field("quote"), hash: field("hash") }),
        (None, Some(command)) => Some(Evidence::command(command, field("expect").unwrap_or_default())),
        (None, None) => None,
    }
}

/// The text after its frontmatter.
pub(crate) fn body(text: &str) -> &str {
    split(text).1
}

/// The frontmatter blocks that open the text, and what follows them.
fn split(text: &str) -> (Vec<&str>, &str) {
    let mut blocks = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}');
    while let Some((block, after)) = leading_block(rest) {
        blocks.push(block);
        rest = after;
    }
    (blocks, rest)
}

fn leading_block(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start().strip_prefix("---")?.trim_start_matches([' ', '\t']);
    if !inside.starts_with(['\n', '\r']) {
        return None;
    }
    let mut length = 0;
    for line in inside.split_inclusive(['\n', '\r']) {
        if matches!(line.trim_end(), "---" | "...") {
            let block = &inside[..length];
            // Prose between two horizontal rules is not frontmatter.
            let mut lines =
                block.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            let opens_with_key =
                lines.next().map_or(block.trim().is_empty(), |line| outline::split_key(line).is_some());
            return opens_with_key.then(|| (block, &inside[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

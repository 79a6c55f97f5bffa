//! Items: a program's own data, kept as JSON records in a reserved folder.
//!
//! A model may be shown an item, unless the item is unindexed, and can never change one.

use serde_json::{Map, Value};

use super::Record;

pub(crate) const FOLDER: &str = "_lg";
/// The first character of each item's own name, which no folder's name starts with.
pub(crate) const MARK: u8 = b'=';
const UNINDEXED: &str = "unindexed-item";

/// Returns true for the items' folder, and for any path in it.
pub(crate) fn is_reserved(path: &str) -> bool {
    path.split('/').next() == Some(FOLDER)
}

/// Returns true if a record with this path and kind is kept from every search and every model.
pub(crate) fn is_unindexed(path: &str, kind: Option<&str>) -> bool {
    kind == Some(UNINDEXED) && is_reserved(path)
}

impl Record {
    pub(crate) fn is_item(&self) -> bool {
        is_reserved(self.path())
    }

    pub(crate) fn is_unindexed(&self) -> bool {
        is_unindexed(self.path(), self.kind())
    }
}

/// Returns an item's value, if it is JSON apart from the literal line breaks and tabs in its
/// strings.
pub(super) fn value_of(text: &str) -> Option<Map<String, Value>> {
    let escaped = || text.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&escaped())).ok()
}

/// Returns an item's text without the names of its fields. A JSON parser would refuse the text,
/// whose strings hold literal line breaks.
pub(crate) fn without_names(text: &str) -> String {
    let mut values = String::with_capacity(text.len());
    let (mut is_in_string, mut is_escaped, mut last_string) = (false, false, 0);
    for character in text.chars() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' if is_in_string => is_in_string = false,
            '"' => (is_in_string, last_string) = (true, values.len()),
            ':' if !is_in_string => values.truncate(last_string),
            _ => {}
        }
        values.push(character);
    }
    values
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_go_at_every_depth_and_values_stay() {
        let text = r#"{"a\"": "b\": \\", "c": [{"é": 1}, "d: e"]}"#;
        assert_eq!(super::without_names(text), r#"{: "b\": \\", : [{: 1}, "d: e"]}"#);
    }
}

//! The fields of a record that its text does not hold, as lines above the text in the editor.

use memcore::{Draft, Evidence, Record, Result, Timestamp, Trigger, When};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::failure::invalid;

const START: &str = "# memcore: this record's fields, as JSON. Delete a line to drop its field.";
const END: &str = "# memcore: the text follows.";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Header {
    summary: Option<String>,
    pub triggers: Vec<Trigger>,
    pub situations: Vec<String>,
    pub evidence: Vec<Evidence>,
    expires: Option<When>,
    recheck_after: Option<When>,
    valid_from: Option<Timestamp>,
    valid_until: Option<Timestamp>,
}

impl Header {
    /// Returns the triggers and situations of `record`, and the fields that its plain `correction`
    /// would lose.
    pub fn of(record: &Record, correction: &Record) -> Self {
        let summary = record.summary().filter(|own| Some(*own) != correction.summary());
        let loses_evidence = record.evidence() != correction.evidence();
        Self {
            summary: summary.map(str::to_owned),
            triggers: record.triggers().to_vec(),
            situations: record.situations().to_vec(),
            evidence: if loses_evidence { record.evidence().to_vec() } else { Vec::new() },
            expires: record
                .expires()
                .filter(|own| Some(*own) != correction.expires())
                .map(When::At),
            recheck_after: record
                .recheck_after()
                .filter(|own| Some(*own) != correction.recheck_after()),
            valid_from: record.valid_from().filter(|own| Some(*own) != correction.valid_from()),
            valid_until: record.valid_until().filter(|own| Some(*own) != correction.valid_until()),
        }
    }

    /// Returns `text` with this header above it, unless the header is empty.
    pub fn above(&self, text: &str) -> String {
        let fields = serde_json::json!(self);
        let lines: String = (fields.as_object().into_iter().flatten())
            .filter(|(_, value)| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty))
            .map(|(name, value)| format!("{name}: {value}\n"))
            .collect();
        // A text that starts as a header does needs a real one above it, to be read back whole.
        if lines.is_empty() && !text.starts_with(START) {
            return text.to_owned();
        }
        format!("{START}\n{lines}{END}\n{text}")
    }

    /// Divides an edited file into its header and its text. If the header has been removed as a
    /// whole, as by a script that replaces the file, this one still holds.
    pub fn read_back<'a>(&self, file: &'a str) -> Result<(Self, &'a str)> {
        let Some(rest) = file.strip_prefix(START) else {
            return Ok((self.clone(), file));
        };
        let unreadable = |cause: String| invalid(format!("the fields cannot be read: {cause}"));
        let (lines, text) = rest
            .split_once(&format!("\n{END}"))
            .ok_or_else(|| unreadable(format!("the line {END:?} is gone")))?;
        let mut fields = Map::new();
        for line in lines.lines().filter(|line| !line.trim().is_empty()) {
            let (name, value) = line.split_once(':').unwrap_or((line, ""));
            let value = serde_json::from_str(value)
                .map_err(|cause| unreadable(format!("{name:?} is not JSON: {cause}")))?;
            fields.insert(name.trim().to_owned(), value);
        }
        let header = serde_json::from_value(Value::Object(fields))
            .map_err(|cause| unreadable(cause.to_string()))?;
        Ok((header, text.split_once('\n').map_or("", |(_, text)| text)))
    }

    /// Returns a draft of `text` with these fields. `shown` is the header before the edit.
    pub fn draft(&self, text: &str, shown: &Self) -> Draft {
        let mut draft = Draft::new(text);
        if self.summary.is_some() || shown.summary.is_some() {
            draft = draft.summary(self.summary.clone().unwrap_or_default());
        }
        // Unchanged triggers are inherited, which lets an edit of the frontmatter replace them.
        if self.triggers != shown.triggers {
            draft = draft.triggers(self.triggers.clone());
        }
        if self.situations != shown.situations {
            draft = draft.situations(&self.situations);
        }
        if !self.evidence.is_empty() || !shown.evidence.is_empty() {
            draft = draft.evidence(self.evidence.clone());
        }
        draft = self.valid_from.into_iter().fold(draft, Draft::valid_from);
        draft = self.valid_until.into_iter().fold(draft, Draft::valid_until);
        draft = self.expires.into_iter().fold(draft, Draft::expires);
        self.recheck_after.into_iter().fold(draft, Draft::recheck_after)
    }

    /// Returns true if a time that was `shown` has been deleted.
    pub fn drops_a_time(&self, shown: &Self) -> bool {
        (shown.expires.is_some() && self.expires.is_none())
            || (shown.valid_from.is_some() && self.valid_from.is_none())
            || (shown.valid_until.is_some() && self.valid_until.is_none())
            || (shown.recheck_after.is_some() && self.recheck_after.is_none())
    }
}

//! What an export's files cannot say for themselves: each record's fields and its untrusted mark.
//!
//! A file holds its record's text byte for byte, so these go in a hidden file beside the index, a
//! line of JSON for each record.

use std::collections::BTreeMap;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::walk;
use crate::model::frontmatter::{Frontmatter, SearchWords};
use crate::model::{
    Digest, Draft, Error, Evidence, Fields, Metadata, Minor, Record, Result, Situations, Timestamp,
};

pub(super) const MANIFEST: &str = ".memcore.jsonl";
const LARGEST_MANIFEST: usize = 1 << 30;

/// The entries, by path.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Manifest(pub(super) BTreeMap<String, Entry>);

/// One exported record, without its text.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(flatten)]
    fields: Fields,
    pub(super) untrusted: bool,
    pub(super) committed: Timestamp,
    text_hash: Digest,
}

impl Manifest {
    /// Reads the folder's manifest, if it has one. A damaged one is an error, because importing
    /// without it would lose fields and marks.
    pub(super) fn read(root: &Dir, shown_folder: &str) -> Result<Self> {
        if root.symlink_metadata(MANIFEST).is_err() {
            return Ok(Self::default());
        }
        let subject = format!("the file {shown_folder}{MANIFEST} cannot be read");
        let file = walk::read_text(root, MANIFEST, LARGEST_MANIFEST)
            .map_err(|error| error.about(&subject))?;
        let entries = serde_json::Deserializer::from_str(&file.text).into_iter().map(|entry| {
            let mut entry: Entry = entry.map_err(|cause| {
                Error::invalid(format!("{subject}: {cause}"))
                    .with_hint("repair it, or delete it and export again")
            })?;
            // Stored metadata is taken as it is, and a file's must pass the limits.
            let members = Value::Object(entry.fields.metadata.members().clone());
            entry.fields.metadata =
                Metadata::new(&members).map_err(|error| error.about(&subject))?;
            Ok((entry.fields.path.to_string(), entry))
        });
        entries.collect::<Result<_>>().map(Self)
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        self.0
            .values()
            .flat_map(|entry| format!("{}\n", serde_json::json!(entry)).into_bytes())
            .collect()
    }
}

impl Entry {
    pub(super) fn of(record: &Record) -> Option<Self> {
        Some(Self {
            fields: Fields {
                at: Some(record.at()),
                minor: Minor::default(),
                citations: crate::model::Citations::default(),
                situations: Situations::to_have(record.situations(), record.front()),
                ..record.version.fields()?.clone()
            },
            untrusted: record.untrusted(),
            committed: record.committed(),
            text_hash: text_hash(record.text()),
        })
    }

    /// Returns true if `text` is the one that was exported, and has not been edited since.
    pub(super) fn describes(&self, text: &str) -> bool {
        self.text_hash == text_hash(text)
    }

    /// Returns true if `record` has these fields. Those that an import works out afresh, the
    /// encoding and the hashes of cited files, do not count.
    pub(super) fn has_the_fields_of(&self, record: &Record) -> bool {
        let comparable = |mut fields: Fields| {
            for evidence in &mut fields.evidence {
                if let Evidence::File { hash, .. } = evidence {
                    *hash = None;
                }
            }
            Fields { encoding: self.fields.encoding, ..fields }
        };
        Self::of(record).is_some_and(|it| comparable(it.fields) == comparable(self.fields.clone()))
    }

    /// Gives `draft` all the fields.
    pub(super) fn restore(&self, draft: Draft) -> Draft {
        Draft { exported: Some(Box::new(self.fields.clone())), hook: None, at: None, ..draft }
    }

    /// Gives the `draft` of an edited file the fields that a correction inherits.
    pub(super) fn bequeath(&self, draft: Draft, front: &Frontmatter) -> Draft {
        let Fields { kind, triggers, situations, pinned, metadata, inherited, .. } =
            self.fields.clone();
        Draft {
            kind: kind.filter(|_| inherited.kind && front.kind.is_none()),
            triggers: (inherited.triggers && front.triggers.is_empty()).then_some(triggers),
            situations: situations
                .0
                .filter(|_| SearchWords::read(&draft.text).situations.is_none()),
            pinned: (inherited.pinned && front.pinned.is_none()).then_some(pinned),
            is_plain: self.fields.plain.0,
            metadata: Some(Value::Object(metadata.members().clone())),
            ..draft
        }
    }
}

/// Hashes a text without what git and editors change unasked: line ends and the final newline.
fn text_hash(text: &str) -> Digest {
    Digest::of(text.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n").as_bytes())
}

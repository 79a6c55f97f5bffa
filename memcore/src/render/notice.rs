//! The words of a notice. They never repeat the old text.

use serde::Serialize;

use super::{Lines, fence};
use crate::model::{Record, RecordId};

/// What has happened to a record since it was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NoticeKind {
    /// Other text has replaced it.
    Corrected,
    /// It was forgotten, withdrawn or erased.
    Forgotten,
    /// It has expired.
    Expired,
    /// It was disputed, or its fact has become divergent.
    Contested,
}

impl NoticeKind {
    /// Returns the name used in every interface, such as `corrected`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Corrected => "corrected",
            Self::Forgotten => "forgotten",
            Self::Expired => "expired",
            Self::Contested => "contested",
        }
    }
}

/// Says what happened to the record `shown`. The current records, if any, should follow it.
pub(crate) fn notice(kind: NoticeKind, shown: RecordId, old: Option<&Record>) -> Lines {
    let path = old
        .filter(|old| old.has_content() && !old.has_derived_path())
        .map_or_else(String::new, |old| format!(" {}", fence::name(old.path())));
    let explanation = match kind {
        NoticeKind::Corrected => "has been corrected. Rely on this instead:",
        NoticeKind::Forgotten => "has been forgotten. Do not rely on it.",
        NoticeKind::Expired => "has expired. Do not rely on it.",
        NoticeKind::Contested => "is now contested. Check before relying on it:",
    };
    Lines(format!("Correction: {}{path}, shown earlier, {explanation}\n", shown.short()))
}

/// Returns a notice that fits any page, because it gives only the id of the current record.
pub(crate) fn short_notice(kind: NoticeKind, shown: RecordId, current: Option<RecordId>) -> Lines {
    let pointer = current.map_or_else(String::new, |id| format!(" Read record {}.", id.short()));
    let (shown, kind) = (shown.short(), kind.as_str());
    Lines(format!("Correction: {shown}, shown earlier, is now {kind}.{pointer}\n"))
}

/// Stands for a record that is on the page already.
pub(crate) fn shown_above(id: RecordId) -> Lines {
    Lines(format!("Record {}, above.\n", id.short()))
}

/// Introduces a note that has become pinned, which should follow it.
pub(crate) fn announcement() -> Lines {
    Lines("Newly pinned, for every agent:\n".to_owned())
}

/// Returns an announcement that fits any page.
pub(crate) fn short_announcement(record: &Record) -> Lines {
    Lines(format!("Newly pinned, for every agent: read record {}.\n", record.id().short()))
}

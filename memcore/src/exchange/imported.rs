//! Exporting to the folder that a scope was imported from.

use cap_std::fs::Dir;

use super::index::{GeneratedIndex, Index};
use super::{INDEX, walk};
use crate::ledger::{View, ViewIndex};
use crate::model::{Digest, Result, limits};

/// If the scope has held all that the folder's handwritten index says, replacing it loses nothing.
/// The folder then counts as an earlier export of the files that the scope has held.
pub(super) fn as_export(
    view: &View<'_>,
    slot: ViewIndex,
    root: &Dir,
) -> Result<Option<GeneratedIndex>> {
    let Ok(file) = walk::read_text(root, INDEX, limits::TEXT_BYTES_CEILING) else {
        return Ok(None);
    };
    let index = Index::read(&file.text, |path| root.is_file(path));
    // An import leaves comments out.
    let has_comment = file.text.lines().any(|line| line.trim_start().starts_with("<!--"));
    if has_comment || (index.notes.is_empty() && index.hooks.is_empty()) {
        return Ok(None);
    }
    for note in &index.notes {
        let hash = Some(Digest::of(note.text.as_bytes()));
        let versions = view.ever_at_path(slot, &format!("MEMORY/{}.md", note.slug))?;
        if versions.iter().all(|version| version.text_hash != hash) {
            return Ok(None);
        }
    }
    for (path, line) in &index.hooks {
        let mut was_held = false;
        for version in view.ever_at_path(slot, path)? {
            let record = view.load_one((slot, version.seq))?.record;
            let hook = record.version.fields().and_then(|fields| fields.hook.as_deref());
            was_held |= [hook, record.summary()].contains(&Some(line.as_str()));
        }
        if !was_held {
            return Ok(None);
        }
    }
    let mut held = Vec::new();
    for path in walk::files(root, &mut Vec::new()) {
        if path != INDEX && !view.ever_at_path(slot, &path)?.is_empty() {
            held.push(path);
        }
    }
    Ok(Some(GeneratedIndex::standing_for(held)))
}

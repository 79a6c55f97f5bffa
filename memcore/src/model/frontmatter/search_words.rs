//! The fields that say what a text should be found by. They are read from the text when needed.

use std::borrow::Cow;

use super::{Entries, Reader, outline, split};
use crate::model::{limits, situations};

const SITUATIONS: &str = "situations";
/// The keys under which note-taking programs name and file a note.
const NAMES: &[&str] = &["tags", "tag", "aliases", "alias", "keywords", "keyword"];

pub(crate) struct SearchWords {
    /// `None` if the frontmatter has no such key.
    pub(crate) situations: Option<Vec<String>>,
    /// The title, tags, aliases and keywords, in at most as many bytes as a summary may have.
    pub(crate) names: Vec<String>,
}

impl SearchWords {
    pub(crate) fn read(text: &str) -> Self {
        let entries = Entries::of(text);
        let titles = entries.nodes(&["title"]).map(outline::Node::text);
        let mut names: Vec<_> =
            titles.chain(entries.nodes(NAMES).flat_map(outline::Node::phrases)).collect();
        let mut room = limits::SUMMARY_BYTES;
        names.retain(|name| room.checked_sub(name.len()).map(|left| room = left).is_some());
        Self { situations: read_situations(&entries, &mut Reader::default()), names }
    }
}

pub(super) fn read_situations(entries: &Entries, reader: &mut Reader) -> Option<Vec<String>> {
    entries.nodes(&[SITUATIONS]).next()?;
    let phrases = entries.nodes(&[SITUATIONS]).flat_map(outline::Node::phrases);
    let checked = phrases.map(|phrase| situations::check(&phrase).map(|()| phrase));
    Some(reader.all(SITUATIONS, checked, limits::SITUATIONS))
}

/// Returns the text without its frontmatter's situations, or a block that held nothing else.
pub(crate) fn without_situations(text: &str) -> Cow<'_, str> {
    if Entries::of(text).nodes(&[SITUATIONS]).next().is_none() {
        return text.into();
    }
    let (blocks, body) = split(text);
    let kept = blocks.into_iter().map(|block| outline::without_key(block, SITUATIONS));
    let fenced = kept.filter(|block| !block.trim().is_empty());
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    (fenced.map(|block| format!("---{block}---{newline}")).collect::<String>() + body).into()
}

//! One file of a synced folder: a note or a tombstone.
//!
//! A note's frontmatter has its fields, then its stamp, and then the frontmatter of its own text.
//! The stamp's seal tells a file that a sync wrote from one that has been edited or renamed since.
//! Its check tells an edit of the stamp itself, which would otherwise pass for another version.

use std::fmt::Write;

use super::{header, names};
use crate::exchange::encoding;
use crate::ledger::{Lineage, Nature};
use crate::model::{Content, Digest, Error, RecordPath, Result, SyncId, Timestamp};

const KEY: &str = "memcore";
const NO_VERSION: SyncId = SyncId([0; 8]);

pub(super) struct File {
    pub(super) name: String,
    /// The hash of its bytes, to notice a change before it is replaced.
    pub(super) hash: Digest,
    /// The version that it was written as. A new, handwritten note has none.
    pub(super) stamp: Option<Lineage>,
    /// `None` for a tombstone.
    pub(super) note: Option<Note>,
}

pub(super) struct Note {
    pub(super) path: RecordPath,
    pub(super) is_edited: bool,
    pub(super) is_renamed: bool,
    /// The lines of its fields, its text's frontmatter, and the rest of its text.
    parts: [String; 3],
    pub(super) digest: Digest,
}

impl File {
    pub(super) fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let (mut text, _) = encoding::decode(bytes)?;
        // Git or an editor has changed every line's end.
        if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
            text = text.replace("\r\n", "\n");
        }
        let parsed = if names::is_tombstone(name) { tombstone(&text) } else { note(name, &text) };
        // A note may be about conflict markers, and then it has a seal that holds.
        if !parsed.as_ref().is_ok_and(|(_, note)| note.as_ref().is_none_or(|it| !it.is_edited))
            && text.lines().any(|line| line.starts_with("<<<<<<<") || is_last_marker(line))
        {
            return Err(Error::conflict("it has git's conflict markers")
                .with_hint("keep one side of each, with its `memcore:` line"));
        }
        let (stamp, note) = parsed?;
        Ok(Self { name: name.to_owned(), hash: Digest::of(bytes), stamp, note })
    }

    /// Returns its stamp, if the file is still as a sync wrote it.
    pub(super) fn sealed(&self) -> Option<&Lineage> {
        let is_changed = self.note.as_ref().is_some_and(|it| it.is_edited || it.is_renamed);
        self.stamp.as_ref().filter(|_| !is_changed)
    }

    pub(super) fn is_sealed_as(&self, version: SyncId) -> bool {
        self.sealed().is_some_and(|stamp| stamp.version == version)
    }

    /// Returns the versions that it may be by itself: its seal's, or else an edit's or a new note's.
    pub(super) fn versions(&self) -> impl Iterator<Item = SyncId> {
        let sealed = self.sealed().map(|stamp| stamp.version);
        let bases = [self.stamp.as_ref().map(|stamp| stamp.version), None];
        let edited = self.note.as_ref().filter(|_| sealed.is_none());
        sealed
            .into_iter()
            .chain(edited.into_iter().flat_map(move |it| bases.map(|base| it.version_after(base))))
    }
}

fn is_last_marker(line: &str) -> bool {
    line.starts_with(">>>>>>>") && line.trim_start_matches('>').starts_with(' ')
}

impl Note {
    /// Returns the version that this is as an edit of `base`, or as a new note. Every store that
    /// takes the file in must come to the same id, so it is a hash.
    pub(super) fn version_after(&self, base: Option<SyncId>) -> SyncId {
        version_of_edit(base, &self.digest, self.path.as_str())
    }

    pub(super) fn content(&self, now: Timestamp) -> Result<Content> {
        header::read(self.parts.each_ref().map(String::as_str), &self.path, now)
    }
}

fn version_of_edit(base: Option<SyncId>, digest: &Digest, path: &str) -> SyncId {
    let parts = [&base.unwrap_or(NO_VERSION).0, &digest.0[..], path.as_bytes()];
    SyncId(Digest::in_domain("memcore sync edit 1", &parts).prefix())
}

/// Returns the digest and the version of a file that has this text and no stamp.
pub(super) fn as_plain(text: &str, path: &str) -> (Digest, SyncId) {
    let digest = digest(["", "", text]);
    (digest, version_of_edit(None, &digest, path))
}

/// Hashes a note without what git and editors change unasked: line ends and the final newline.
fn digest([header, frontmatter, body]: [&str; 3]) -> Digest {
    let whole = [header, frontmatter, body.trim_end()].join("\0");
    Digest::of(whole.replace('\r', "").as_bytes())
}

/// The first half covers the path, and the second the content.
fn seal(version: SyncId, path: &str, digest: &Digest) -> SyncId {
    let of = |part: &[u8]| Digest::in_domain("memcore sync seal 1", &[&version.0, part]).0;
    let halves = [of(path.as_bytes()), of(&digest.0)];
    SyncId(std::array::from_fn(|place| halves[place / 4][place % 4]))
}

/// Returns the last word of a stamp, which covers the words before `check`.
fn check(words: &[&str]) -> String {
    format!("{:.8}", Digest::in_domain("memcore sync check 1", &[words.join(" ").as_bytes()]))
}

struct Stamp {
    lineage: Lineage,
    seal: Option<SyncId>,
    /// Whether the file's final newline is part of the text.
    has_newline: bool,
}

impl Stamp {
    fn parse(entry: &str) -> Result<Self> {
        let words = header::value_in(entry).trim_matches(['"', '\'']).split_whitespace();
        let words: Vec<_> = words.collect();
        let mut words = match &words[..] {
            [words @ .., "check", found] if check(words) == *found => words.iter().copied(),
            _ => return Err(damaged()),
        };
        let id = |word: Option<&str>| word?.parse::<SyncId>().ok();
        let version = words.next().filter(|word| *word == "version").and_then(|_| id(words.next()));
        let (mut seal, mut has_newline, mut nature) = (None, false, Nature::Note);
        while let Some(word) = words.next().filter(|word| *word != "after") {
            match word {
                "seal" => seal = Some(id(words.next()).ok_or_else(damaged)?),
                "newline" => has_newline = true,
                "minor" => nature = Nature::Minor,
                "forgotten" => nature = Nature::Forgotten,
                "retired" => nature = Nature::Retired,
                "erased" => nature = Nature::Erased,
                _ => return Err(damaged()),
            }
        }
        let ancestors: Option<Vec<_>> = words.map(|word| id(Some(word))).collect();
        let (version, ancestors) = version.zip(ancestors).ok_or_else(damaged)?;
        Ok(Self { lineage: Lineage::new(version, ancestors, nature), seal, has_newline })
    }

    fn line(&self) -> String {
        let Lineage { version, ancestors, nature } = &self.lineage;
        let mut line = format!("version {version}");
        line.extend(self.seal.map(|seal| format!(" seal {seal}")));
        line += match nature {
            Nature::Note => "",
            Nature::Minor => " minor",
            Nature::Forgotten => " forgotten",
            Nature::Retired => " retired",
            Nature::Erased => " erased",
        };
        line += if self.has_newline { " newline" } else { "" };
        line += if ancestors.is_empty() { "" } else { " after" };
        ancestors.iter().for_each(|id| _ = write!(line, " {id}"));
        format!("{KEY}: {line} check {}\n", check(&[&line]))
    }
}

fn damaged() -> Error {
    Error::invalid("its `memcore:` line is damaged or out of place, or a newer memcore wrote it")
        .with_hint("restore that line, or upgrade memcore")
}

fn tombstone(text: &str) -> Result<(Option<Lineage>, Option<Note>)> {
    let lineage = Stamp::parse(text)?.lineage;
    if lineage.is_a_note() { Err(damaged()) } else { Ok((Some(lineage), None)) }
}

/// Splits a text into its first block of frontmatter and the rest.
fn split(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix("---")?.trim_start_matches([' ', '\t']).strip_prefix('\n')?;
    let mut length = 0;
    for line in inside.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return Some((&inside[..length], &inside[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

fn note(name: &str, text: &str) -> Result<(Option<Lineage>, Option<Note>)> {
    let (block, body) = split(text.trim_start()).unwrap_or_default();
    let entries = header::entries(block);
    let Some(position) = entries.iter().position(|(key, _)| *key == KEY) else {
        return handwritten(name, text).map(|note| (None, Some(note)));
    };
    let stamp = Stamp::parse(entries[position].1)?;
    let found = stamp.seal.filter(|_| stamp.lineage.is_a_note()).ok_or_else(damaged)?;
    // A merge that kept the lines of both sides has two.
    if entries[position + 1..].iter().any(|(key, _)| *key == KEY) {
        return Err(Error::conflict("it has two `memcore:` lines").with_hint("keep one"));
    }
    let joined = |entries: &[(&str, &str)]| entries.iter().map(|it| it.1).collect::<String>();
    let body = body.strip_suffix('\n').filter(|_| !stamp.has_newline).unwrap_or(body);
    let parts = [joined(&entries[..position]), joined(&entries[position + 1..]), body.to_owned()];
    let stated = entries[..position].iter().find(|(key, _)| *key == "path").map(|(_, entry)| {
        let value = header::value_in(entry);
        serde_json::from_str::<String>(value).unwrap_or_else(|_| value.to_owned())
    });
    let path = RecordPath::parse(&names::claimed(stated.as_deref().unwrap_or(name)))?;
    let digest = digest(parts.each_ref().map(String::as_str));
    let expected = seal(stamp.lineage.version, path.as_str(), &digest);
    let (is_renamed, is_edited) =
        (found.0[..4] != expected.0[..4], found.0[4..] != expected.0[4..]);
    Ok((Some(stamp.lineage), Some(Note { path, is_edited, is_renamed, parts, digest })))
}

fn handwritten(name: &str, text: &str) -> Result<Note> {
    if text.trim().is_empty() {
        return Err(Error::invalid("it is empty").with_hint("write the note, or delete the file"));
    } else if text.lines().any(|line| line.starts_with("memcore: version ")) {
        return Err(damaged());
    }
    Ok(Note {
        path: RecordPath::parse(&names::claimed(name))?,
        is_edited: true,
        is_renamed: false,
        parts: [String::new(), String::new(), text.to_owned()],
        digest: digest(["", "", text]),
    })
}

/// Returns the file of a version. Every store that holds the version writes the same bytes.
pub(super) fn render(lineage: &Lineage, content: Option<&Content>) -> Result<String> {
    let mut stamp = Stamp { lineage: lineage.clone(), seal: None, has_newline: false };
    let Some(content) = content else { return Ok(stamp.line()) };
    let text = content.text.as_str();
    if text.contains('\0') {
        return Err(Error::invalid(
            "its text has a NUL character, so git would take it for binary",
        )
        .with_hint("correct the note"));
    }
    let path = names::claimed(content.fields.path.as_str());
    let fields = header::write(content, Some(&*path).filter(|it| names::file_for(it) != *it))?;
    let keys = header::entries(&fields);
    // Viewers show only the first block, so the text's own joins it if it can be told apart again.
    let can_join = |(block, body): &(&str, &str)| {
        let is_taken = |key: &str| key == KEY || keys.iter().any(|(own, _)| *own == key);
        block.starts_with(char::is_alphabetic)
            && format!("---\n{block}---\n{body}") == text
            && !header::entries(block).iter().any(|(key, _)| is_taken(key))
    };
    let (frontmatter, body) = split(text).filter(can_join).unwrap_or(("", text));
    stamp.seal = Some(seal(lineage.version, &path, &digest([&fields, frontmatter, body])));
    stamp.has_newline = text.ends_with('\n');
    let end = if stamp.has_newline { "" } else { "\n" };
    Ok(format!("---\n{fields}{}{frontmatter}---\n{body}{end}", stamp.line()))
}

//! What one model context has been shown. The caller keeps it, so reading never writes to the
//! store.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::attention::Freshness;
use crate::ledger::{Actor, Address, LoadedRecord, Seq, View, ViewIndex};
use crate::model::codec::{Codec, codec_struct};
use crate::model::{Author, Digest, Error, ErrorKind, RecordId, Result, Timestamp, limits};

const VERSION: &str = "1";
/// Far more than the longest state, so that a wrong argument is refused before it is decoded.
const STATE_BYTES: usize = 64 * limits::FEED_RECORDS;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shown {
    /// Oldest first.
    pub(super) entries: Vec<Entry>,
    /// The view's fingerprint when the entries were last found to be current, and the earliest time
    /// at which one expires. While neither has changed or passed, no notice can be pending.
    pub(super) checked: Option<([u8; 8], Timestamp)>,
    /// How far the context has heard of pinned notes in each shared scope, once it has begun.
    pub(super) heard: Option<Vec<Position>>,
    /// Whether a cue has brought a note by its words.
    pub(super) is_on_topic: bool,
    /// Marks of the retracted claims that the context has been told of, oldest first.
    pub(super) told: Vec<[u8; 6]>,
    /// The view's latest corrections when the context's own notes were last examined.
    pub(super) swept: Option<Vec<Position>>,
}

impl Codec for Shown {
    fn encode(&self, out: &mut Vec<u8>) {
        self.entries.encode(out);
        self.checked.encode(out);
        self.heard.encode(out);
        self.is_on_topic.encode(out);
        self.told.encode(out);
        self.swept.encode(out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let (entries, checked) = Codec::decode(input)?;
        // The first release's states end here.
        let (heard, is_on_topic) =
            if input.is_empty() { (None, false) } else { Codec::decode(input)? };
        let (told, swept) =
            if input.is_empty() { Default::default() } else { Codec::decode(input)? };
        Ok(Self { entries, checked, heard, is_on_topic, told, swept })
    }
}

/// A position in the log of the scope whose partition starts so.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Position {
    pub(super) scope: [u8; 4],
    pub(super) seq: Seq,
}

codec_struct!(Position { scope, seq });

impl Position {
    pub(super) fn new(view: &View<'_>, (slot, seq): Address) -> Self {
        Self { scope: std::array::from_fn(|at| view.places[slot].partition.0[at]), seq }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    /// A prefix of the partition of the record's scope.
    scope: [u8; 4],
    seq: Seq,
    /// A prefix of the record's id.
    pub(super) id: [u8; 6],
    pub(super) marks: u8,
}

codec_struct!(Entry { scope, seq, id, marks });

/// Marks a record whose text was shown, not only its line in a briefing.
pub(super) const READ: u8 = 1;
/// Marks a record that was shown as divergent or disputed.
pub(super) const WARNED: u8 = 2;
/// Marks a record that has paused an action.
pub(super) const INTERCEPTED: u8 = 4;
/// Marks a record that was mentioned.
pub(super) const MENTIONED: u8 = 8;
/// Marks a record that was pinned when it was shown, so that it need not be announced.
pub(super) const KNOWN_PINNED: u8 = 16;

/// Returns the marks for what the context learns of a record by being shown it.
pub(super) fn standing_marks(found: &LoadedRecord, freshness: &Freshness) -> u8 {
    let is_contested = found.record.divergent() || freshness.is_disputed;
    pin_mark(found) | if is_contested { WARNED } else { 0 }
}

fn pin_mark(found: &LoadedRecord) -> u8 {
    if found.record.pinned() { KNOWN_PINNED } else { 0 }
}

impl Entry {
    /// Returns the record's address, or `None` if its scope is not in this view, as after a change
    /// of branch.
    pub(super) fn address(&self, view: &View<'_>) -> Option<Address> {
        Some((
            ViewIndex::find(view.places, |place| place.partition.0.starts_with(&self.scope))?,
            self.seq,
        ))
    }

    pub(super) fn is(&self, id: RecordId) -> bool {
        id.0.starts_with(&self.id)
    }
}

impl Shown {
    pub(super) fn marks(&self, id: RecordId) -> Option<u8> {
        self.entries.iter().find(|entry| entry.is(id)).map(|entry| entry.marks)
    }

    pub(super) fn add(&mut self, view: &View<'_>, found: &LoadedRecord, marks: u8) {
        let id = found.record.id();
        let Position { scope, seq } = Position::new(view, (found.slot, found.seq));
        let marks = marks | self.marks(id).unwrap_or(0);
        self.entries.retain(|entry| !entry.is(id));
        self.entries.push(Entry { scope, seq, id: std::array::from_fn(|at| id.0[at]), marks });
        if self.entries.len() > limits::FEED_RECORDS {
            self.entries.remove(0);
        }
        if let (Some((_, until)), Some(expires)) = (&mut self.checked, found.record.expires()) {
            *until = expires.min(*until);
        }
    }

    /// Marks a record that the context has read other than through the feed.
    pub(crate) fn mark_read(&mut self, view: &View<'_>, found: &LoadedRecord) {
        if found.record.has_content() {
            self.add(view, found, READ | pin_mark(found));
            // The record may have been corrected since it was read, so check the entries again.
            self.checked = None;
        }
    }

    /// Clears `checked` unless it was taken from the same state as `view`. The records just added
    /// are known to be current only in `view`, which may be later.
    pub(super) fn keep_checked_only_for(&mut self, view: &View<'_>) {
        self.checked = self.checked.filter(|(checked_at, _)| *checked_at == view_fingerprint(view));
    }

    pub(crate) fn to_state(&self, actor: &Actor) -> String {
        let bytes = self.to_bytes();
        format!(
            "{VERSION}.{}",
            URL_SAFE_NO_PAD.encode([&checksum(actor, &bytes)[..], &bytes].concat())
        )
    }

    pub(crate) fn from_state(state: &str, actor: &Actor) -> Result<Self> {
        limits::check("the feed's state", state.len(), STATE_BYTES, "bytes")?;
        let invalid = || {
            Error::invalid("the feed's state is damaged, or is another identity's")
                .with_hint("start a new feed")
        };
        let (version, encoded) = state
            .trim()
            .split_once('.')
            .filter(|(version, _)| version.parse::<u32>().is_ok())
            .ok_or_else(invalid)?;
        if version != VERSION {
            return Err(Error::new(
                ErrorKind::UnsupportedFormat,
                format!("the feed's state has version {version}, which this memcore does not read"),
            )
            .with_hint("start a new feed"));
        }
        let decoded = URL_SAFE_NO_PAD.decode(encoded).map_err(|_| invalid())?;
        let (_, bytes) = decoded
            .split_first_chunk()
            .filter(|(given, bytes)| **given == checksum(actor, bytes))
            .ok_or_else(invalid)?;
        Self::from_bytes(bytes).map_err(|_| invalid())
    }
}

/// Returns a checksum that binds a state to the caller's identity. The branch and directory are
/// left out, because one context may move between them.
fn checksum(actor: &Actor, bytes: &[u8]) -> [u8; 8] {
    let identity = &actor.caller.identity;
    let author = &actor.caller.author;
    let names = vec![
        Some(if author.operator { Author::OPERATOR.to_owned() } else { author.user.clone() }),
        identity.workspace.clone(),
        identity.agent.clone(),
        identity.session.clone(),
    ];
    Digest::in_domain("memcore feed 1", &[&names.to_bytes(), bytes]).prefix()
}

/// Returns a fingerprint that changes whenever the view's contents do, except when a record
/// expires.
pub(super) fn view_fingerprint(view: &View<'_>) -> [u8; 8] {
    let scopes =
        ViewIndex::each(view.places).map(|(slot, place)| (place.partition, view.changed(slot)));
    Digest::of(&scopes.collect::<Vec<_>>().to_bytes()).prefix()
}

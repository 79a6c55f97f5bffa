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
}

codec_struct!(Shown { entries, checked });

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

pub(super) fn warning_mark(found: &LoadedRecord, freshness: &Freshness) -> u8 {
    if found.record.divergent() || freshness.is_disputed { WARNED } else { 0 }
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
        let partition = view.places[found.slot].partition;
        let marks = marks | self.marks(id).unwrap_or(0);
        self.entries.retain(|entry| !entry.is(id));
        self.entries.push(Entry {
            scope: std::array::from_fn(|at| partition.0[at]),
            seq: found.seq,
            id: std::array::from_fn(|at| id.0[at]),
            marks,
        });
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
            self.add(view, found, READ);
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

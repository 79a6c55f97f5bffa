//! Decides which of a fact's heads a view shows: usually one, or several if the fact is divergent.

use crate::ledger::rows::tables::{self, Head, HeadState};
use crate::ledger::{Seq, View, ViewIndex};
use crate::model::{Digest, RecordId, Result};

/// A fact's head in one scope of a view.
#[derive(Clone, Debug)]
pub(crate) struct ScopedHead {
    pub(crate) slot: ViewIndex,
    pub(crate) head: Head,
}

/// One fact's heads in all the scopes of a view.
#[derive(Clone, Debug, Default)]
pub(crate) struct FactHeads {
    /// Every head in the view's order, including withdrawn ones.
    pub(crate) all: Vec<ScopedHead>,
    /// The slots of the heads that no overlay hides.
    shown: Vec<ViewIndex>,
    /// The live heads of the other facts that a sync made of this one's competing versions.
    pub(super) sides: Vec<ScopedHead>,
}

impl FactHeads {
    pub(crate) fn resolve(view: &View<'_>, all: Vec<ScopedHead>) -> Result<Self> {
        let mut shown: Vec<&ScopedHead> = Vec::new();
        for scoped in all.iter().filter(|scoped| scoped.head.is_present()) {
            let mut is_hidden = false;
            let mut unhidden = Vec::new();
            for &earlier in &shown {
                is_hidden |= hides(view, earlier, scoped)?;
                // A record that resolved a divergence can cover one in a scope earlier in the view.
                if scoped.head.untrusted || !covers(view, scoped, earlier)? {
                    unhidden.push(earlier);
                }
            }
            if !is_hidden {
                shown = unhidden;
                shown.push(scoped);
            }
        }
        let shown = shown.iter().map(|scoped| scoped.slot).collect();
        Ok(Self { all, shown, sides: Vec::new() })
    }

    /// Returns the head in this slot, unless it was withdrawn.
    pub(crate) fn at(&self, slot: ViewIndex) -> Option<&ScopedHead> {
        self.all.iter().find(|scoped| scoped.slot == slot && scoped.head.is_present())
    }

    pub(crate) fn shown(&self) -> impl Iterator<Item = &ScopedHead> {
        self.all.iter().filter(|scoped| self.shows(scoped.slot))
    }

    pub(crate) fn shows(&self, slot: ViewIndex) -> bool {
        self.shown.contains(&slot)
    }

    /// Returns the ids of the other shown heads, from which the one in `slot` diverges.
    pub(crate) fn rivals(&self, view: &View<'_>, slot: ViewIndex) -> Vec<RecordId> {
        if !self.shows(slot) || !self.shown().any(|scoped| view.is_live(scoped)) {
            return Vec::new();
        }
        let sides = self.sides.iter().filter(|side| side.slot == slot);
        let others = self.shown().filter(|scoped| scoped.slot != slot).chain(sides);
        others.map(|scoped| scoped.head.id).collect()
    }
}

fn hides(view: &View<'_>, upper: &ScopedHead, lower: &ScopedHead) -> Result<bool> {
    if upper.head.untrusted {
        return Ok(false);
    }
    let above = &view.places[upper.slot];
    let below = &view.places[lower.slot];
    // If two overlays were written independently, the one in the narrower scope wins.
    let is_narrowest = !upper.head.bases.is_empty()
        && !lower.head.bases.is_empty()
        && above.scope.is_below(&below.scope)
        && upper.head.bases.iter().all(|base| base.partition != below.partition);
    Ok(is_narrowest || covers(view, upper, lower)? || agree(view, upper, lower)?)
}

/// Returns true if `overlay` was written against the text that `base` has now.
pub(in crate::ledger) fn covers(
    view: &View<'_>,
    overlay: &ScopedHead,
    base: &ScopedHead,
) -> Result<bool> {
    let bases = &overlay.head.bases;
    if bases.is_empty() || bases.iter().any(|known| known.id == base.head.id) {
        return Ok(!bases.is_empty());
    }
    let text = stated_text(view, base)?;
    // The same text still counts as the base after a rename or a promotion. It does not count if
    // `base` is another overlay that only repeats that text.
    for known in bases
        .iter()
        .filter(|known| base.head.bases.iter().all(|own| own.partition != known.partition))
    {
        if let Some(slot) = ViewIndex::find(view.places, |place| place.partition == known.partition)
            && text.is_some()
            && text_of(view, slot, known.seq, Some(known.id))? == text
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns true if both heads are live with the same text, or neither is live.
pub(in crate::ledger) fn agree(
    view: &View<'_>,
    one: &ScopedHead,
    other: &ScopedHead,
) -> Result<bool> {
    Ok(match (view.is_live(one), view.is_live(other)) {
        (true, true) => stated_text(view, one)? == stated_text(view, other)?,
        (one, other) => one == other,
    })
}

fn stated_text(view: &View<'_>, scoped: &ScopedHead) -> Result<Option<Digest>> {
    if scoped.head.state == HeadState::Stated {
        text_of(view, scoped.slot, scoped.head.seq, None)
    } else {
        Ok(None)
    }
}

/// Returns a record's text hash, or `None` if it has no text. Also returns `None` if the scope has
/// since been dropped, so that `seq` holds no record or a different one.
fn text_of(
    view: &View<'_>,
    slot: ViewIndex,
    seq: Seq,
    id: Option<RecordId>,
) -> Result<Option<Digest>> {
    let row: Option<tables::RecordRow> =
        view.rows().load(view.places[slot].partition.record_key(seq))?;
    Ok(row
        .filter(|row| id.is_none_or(|id| id == row.id))
        .and_then(|row| row.body)
        .map(|body| body.text_hash))
}

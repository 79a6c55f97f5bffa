//! What a draft adds to the live record that already has its text.

use crate::model::{Draft, Fields, Record, Trigger, When, limits};

/// The draft names no record, so its writer may not have seen that one. It can therefore add to
/// the record, but replaces nothing.
pub(super) struct Additions {
    /// The same text with the fields to add, or `None` if there is nothing to add.
    pub(super) draft: Option<Draft>,
    /// The fields for which the record keeps another value than the draft gave.
    pub(super) left_out: Vec<&'static str>,
}

impl Additions {
    /// `asked` holds the fields that `draft` would have as a new record.
    pub(super) fn of(draft: &Draft, asked: &Fields, known: &Record) -> Self {
        let bare = Draft {
            untrusted: draft.untrusted,
            origin: draft.origin,
            ..Draft::new(&draft.text).scope(known.scope().kind())
        };
        let mut added = bare.clone();
        let mut left_out = Vec::new();
        macro_rules! add {
            ($field:ident, same: $is_same:expr, unset: $is_unset:expr) => {
                if draft.$field.is_some() && !$is_same {
                    if $is_unset {
                        added.$field = draft.$field.to_owned();
                    } else {
                        left_out.push(stringify!($field));
                    }
                }
            };
        }
        let (summary, kind, recheck) = (known.summary(), known.kind(), known.recheck_after());
        let (evidence, metadata, expires) = (known.evidence(), known.metadata(), known.expires());
        // A span that was counted from the record's own commit marks a retry of that write.
        let is_retry = |when: When| expires == Some(when.counted_from(known.committed()));

        add!(summary, same: asked.summary.as_deref() == summary, unset: summary.is_none());
        add!(kind, same: asked.kind.as_deref() == kind, unset: kind.is_none());
        add!(pinned, same: asked.pinned == known.pinned(), unset: !known.pinned());
        add!(evidence, same: asked.evidence == evidence, unset: evidence.is_empty());
        add!(expires, same: draft.expires.is_some_and(is_retry), unset: expires.is_none());
        add!(recheck_after, same: asked.recheck_after == recheck, unset: recheck.is_none());
        add!(metadata, same: asked.metadata.members() == metadata, unset: metadata.is_empty());
        left_out.extend(draft.at.filter(|at| *at != known.at()).map(|_| "at"));
        // A period that was added would take the record away from the rest of time.
        for (name, given, has) in [
            ("valid_from", draft.valid_from, known.valid_from()),
            ("valid_until", draft.valid_until, known.valid_until()),
        ] {
            left_out.extend((given.is_some() && given != has).then_some(name));
        }
        added.triggers = (draft.triggers.as_ref())
            .map(|more| joined(known.triggers(), more))
            .filter(|all| all != known.triggers());
        let mut situations = known.situations().to_vec();
        let more = draft.situations.iter().flatten();
        situations.extend(more.filter(|new| !known.situations().contains(new)).cloned());
        if situations.len() > limits::SITUATIONS {
            left_out.push("situations");
        } else if situations != known.situations() {
            added.situations = Some(situations);
        }

        Self { draft: Some(added).filter(|added| *added != bare), left_out }
    }
}

/// Returns both lists as one. A pattern that is in both intercepts if it does in either.
fn joined(known: &[Trigger], more: &[Trigger]) -> Vec<Trigger> {
    let mut all = known.to_vec();
    for new in more.iter().filter(|new| !known.contains(new)) {
        match all.iter_mut().find(|old| old.pattern == new.pattern && old.kind == new.kind) {
            Some(old) => old.intercept |= new.intercept,
            None => all.push(new.clone()),
        }
    }
    all
}

//! How much work one step spends on triggers. The cheapest are tried first, so that a few intricate
//! ones cannot keep everyone else's from firing.

use crate::model::{Trigger, TriggerKind};

/// What one step may spend on each kind, in the units of [`cost`]. Each is enough for more than
/// 10,000 ordinary triggers.
const LITERALS: usize = 1 << 20;
const GLOBS: usize = 1 << 19;
/// The budget for globs holds for this many bytes of file names, and shrinks with more.
const USUAL_NAME_BYTES: usize = 16 << 10;
/// A record is costly if its own triggers would take more than one such part of a budget.
const FAIR_PARTS: usize = 16;

/// A glob takes time to compile for its length, and time to match for each choice that it leaves.
fn cost(trigger: &Trigger) -> usize {
    let choices = match trigger.kind {
        TriggerKind::Literal => 0,
        TriggerKind::Glob => trigger.pattern.matches(['*', '?', '[', ',']).count(),
    };
    trigger.pattern.len() * (1 + choices)
}

fn budget(kind: TriggerKind, name_bytes: usize) -> usize {
    match kind {
        TriggerKind::Literal => LITERALS,
        TriggerKind::Glob => GLOBS / (name_bytes / USUAL_NAME_BYTES).max(1),
    }
}

/// Returns those of the `candidates`, all positions of triggers of `kind`, that one step tries.
pub(super) fn affordable(
    triggers: &[&Trigger],
    mut candidates: Vec<usize>,
    kind: TriggerKind,
    name_bytes: usize,
) -> Vec<usize> {
    candidates.sort_by_cached_key(|index| (cost(triggers[*index]), !triggers[*index].intercept));
    let mut left = Some(budget(kind, name_bytes));
    candidates.retain(|index| {
        left = left.and_then(|left| left.checked_sub(cost(triggers[*index])));
        left.is_some()
    });
    candidates
}

/// Returns true if one record's triggers take so much that a step may leave some of them untried.
pub(crate) fn is_costly(triggers: &[Trigger]) -> bool {
    [TriggerKind::Literal, TriggerKind::Glob].into_iter().any(|kind| {
        let of_kind = triggers.iter().filter(|trigger| trigger.kind == kind);
        of_kind.map(cost).sum::<usize>() > budget(kind, 0) / FAIR_PARTS
    })
}

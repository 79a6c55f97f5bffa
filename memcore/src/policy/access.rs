//! Where a change may be written, and what that does to the records it replaces.

use crate::model::{Caller, Error, Result, Scope, ScopeKind};

/// What writing in one scope does to a record that it replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScopeEffect {
    /// Same scope: the record is superseded for everyone.
    Replaces,
    /// The record stays, hidden from those who see the new one.
    Overlays,
    /// The fact leaves the record's scope for one that more people see.
    Widens,
    /// Neither scope contains the other.
    Unrelated,
}

pub(crate) fn scope_effect(from: &Scope, to: &Scope) -> ScopeEffect {
    if from == to {
        ScopeEffect::Replaces
    } else if to.is_below(from) {
        ScopeEffect::Overlays
    } else if from.is_below(to) || (!from.kind().is_shared() && to.kind().is_shared()) {
        ScopeEffect::Widens
    } else {
        ScopeEffect::Unrelated
    }
}

/// Returns true if a branch can overlay this kind of scope. From a branch, a change that is meant
/// for everyone must then say so.
pub(crate) fn spans_branches(kind: ScopeKind) -> bool {
    matches!(kind, ScopeKind::Workspace | ScopeKind::Fleet)
}

/// Chooses the scope in which to write a correction of records from the scopes `old`.
pub(crate) fn correction_scope<'a>(
    caller: &'a Caller,
    old: &[&'a Scope],
    named: Option<ScopeKind>,
) -> Result<&'a Scope> {
    if let Some(kind) = named {
        return caller.scope(kind);
    }
    let narrowest: Vec<_> =
        old.iter().filter(|scope| !old.iter().any(|other| other.is_below(scope))).collect();
    let chosen = match narrowest[..] {
        [first, ..] if narrowest.iter().all(|scope| scope == &first) => Some(*first),
        // Prefer a private scope, so that the correction shares nothing by accident.
        _ => narrowest.into_iter().copied().find(|scope| !scope.kind().is_shared()),
    };
    let is_on_branch =
        caller.identity.branch.is_some() && caller.identity.may_see(ScopeKind::Branch);
    match chosen {
        None => Err(Error::invalid("these records are in different shared scopes")
            .with_hint("name the scope to write in")),
        Some(scope) if spans_branches(scope.kind()) && is_on_branch => {
            let kind = scope.kind();
            let cause = format!("this identity is on a branch and the record is the {kind}'s");
            Err(Error::invalid(cause).with_hint(format!(
                "name the scope: `{kind}` to change it for everyone, `branch` to change it here"
            )))
        }
        Some(scope) => Ok(scope),
    }
}

pub(crate) fn check_correction(from: &Scope, to: &Scope) -> Result<()> {
    match scope_effect(from, to) {
        ScopeEffect::Replaces | ScopeEffect::Overlays => Ok(()),
        ScopeEffect::Widens | ScopeEffect::Unrelated => Err(Error::invalid(format!(
            "a record of the {} scope cannot be changed in the {} scope, which is not narrower",
            from.kind(),
            to.kind()
        ))
        .with_hint("change it where it lives, then promote it")),
    }
}

pub(crate) fn check_promotion(from: &Scope, to: &Scope) -> Result<()> {
    if scope_effect(from, to) == ScopeEffect::Widens {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "a record cannot be promoted from the {} scope to the {} scope",
        from.kind(),
        to.kind()
    ))
    .with_hint("name a wider scope, or a shared one for a private record"))
}

//! What each handle sees after overlays, divergences, merges of facts, promotions and reverts.

use super::{World, seen, within};
use crate::ledger::Promotion;
use crate::model::ScopeKind::{Agent, Branch, Session, Workspace};
use crate::model::{Draft, ErrorKind, Record, Resolution, Result};

/// A rule, the steps that show it, and what the trunk, the branch and its peer then see.
type Case = (&'static str, fn(&World) -> Result<Record>, [&'static str; 3]);

fn play(cases: &[Case]) {
    for (rule, steps, expected) in cases {
        let world = World::new();
        steps(&world).unwrap_or_else(|error| panic!("{rule}: {error}"));
        assert_eq!([&world.trunk, &world.branch, &world.peer].map(seen), *expected, "{rule}");
        assert_eq!(world.store.admin().verify().unwrap().problems, [], "{rule}");
    }
}

#[test]
fn overlays() {
    play(&[
        ("a branch's overlay stays there", |w| w.overlay(Branch, "new"), ["base", "new", "new"]),
        ("an agent's overlay is private", |w| w.overlay(Agent, "new"), ["base", "new", "base"]),
        ("a forgetting overlays too", |w| w.branch.forget(&w.base, Branch), ["base", "", ""]),
        (
            "withdrawing uncovers the base",
            |w| w.branch.withdraw(&w.overlay(Branch, "new")?),
            ["base", "base", "base"],
        ),
        (
            "the narrowest overlay wins",
            |w| w.overlay(Agent, "wide").and_then(|_| w.overlay(Session, "narrow")),
            ["base", "narrow", "base"],
        ),
        (
            "an untrusted overlay hides nothing",
            |w| w.branch.as_untrusted().supersede(&w.base, within(Session, "new")),
            ["base", "base!, new!", "base"],
        ),
    ]);
}

#[test]
fn divergences() {
    play(&[
        (
            "a changed base diverges",
            |w| w.overlay(Branch, "ours").and_then(|_| w.trunk.supersede(&w.base, "theirs")),
            ["theirs", "ours!, theirs!", "ours!, theirs!"],
        ),
        (
            "a forgotten base diverges",
            |w| w.overlay(Branch, "ours").and_then(|_| w.trunk.forget(&w.base, None)),
            ["", "ours!", "ours!"],
        ),
        (
            "a renamed base does not",
            |w| {
                w.overlay(Branch, "ours")?;
                w.trunk.supersede(&w.base, Draft::new("base").path("renamed.md"))
            },
            ["base", "ours", "ours"],
        ),
        (
            "sides that agree do not",
            |w| w.overlay(Branch, "same").and_then(|_| w.trunk.supersede(&w.base, "same")),
            ["same", "same", "same"],
        ),
        (
            "two overlays with no narrowest diverge",
            |w| w.overlay(Agent, "mine").and_then(|_| w.overlay(Branch, "ours")),
            ["base", "mine!, ours!", "ours"],
        ),
        (
            "superseding both sides settles it on the branch",
            |w| {
                let sides = [&w.overlay(Branch, "ours")?, &w.trunk.supersede(&w.base, "theirs")?];
                w.branch.supersede(sides, "settled")
            },
            ["theirs", "settled", "settled"],
        ),
        (
            "or for everyone",
            |w| {
                let sides = [&w.overlay(Branch, "ours")?, &w.trunk.supersede(&w.base, "theirs")?];
                w.branch.supersede(sides, within(Workspace, "settled"))
            },
            ["settled", "settled", "settled"],
        ),
    ]);
}

fn merged_on_the_branch(w: &World) -> Result<Record> {
    w.branch.supersede([&w.base, &w.second_fact()?], within(Branch, "both"))
}

#[test]
fn merges_of_facts() {
    play(&[
        (
            "one record replaces both",
            |w| w.trunk.supersede([&w.base, &w.second_fact()?], "both"),
            ["both", "both", "both"],
        ),
        ("an overlay hides both", merged_on_the_branch, ["base, second", "both", "both"]),
        (
            "withdrawing it uncovers both",
            |w| w.branch.withdraw(&merged_on_the_branch(w)?),
            ["base, second", "base, second", "base, second"],
        ),
        (
            "promoting it ends both",
            |w| w.branch.promote(&merged_on_the_branch(w)?, Workspace),
            ["both", "both", "both"],
        ),
        (
            "the absorbed fact leads to the record that absorbed it",
            |w| {
                let second = w.second_fact()?;
                w.trunk.supersede([&w.base, &second], "both")?;
                w.trunk.supersede(&w.trunk.get(second.fact())?, "later")
            },
            ["later", "later", "later"],
        ),
    ]);
}

fn promote_a_divergence(w: &World, resolution: Resolution) -> Result<Record> {
    let ours = w.overlay(Branch, "ours")?;
    let theirs = w.trunk.supersede(&w.base, "theirs")?;
    assert_eq!(w.branch.promote(&ours, Workspace).unwrap_err().kind(), ErrorKind::Conflict);
    w.branch.promote(&ours, Promotion::to(Workspace).resolve(&theirs, resolution))
}

#[test]
fn promotions() {
    play(&[
        (
            "an overlay replaces its base",
            |w| w.branch.promote(&w.overlay(Agent, "new")?, Workspace),
            ["new", "new", "new"],
        ),
        (
            "moved to the branch, it is still an overlay",
            |w| w.branch.promote(&w.overlay(Session, "new")?, Branch),
            ["base", "new", "new"],
        ),
        (
            "a forgetting ends its base",
            |w| w.branch.promote(&w.branch.forget(&w.base, Branch)?, Workspace),
            ["", "", ""],
        ),
        ("ours wins a clash", |w| promote_a_divergence(w, Resolution::Ours), ["ours"; 3]),
        ("theirs wins a clash", |w| promote_a_divergence(w, Resolution::Theirs), ["theirs"; 3]),
    ]);
}

fn revert(w: &World, record: Record) -> Result<Record> {
    w.store.admin().revert(&record).map(|_| record)
}

#[test]
fn reverts() {
    play(&[
        ("a new fact ends", |w| revert(w, w.base.clone()), [""; 3]),
        ("a correction is undone", |w| revert(w, w.trunk.supersede(&w.base, "new")?), ["base"; 3]),
        ("a forgetting is undone", |w| revert(w, w.trunk.forget(&w.base, None)?), ["base"; 3]),
        ("an overlay is withdrawn", |w| revert(w, w.overlay(Branch, "new")?), ["base"; 3]),
        (
            "merged facts come apart",
            |w| revert(w, w.trunk.supersede([&w.base, &w.second_fact()?], "both")?),
            ["base, second"; 3],
        ),
        (
            "a promotion goes back where it came from",
            |w| revert(w, w.branch.promote(&w.branch.remember(within(Agent, "mine"))?, Workspace)?),
            ["base", "base, mine", "base"],
        ),
    ]);
}

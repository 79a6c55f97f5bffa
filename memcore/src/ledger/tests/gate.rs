//! What the gate refuses, holds for review and applies.

use super::{World, seen, within, workspace};
use crate::model::ErrorKind::{Denied, Exists, SecretDetected};
use crate::model::ScopeKind::{Agent, Branch, Session, Workspace};
use crate::model::Status::{Live, Proposed};
use crate::model::{Draft, Record};
use crate::policy::rules::{Mode, OnSecret};

/// Made up at run time, so that scanners of the repository stay quiet.
fn made_up_key() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    ["gh", "p_"].concat() + &(0..36).map(|_| random.alphanumeric()).collect::<String>()
}

#[test]
fn a_correction_is_judged_by_mode_trust_and_scope() {
    const TRUSTED: bool = false;
    const UNTRUSTED: bool = true;
    for (mode, untrusted, scope, expected) in [
        (Mode::Open, TRUSTED, Workspace, Ok(Live)),
        (Mode::Open, UNTRUSTED, Workspace, Ok(Proposed)),
        (Mode::Open, UNTRUSTED, Branch, Ok(Proposed)),
        (Mode::Open, UNTRUSTED, Session, Ok(Live)),
        (Mode::Review, TRUSTED, Workspace, Ok(Proposed)),
        (Mode::Review, TRUSTED, Branch, Ok(Proposed)),
        (Mode::Review, TRUSTED, Agent, Ok(Live)),
        (Mode::ReadOnly, TRUSTED, Workspace, Err(Denied)),
        (Mode::ReadOnly, UNTRUSTED, Workspace, Err(Denied)),
        (Mode::ReadOnly, TRUSTED, Branch, Err(Denied)),
        (Mode::ReadOnly, TRUSTED, Agent, Ok(Live)),
    ] {
        let world = World::new();
        world.store.admin().update_policy(&workspace(), |policy| policy.mode = mode).unwrap();
        let written =
            world.branch.supersede(&world.base, within(scope, "new").untrusted(untrusted));
        let outcome = written.map(|record| record.status()).map_err(|error| error.kind());
        let case = format!("{mode:?}, untrusted: {untrusted}, in {scope}");
        assert_eq!(outcome, expected, "{case}");
        assert_eq!(seen(&world.branch).contains("new"), expected == Ok(Live), "{case}");
    }
}

#[test]
fn what_would_be_refused_is_not_proposed() {
    for (draft, expected) in [
        (Draft::new(made_up_key()), SecretDetected),
        (Draft::new("other").path("fact.md"), Exists),
        (Draft::new("other").path("fact.md/below.md"), Exists),
    ] {
        let world = World::new();
        let refused = world.trunk.as_untrusted().remember(draft.scope(Workspace)).unwrap_err();
        assert_eq!(refused.kind(), expected);
        assert_eq!(world.store.admin().proposals().unwrap(), []);
    }
}

/// Puts the workspace under the trunk's review, and proposes a secret that is allowed there.
fn propose_an_allowed_secret(world: &World) -> Record {
    let admin = world.store.admin();
    let draft = within(Workspace, &format!("key {}", made_up_key()));
    let refused = world.branch.remember(draft.clone()).unwrap_err();
    admin.allow_secret(&workspace(), refused.fingerprint().unwrap()).unwrap();
    admin
        .update_policy(&workspace(), |policy| {
            policy.mode = Mode::Review;
            policy.reviewers = vec!["trunk".into()];
        })
        .unwrap();
    world.branch.remember(draft).unwrap()
}

#[test]
fn approval_scans_for_secrets_under_todays_policy() {
    let key = format!("base, key {}", made_up_key());
    for (is_still_allowed, on_secret, refusal, expected) in [
        (true, OnSecret::Refuse, None, key.as_str()),
        (false, OnSecret::Refuse, Some(SecretDetected), "base"),
        (false, OnSecret::Redact, None, "base, key [redacted: github-token]"),
    ] {
        for by_the_operator in [false, true] {
            let world = World::new();
            let admin = world.store.admin();
            let proposed = propose_an_allowed_secret(&world);
            admin
                .update_policy(&workspace(), |policy| {
                    policy.allowed_secrets.retain(|_| is_still_allowed);
                    policy.on_secret = Some(on_secret);
                })
                .unwrap();
            let approved = if by_the_operator {
                admin.approve(&proposed)
            } else {
                world.trunk.approve(&proposed)
            };
            assert_eq!(approved.err().map(|error| error.kind()), refusal);
            assert_eq!(seen(&world.trunk), expected);
            assert_eq!(admin.proposals().unwrap().len(), usize::from(refusal.is_some()));
        }
    }
}

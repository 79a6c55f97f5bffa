//! Tokens, sessions and idempotency keys, as a server uses them.

use std::sync::Barrier;

use memcore::internal::{self, Bearer};
use memcore::{ErrorKind, Filter, Gc, Identity, LogFilter, Store, TokenTerms};
use serde_json::{Value, json};

use crate::support::*;

fn terms(user: &str, workspace: &str) -> TokenTerms {
    TokenTerms::new().user(user).workspace(workspace).agents(["a"])
}

fn secret(store: &Store, terms: TokenTerms) -> String {
    store.admin().create_token(terms).unwrap().secret
}

fn bearer(store: &Store, terms: TokenTerms) -> Bearer {
    internal::bearer(store, &secret(store, terms)).unwrap()
}

fn again() -> Value {
    json!({"text": "Once more.", "repeat": true})
}

fn count(bearer: &Bearer) -> Value {
    bearer.call("memory", "count", json!({})).unwrap().value
}

#[test]
fn tokens_sessions_and_keys_expire_and_are_then_collected() {
    let fixture = Fixture::new();
    let store = &fixture.store;
    let short = secret(store, terms("ann", "shop").expires(HOUR));
    let lasting = bearer(store, terms("ann", "shop").expires(365 * DAY));
    let in_session =
        Identity::new().session(internal::bearer(store, &short).unwrap().open_session().unwrap());
    let write = || lasting.clone().once("k").unwrap().call("memory", "remember", again()).unwrap();
    assert!(!write().is_replay);

    fixture.skip(2 * HOUR);
    assert_eq!(kind(internal::bearer(store, &short)), ErrorKind::Denied);
    assert_eq!(store.admin().tokens().unwrap(), [lasting.token().clone()]);
    store.admin().gc(Gc::new()).unwrap();
    assert!(write().is_replay);
    assert!(lasting.clone().acting_as(in_session.clone()).is_ok(), "it outlasts its first token");

    fixture.skip(91 * DAY);
    assert_eq!(kind(lasting.clone().acting_as(in_session.clone())), ErrorKind::NotFound);
    assert!(!write().is_replay);
    store.admin().gc(Gc::new()).unwrap();
    // If the rows were only hidden by their age, they would be back now.
    fixture.rewind(91 * DAY + 2 * HOUR);
    assert_eq!(kind(internal::bearer(store, &short)), ErrorKind::Denied);
    assert_eq!(kind(lasting.acting_as(in_session)), ErrorKind::NotFound);
    assert_sound(store);
}

#[test]
fn attempts_that_race_with_one_key_write_once_and_agree() {
    let fixture = Fixture::new();
    let ann = bearer(&fixture.store, terms("ann", "shop"));
    for round in 1..=10 {
        let (once, together) = (ann.clone().once(&format!("k{round}")).unwrap(), Barrier::new(6));
        let attempt = || {
            together.wait();
            once.call("memory", "remember", again()).unwrap()
        };
        let answers = std::thread::scope(|scope| {
            [(); 6].map(|()| scope.spawn(attempt)).map(|thread| thread.join().unwrap())
        });
        assert_eq!(answers.iter().filter(|answer| !answer.is_replay).count(), 1);
        assert!(answers.iter().all(|answer| answer.value == answers[0].value));
        assert_eq!(count(&ann), round);
    }
}

#[test]
fn a_write_that_was_let_in_before_a_revocation_does_not_land_after_it() {
    let fixture = Fixture::new();
    let ann = bearer(&fixture.store, terms("ann", "shop"));
    fixture.store.admin().revoke_token(&ann.token().id).unwrap();
    assert_eq!(kind(ann.call("memory", "remember", again())), ErrorKind::Denied);
    assert_eq!(kind(ann.open_session()), ErrorKind::Denied);
    assert_eq!(fixture.store.admin().scopes().unwrap(), []);
}

#[test]
fn a_removal_revokes_the_tokens_that_it_reaches_and_no_others() {
    let fixture = Fixture::new();
    let (store, admin) = (&fixture.store, fixture.store.admin());
    let names = [("ann", "shop"), ("ann", "blog"), ("bob", "shop"), ("bob", "blog"), ("cy", "x")];
    let mut secrets = names.map(|(user, workspace)| secret(store, terms(user, workspace))).to_vec();
    secrets.push(secret(store, TokenTerms::new().operator("ann")));
    let key = internal::bearer(store, &secrets[0]).unwrap().open_session().unwrap();
    let alive = || {
        secrets.iter().map(|it| u8::from(internal::bearer(store, it).is_ok())).collect::<Vec<_>>()
    };

    admin.remove_user("ann", Some("shop")).unwrap();
    assert_eq!(alive(), [0, 1, 1, 1, 1, 1]);
    let namesake = bearer(store, terms("ann", "shop"));
    assert_eq!(kind(namesake.acting_as(Identity::new().session(key))), ErrorKind::NotFound);
    admin.drop_workspace("shop").unwrap();
    assert_eq!(alive(), [0, 1, 0, 1, 1, 1]);
    admin.remove_user("ann", None).unwrap();
    admin.drop_user("bob").unwrap();
    assert_eq!(alive(), [0, 0, 0, 0, 1, 1]);
}

#[test]
fn no_dump_or_copy_has_a_token_and_no_file_has_a_secret() {
    let (fixture, folder) = (Fixture::in_folder(), tempfile::tempdir().unwrap());
    let (store, admin) = (&fixture.store, fixture.store.admin());
    let dump = || {
        let mut bytes = Vec::new();
        admin.dump(&mut bytes).map(|()| bytes).unwrap()
    };
    fixture.agent("a").remember("Kept.").unwrap();
    let before = dump();
    let secret = secret(store, terms("ann", "shop"));
    let key = internal::bearer(store, &secret).unwrap().open_session().unwrap();
    assert_eq!(dump(), before);

    assert!(admin.copy(folder.path()).unwrap().is_ok());
    assert_eq!(
        kind(internal::bearer(&Store::open(folder.path()).unwrap(), &secret)),
        ErrorKind::Denied
    );
    for file in std::fs::read_dir(store.location().folder().unwrap()).unwrap() {
        let text =
            String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(!text.contains(&secret[11..]) && !text.contains(&key[11..]));
    }
    admin.purge().unwrap();
    assert!(internal::bearer(store, &secret).is_ok(), "a purge keeps it");
    for leak in [secret, key] {
        assert_eq!(
            kind(fixture.agent("a").remember(format!("Use {leak}"))),
            ErrorKind::SecretDetected
        );
    }
}

#[test]
fn the_log_names_the_operator() {
    let fixture = Fixture::new();
    let olga = internal::named(&fixture.store.admin(), "olga").unwrap();
    let note = fixture.agent("a").remember("Wrong.").unwrap();
    olga.revert(&note).unwrap();
    olga.memory(in_shop("a")).unwrap().remember("Right.").unwrap();
    let log = olga.log(LogFilter::new()).unwrap();
    assert!(log.len() > 2 && !log[0].actor.operator);
    assert!(log[1..].iter().all(|entry| entry.actor.operator && entry.actor.user == "olga"));
    assert_eq!(olga.list(note.scope(), Filter::new()).unwrap().len(), 1);
    assert_eq!(olga.create_token(terms("ann", "shop")).unwrap().token.by.unwrap(), "olga");
    assert_sound(&fixture.store);
}

#[test]
fn terms_that_name_nobody_or_contradict_themselves_are_refused() {
    use memcore::ScopeKind::{Agent, User};
    let admin = Store::in_memory().admin();
    for terms in [
        TokenTerms::new(),
        TokenTerms::new().user("ann"),
        TokenTerms::new().operator(""),
        TokenTerms::new().operator("olga").workspace("shop"),
        TokenTerms::new().operator("olga").writes([]),
        terms("ann", "shop").any_agent(true),
        terms("ann", "shop").agents([""]),
        terms("ann", "shop").sees([]),
        terms("ann", "shop").sees([Agent]).writes([User]),
        terms("ann", "shop").expires(std::time::Duration::ZERO),
    ] {
        assert_eq!(kind(admin.create_token(terms.clone())), ErrorKind::InvalidInput, "{terms:?}");
    }
    assert_eq!(admin.tokens().unwrap(), []);
}

//! An embedder that is slow, dead or wrong, and texts that it must not be sent.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use memcore::{Draft, Embed, Embedder, ErrorKind, Store};

use super::model::{SIZE, Sent, vector, vectors};
use super::{HOME, MONEY, REFUNDS, agent, lacking, stocked};
use crate::secrets::made_up_key;
use crate::support::*;

/// Returns an embedder that stops at a text with `word`, where it says so, and what lets it go on.
fn stopping_at(word: &'static str) -> (Embedder, Receiver<()>, Sender<()>) {
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Arc::new(Mutex::new(released));
    let embedder = Embedder::new("small", move |texts| {
        if texts.iter().any(|text| text.contains(word)) {
            let _ = arrive.send(());
            let _ = released.lock().unwrap().recv();
        }
        Ok(vectors(texts))
    });
    (embedder.timeout(HOUR), arrived, release)
}

fn script(text: &str) -> Embedder {
    Embedder::program(["sh", "-c", text])
}

#[test]
fn a_broken_embedder_leaves_words_working_and_embed_says_what_is_wrong() {
    let each =
        |vector: Vec<f32>| Embedder::new("small", move |it| Ok(vec![vector.clone(); it.len()]));
    let hello = r#"echo '{"model": "small"}'"#;
    let mut broken = vec![
        (Embedder::new("small", |_| Err("out of credit".into())), "failed: out of credit"),
        (Embedder::new("small", |_| panic!("lost its way")), "failed: lost its way"),
        (Embedder::new("small", |_| Ok(Vec::new())), "0 vectors for 1 texts"),
        (each(vector("text", SIZE + 1)), "129 dimensions, where \"small\" had 128"),
        (each(Vec::new()), "0 dimensions"),
        (each(vec![1.0; 8193]), "8193 dimensions"),
        (each(vec![f32::NAN; SIZE]), "not a finite number"),
        (Embedder::new("", |texts| Ok(vectors(texts))), "name is empty"),
        (Embedder::program(["/no/such/embedder"]), "could not be started"),
        (Embedder::program([""; 0]), "command is empty"),
    ];
    if cfg!(unix) {
        broken.extend([
            (script("true"), "ended without answering"),
            (script(hello), "ended without answering"),
            (script("echo Loading"), "not in the protocol"),
            (script("echo {}"), "did not name its model"),
            (script(r#"echo '{"error": "no weights"}'"#), "cannot run: no weights"),
            (script(&format!("{hello}; while read it; do echo {{}}; done")), "neither vectors"),
        ]);
    }
    let (fixture, _) = stocked();
    for (embedder, cause) in broken {
        let store = fixture.opened_with(embedder);
        let written = agent(&store).remember_with_advice("Zebras graze.").unwrap().record;
        assert_eq!(recalled(&agent(&store), "zebras"), [written.text()], "{cause}");
        assert_eq!(recalled(&agent(&store), MONEY), [""; 0], "{cause}");
        let error = store.admin().embed(Embed::new()).unwrap_err();
        assert!(error.message().contains(cause), "{error} is not about {cause}");
    }
    assert_eq!(fixture.store.admin().embed(Embed::new()).unwrap().embedded, 1);
    assert_sound(&fixture.store);
}

#[test]
fn an_embedder_that_never_answers_ends_at_either_deadline() {
    let (fixture, _) = stocked();
    let (brief, location) = (Duration::from_millis(200), fixture.store.location().clone());
    let ((one, _, _held), (other, _, _also_held)) = (stopping_at(""), stopping_at(""));
    let mut stores = vec![
        fixture.opened_with(one.clone().timeout(brief)),
        Store::options().timeout(10 * brief).embedder(other).open(location).unwrap(),
    ];
    stores.extend(cfg!(unix).then(|| fixture.opened_with(script("exec sleep 600").timeout(brief))));
    for (number, store) in stores.iter().enumerate() {
        agent(store).remember(format!("Zebra {number}.")).unwrap();
        assert_eq!(recalled(&agent(store), "zebra").len(), number + 1);
    }
    assert_eq!(kind(one.timeout(brief).embed_query("anything")), ErrorKind::Busy);
    assert_eq!(lacking(&fixture.store), stores.len());
}

#[test]
fn no_writer_waits_for_anothers_embedding() {
    let fixture = Fixture::new();
    let (embedder, arrived, release) = stopping_at("Paris");
    let store = fixture.opened_with(embedder);
    thread::scope(|threads| {
        threads.spawn(|| agent(&store).remember(HOME).unwrap());
        arrived.recv().unwrap();
        agent(&store).remember(REFUNDS).unwrap();
        assert_eq!(recalled(&agent(&store), MONEY), [REFUNDS]);
        assert_eq!((texts(&agent(&store)).len(), lacking(&store)), (2, 1));
        drop(release);
    });
    assert_eq!(recalled(&agent(&store), "Berlin"), [HOME]);
    assert_sound(&store);
}

#[test]
fn a_record_that_is_erased_or_dropped_while_it_is_embedded_leaves_no_vector() {
    for drops in [false, true] {
        let fixture = Fixture::new();
        let (embedder, arrived, release) = stopping_at("Paris");
        let (store, admin) = (fixture.opened_with(embedder), fixture.store.admin());
        thread::scope(|threads| {
            threads.spawn(|| agent(&store).remember(at("home.md", HOME)).unwrap());
            arrived.recv().unwrap();
            let record = fixture.agent("a").read("home.md", None).unwrap();
            if drops {
                admin.drop_scope(record.scope()).unwrap();
                // This takes the position that the other had.
                fixture.agent("a").remember(REFUNDS).unwrap();
            } else {
                admin.erase(&record).unwrap();
            }
            drop(release);
        });
        assert!(!has_bytes(&store, "\x07vectors"));
        assert_sound(&store);
    }
}

#[test]
fn a_record_that_the_model_refuses_holds_back_no_other_and_is_not_quoted() {
    let fixture = Fixture::new();
    remember_all(&fixture.agent("a"), [HOME, "Okapi tapir.", REFUNDS].map(Draft::new));
    let key = made_up_key(1);
    let picky =
        Embedder::new("small", move |texts| match texts.iter().find(|it| it.contains("Ok")) {
            Some(text) => Err(format!("cannot read {text:?} with {key}").into()),
            None => Ok(vectors(texts)),
        });
    let admin = fixture.opened_with(picky).admin();
    let report = admin.embed(Embed::new()).unwrap();
    assert_eq!((report.embedded, report.remaining), (2, 1));
    let error = admin.embed(Embed::new()).unwrap_err();
    assert_eq!(error.cause_text(), "the embedder failed: cannot read \"… ….\" with …");
}

#[test]
fn no_secret_is_ever_sent() {
    let (fixture, sent, key) = (Fixture::new(), Sent::default(), made_up_key(2));
    let store = fixture.opened_with(sent.embedder());
    let (agent, admin) = (agent(&store), store.admin());
    // The key lies across the end of what would be sent.
    let (text, long) = (format!("Refunds use {key}"), format!("{}{key}", "pad ".repeat(1020)));
    let refusal = agent.remember_with_advice(text.as_str()).unwrap_err();
    for text in [&text, &long] {
        agent.recall(text.as_str()).unwrap();
        agent.advise(text.as_str()).unwrap();
    }
    agent.advise(Draft::new("Harmless.").summary(&key)).unwrap();
    assert_eq!(kind(sent.embedder().embed_passages(&[&text])), ErrorKind::SecretDetected);

    admin.allow_secret(agent.home().unwrap(), refusal.fingerprint().unwrap()).unwrap();
    agent.remember(text.as_str()).unwrap();
    agent.remember(Draft::new("Harmless.").situations([&key])).unwrap();
    assert_eq!(admin.embed(Embed::new()).unwrap().withheld, 2);
    assert_eq!((sent.take().len(), recalled(&agent, "refunds")), (0, vec![text]));
}

#[cfg(unix)]
#[test]
fn a_program_is_started_once_and_again_if_it_has_ended() {
    let answer = r#"echo "{\"vectors\": [[$$, $count]]}""#;
    let embedder = script(&format!(
        r#"echo '{{"model": "counter", "more": 1}}'; for count in 1 2; do read it; {answer}; done"#
    ));
    assert_eq!(embedder.name().unwrap(), "counter");
    let [first, second, third] = ["a", "b", "c"].map(|text| embedder.embed_query(text).unwrap());
    assert_eq!([first[1], second[1], third[1]], [1.0, 2.0, 1.0]);
    assert!(first[0] == second[0] && first[0] != third[0]);
}

//! A history that uses each feature of format 2.

use std::path::Path;

use memcore::ScopeKind::*;
use memcore::agent::Event;
use memcore::{
    Admin, ConcernKind, Evidence, Follow, Memory, Policy, Store, SyncOptions, TokenTerms, internal,
};
use serde_json::{Value, json};

use super::second::{CLAIM, CORRECTION, PLAIN, VERSIONS, chemist, diary, once, teammate};
use super::{next_day, time};
use crate::support::*;

/// Returns what programs would keep outside the store, and leaves a folder `synced` in `root`.
pub fn write(store: &Store, root: &Path) -> Value {
    let (admin, memory) = (store.admin(), store.memory(chemist().root(root)).unwrap());
    let cursor = admin.changes(Follow::new().after("now")).unwrap().cursor;
    fields(store, &memory);
    let conversation = corrections(&memory);
    dismissals(&admin, &memory);
    sync(store, &root.join("synced"));

    let annex = chemist().workspace("annex");
    let quota = |it: &mut Policy| (it.max_records, it.max_bytes) = (Some(1), Some(10_000));
    admin.update_policy(&annex.scope(Workspace).unwrap(), quota).unwrap();
    store.memory(annex).unwrap().remember("The second bench is free.").unwrap();
    store.memory(chemist().agent("intern")).unwrap().remember("Soon gone.").unwrap();
    admin.drop_agent("ada", "intern").unwrap();

    let terms = TokenTerms::new().user("ada").workspace("lab").fleet("crew").agents(["chemist"]);
    let terms = terms.sees([Session, Agent, Fleet]).writes([Session, Agent]).frontmatter(false);
    let token = admin.create_token(terms.expires(365 * DAY)).unwrap().secret;
    admin.create_token(TokenTerms::new().operator("ops").expires(365 * DAY)).unwrap();
    let bearer = internal::bearer(store, &token).unwrap();
    assert!(!once(&bearer).is_replay);
    let session = bearer.open_session().unwrap();
    json!({"conversation": conversation, "cursor": cursor, "session": session, "token": token})
}

fn fields(store: &Store, memory: &Memory) {
    let home = at("home.md", "Lives in Paris.").situations(["where do I post the letter"]);
    memory.remember(home.valid_from(time("2019-03-01")).valid_until(time("2040-01-01"))).unwrap();
    store.memory(chemist().frontmatter(false)).unwrap().remember(at("plain.md", PLAIN)).unwrap();

    let cited = at("proxy.md", "The proxy is on port 8080.").scope(Fleet);
    memory.remember(cited.evidence([Evidence::quote("config.toml", "8080")])).unwrap();
    let base = memory.remember(at("mirror.md", "The mirror is in Oslo.").scope(Fleet)).unwrap();
    memory.supersede(&base, within(Workspace, "The mirror is in Lima.")).unwrap();

    let mut long = memory.remember(at("diary.md", &diary(0))).unwrap();
    for version in 1..VERSIONS {
        long = memory.supersede(&long, diary(version).as_str()).unwrap();
    }
}

/// Returns the state of a conversation that has been shown a claim since corrected.
fn corrections(memory: &Memory) -> String {
    let old = memory.remember(at("cursors.md", CLAIM).pinned(true)).unwrap();
    let mut conversation = memory.conversation();
    assert!(conversation.on(Event::Started).unwrap().text().contains(CLAIM));
    memory.supersede(&old, CORRECTION).unwrap();

    let wordy = memory.remember(at("scales.md", "The scales weigh up to 2 kg.")).unwrap();
    memory.supersede(&wordy, at("scales.md", "Balances take 2000 g.").minor(true)).unwrap();
    let spare = memory.remember(at("spare.md", "The fume hood is in room 12.")).unwrap();
    memory.forget_minor(&spare, None).unwrap();
    conversation.state()
}

/// Dismisses a relapse, and takes back the dismissal of an overlap.
fn dismissals(admin: &Admin, memory: &Memory) {
    memory.remember(at("copy.md", CLAIM)).unwrap();
    memory.remember(at("api.md", "The API is on port 7070.")).unwrap();
    memory.remember(at("api-2.md", "The API listens on port 9090.")).unwrap();
    for concern in memory.concerns().unwrap() {
        memory.dismiss(concern.id.as_str()).unwrap();
        if concern.kind == ConcernKind::Overlap && concern.records[0].path().starts_with("api") {
            admin.revert(concern.id.as_str()).unwrap();
        }
    }
}

fn sync(store: &Store, folder: &Path) {
    let [ours, theirs] =
        [store, &next_day().in_memory().unwrap()].map(|store| store.memory(teammate()).unwrap());
    let sync = |memory: &Memory| {
        assert_eq!(memory.sync_dir(folder, SyncOptions::new()).unwrap().skipped, []);
    };
    let [both, forgotten, retired, erased, reworded] =
        ["both", "forgotten", "retired", "erased", "reworded"]
            .map(|name| ours.remember(at(&format!("{name}.md"), &format!("Was {name}."))).unwrap());
    let full = at("rules/full.md", "Deploys stop on Fridays.\n").summary("No late deploys");
    let full = full.pinned(true).triggers(["deploy"]).situations(["ship it"]).kind("rule");
    ours.remember(full.valid_from(time("2025-01-01")).metadata(json!({"n": 1}))).unwrap();
    sync(&ours);
    sync(&theirs);

    theirs.supersede(&theirs.read("both.md", None).unwrap(), "Theirs.").unwrap();
    sync(&theirs);
    ours.supersede(&both, "Ours.").unwrap();
    ours.forget(&forgotten, None).unwrap();
    ours.forget_minor(&retired, None).unwrap();
    ours.supersede(&reworded, at("reworded.md", "In other words.").minor(true)).unwrap();
    store.admin().erase(&erased).unwrap();
    put(folder, "typed.md", "Typed by hand.\n");
    sync(&ours);
}

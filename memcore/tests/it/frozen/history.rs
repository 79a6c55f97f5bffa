//! A history that uses all of format 1, and the freezing of a format.

use std::fs;
use std::sync::atomic::{AtomicI64, Ordering};

use memcore::ScopeKind::*;
use memcore::{
    Draft, Evidence, Identity, Location, LogFilter, Memory, Merge, Mode, OnSecret, Store, Terms,
    Timestamp, Trigger,
};
use serde_json::json;

use super::second::copy_folder;
use super::{ALLOWED, ENCODED_FILES, builder, frozen, second_history, time};
use crate::meaning::model::embedder;
use crate::postgres::server::{output, program, url_and_schema};
use crate::support::*;

/// Run this once for a new format:
/// `scripts/throwaway-postgres with cargo test --workspace -- --ignored freeze`.
#[test]
#[ignore = "writes the files of a new format"]
fn freeze() {
    let scratch = folder_with(&[("config.toml", "port = 8080\n")]);
    let store = ticking(scratch.path().join("store").into());
    let memory = store.memory(builder().root(scratch.path())).unwrap();
    collection(&store, &memory);
    let feed = records(&memory);
    crossing(&store, &memory);
    review(&store);
    upkeep(&store, &memory);
    let kept = second_history::write(&store, scratch.path());

    let mut dump = Vec::new();
    store.admin().dump(&mut dump).unwrap();
    let first: serde_json::Value =
        serde_json::from_slice(dump.split(|byte| *byte == b'\n').next().unwrap()).unwrap();
    let folder = frozen(first["memcore"]["format"].as_u64().unwrap());
    fs::create_dir_all(folder.with_file_name("")).unwrap();
    fs::create_dir(&folder).expect("a frozen format is never written again");
    fs::write(folder.join("dump.jsonl"), dump).unwrap();
    fs::write(folder.join("feed.txt"), feed).unwrap();
    fs::write(folder.join("kept.json"), format!("{kept:#}\n")).unwrap();
    copy_folder(&scratch.path().join("synced"), &folder.join("synced"));
    memory.export_dir(folder.join("export"), AgentGlobal).unwrap();
    store.admin().purge().unwrap();
    fs::copy(scratch.path().join("store/store.redb"), folder.join("store.redb")).unwrap();

    let server = new_schema().expect("freezing needs PostgreSQL");
    let (url, _) = url_and_schema(&server);
    store.admin().backup(format!("{url}&schema=frozen")).unwrap();
    let sql = output(program("pg_dump").args(["--no-owner", "--schema=frozen", url]));
    // Only the latest psql knows these commands.
    let portable = sql
        .lines()
        .filter(|line| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict"));
    fs::write(
        folder.join("postgres.sql"),
        portable.flat_map(|line| [line, "\n"]).collect::<String>(),
    )
    .unwrap();
}

/// A store whose clock starts on 1 January 2026, and gains a second at each reading.
fn ticking(location: Location) -> Store {
    let now = AtomicI64::new(time("2026-01-01").as_micros());
    let clock = move || Timestamp::from_micros(now.fetch_add(1_000_000, Ordering::Relaxed));
    Store::options().clock(clock).embedder(embedder()).open(location).unwrap()
}

/// This comes first, since it takes the text of every old version there is.
fn collection(store: &Store, memory: &Memory) {
    let new = memory
        .supersede(&memory.remember(at("collected.md", "Old text.")).unwrap(), "New text.")
        .unwrap();
    store.admin().gc(memcore::Gc::new().old_text(new.committed())).unwrap();
}

/// Gives the state of a feed that has shown a record since corrected.
fn records(memory: &Memory) -> String {
    for scope in memcore::ScopeKind::ALL {
        memory.remember(at("scope.md", &format!("Kept in {scope}.")).scope(*scope)).unwrap();
    }
    let full = shared("infra/brokers.md", "Brokers survive a restart.\r\n\0部署 🚀")
        .summary("Restarts are safe")
        .kind("decision")
        .pinned(true)
        .triggers([Trigger::literal("fleetup").intercepting(), Trigger::glob("deploy/*.yaml")])
        .evidence([
            Evidence::file("config.toml"),
            Evidence::quote("config.toml", "8080"),
            Evidence::command("up", "ok"),
        ])
        .expires(time("2036-01-01"))
        .recheck_after(365 * DAY)
        .at(time("2025-06-01"))
        .metadata(json!({"z": 0.1, "a": [null, 1e300, "é"]}));
    memory.confirm(&memory.remember(full).unwrap()).unwrap();
    let doubted = memory
        .remember(at("doubted.md", "The cache is cold.").recheck_after(time("2030-01-01")))
        .unwrap();
    memory.dispute(&doubted, "It was warm.").unwrap();

    let (mut feed, old) =
        (memory.feed(), memory.remember(at("draft.md", "The okapi queue is slow.")).unwrap());
    feed.mark_shown([&old]).unwrap();
    let corrected = memory.supersede(&old, "The queue is fast.").unwrap();
    memory.supersede(&corrected, at("queue.md", "The queue is fast.")).unwrap();
    let halves = remember_all(memory, [at("one.md", "One half."), at("other.md", "Other half.")]);
    memory.supersede([&halves[0], &halves[1]], "Both halves.").unwrap();
    memory.forget(&memory.remember(at("forgotten.md", "Forgotten.")).unwrap(), None).unwrap();
    memory.remember(at("expired.md", "Expired.").expires(HOUR)).unwrap();
    memory.remember(at("rumour.md", "From the web.").untrusted(true)).unwrap();
    memory.remember("It was given no path.").unwrap();

    let files = folder_with(&[
        ("hooked.md", "---\ndescription: Own summary\ntype: feedback\n---\nHooked.\n"),
        ("MEMORY.md", "- [Hooked](hooked.md) — the index's line\n"),
    ]);
    ENCODED_FILES.iter().for_each(|(name, bytes)| put(files.path(), name, bytes));
    assert_eq!(memory.import_dir(files.path(), AgentGlobal).unwrap().skipped, []);

    // Enough for a segment of several buckets, with one term whose postings need their own row.
    let long: String =
        (1000..1270).map(|number| format!("zebra {number}{}\n", " a".repeat(140))).collect();
    let many = (0..32).map(|number| (format!("many/{number}.md"), format!("Tapir {number}.")));
    let drafts = many
        .chain([("many/long.md".to_owned(), long)])
        .map(|(path, text)| at(&path, &text).scope(User));
    remember_all(
        memory,
        drafts.chain([at("many/trigger.md", "Folded.").triggers(["lemur"]).scope(User)]),
    );
    feed.state()
}

fn crossing(store: &Store, memory: &Memory) {
    let overlaid = |path: &str| {
        let base = memory.remember(shared(path, &format!("Base of {path}"))).unwrap();
        (memory.supersede(&base, within(Branch, &format!("Overlay of {path}"))).unwrap(), base)
    };
    memory.withdraw(&overlaid("withdrawn.md").0).unwrap();
    overlaid("overlay.md");
    memory
        .supersede(&overlaid("divergent.md").1, within(Workspace, "The base has moved."))
        .unwrap();
    memory.promote(&memory.remember(at("promoted.md", "Promoted.")).unwrap(), Workspace).unwrap();
    let other = store.memory(in_shop("builder").branch("merged")).unwrap();
    other.remember(at("merged.md", "Merged.").scope(Branch)).unwrap();
    other.merge(Merge::new()).unwrap();

    let grant = memory
        .grant(Terms::to("guest").reason("To hand over.").expires(time("2026-02-01")))
        .unwrap();
    store.memory(in_shop("guest")).unwrap().visit(grant.id).unwrap();
    memory.revoke(memory.grant(Terms::to("stranger")).unwrap().id).unwrap();
}

fn review(store: &Store) {
    let (admin, identity) =
        (store.admin(), Identity::new().user("me").workspace("bank").agent("teller"));
    let (bank, teller) =
        (identity.scope(Workspace).unwrap(), store.memory(identity.clone()).unwrap());
    let fingerprint = teller.remember(ALLOWED).unwrap_err().fingerprint().unwrap().to_owned();
    let closed = identity.branch("closed").scope(Branch).unwrap();
    admin
        .update_policy(&closed, |policy| {
            (policy.mode, policy.on_secret) = (Mode::ReadOnly, Some(OnSecret::Refuse))
        })
        .unwrap();
    admin.allow_secret(&bank, &fingerprint).unwrap();
    admin
        .update_policy(&bank, |policy| {
            (policy.mode, policy.on_secret) = (Mode::Review, Some(OnSecret::Redact));
            policy.reviewers.push("auditor".into());
        })
        .unwrap();

    let propose = |text: &str| {
        teller.remember(Draft::new(text).path(format!("{text}.md")).scope(Workspace)).unwrap()
    };
    admin.approve(&propose("approved")).unwrap();
    admin.reject(&propose("rejected"), "Not so.").unwrap();
    teller.withdraw(&propose("retracted")).unwrap();
    teller.promote(&teller.remember(at("waiting.md", "waiting")).unwrap(), Workspace).unwrap();
}

fn upkeep(store: &Store, memory: &Memory) {
    let (admin, rogue) = (store.admin(), store.memory(in_shop("rogue")).unwrap());
    let sound = memory.remember(shared("reverted.md", "Sound.")).unwrap();
    rogue.supersede(&sound, "Unsound.").unwrap();
    rogue.dispute(&memory.read("scope.md", Workspace).unwrap(), "Out of spite.").unwrap();
    admin.revert_all(LogFilter::new().agent("rogue")).unwrap();

    let twins =
        remember_all(memory, [at("erased.md", "Said twice."), at("twin.md", "Said twice.")]);
    admin.erase(&twins[0]).unwrap();
}

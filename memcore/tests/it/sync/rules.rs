//! What travels, and what never comes back.

use std::fs;

use memcore::{
    ConcernKind, Draft, ErrorKind, Evidence, Gc, Identity, Mode, ScopeKind, SyncOptions, Trigger,
    internal,
};

use super::{Member, team};
use crate::support::*;

#[test]
fn corrections_and_forgettings_travel_and_an_old_checkout_undoes_none() {
    let ([ann, bob, late], _folder) = team();
    ann.write("api.md", "The API listens on port 8080.");
    ann.write("ci/tests.md", "The tests need Docker.");
    assert_eq!(ann.sync().written, ["api.md", "ci/tests.md"]);
    let old = ann.files();
    assert_eq!(bob.sync().added, ["api.md", "ci/tests.md"]);
    assert_eq!(bob.read("api.md").author().agent.as_deref(), Some("builder"));

    bob.correct("api.md", "The API listens on port 9090.");
    bob.memory.forget(&bob.read("ci/tests.md"), None).unwrap();
    bob.sync();
    let report = ann.sync();
    assert_eq!(
        (report.updated, report.forgotten),
        (vec!["api.md".into()], vec!["ci/tests.md".into()])
    );
    assert_eq!(ann.memory.corrections_to("The API listens on port 8080.").unwrap().len(), 1);
    late.sync();
    let new = ann.files();

    ann.fixture.store.admin().gc(Gc::new().old_text(std::time::Duration::ZERO)).unwrap();
    for member in [&ann, &bob, &late] {
        member.check_out(&old);
        member.sync();
        assert_eq!(member.texts(), ["The API listens on port 9090."]);
        assert_eq!(member.files(), new);
        member.assert_at_rest();
        assert_sound(&member.fixture.store);
    }
}

#[test]
fn going_back_to_an_earlier_text_is_no_old_checkout() {
    let ([ann, bob], _folder) = team();
    ann.write("a.md", "Use npm.");
    for (text, by_hand) in
        [("Use pnpm.", false), ("Use npm.", false), ("Use pnpm.", true), ("Use npm.", true)]
    {
        ann.sync();
        bob.sync();
        if by_hand {
            ann.edit("a.md", ann.read("a.md").text(), text);
        } else {
            ann.correct("a.md", text);
        }
        ann.sync();
        bob.sync();
        assert_eq!([ann.texts(), bob.texts()], [[text], [text]]);
    }
}

#[test]
fn hand_edits_that_only_commits_carry_follow_each_other() {
    let ([ann, bob], _folder) = team();
    ann.write("a.md", "Use npm.");
    ann.sync();
    let first = ann.file("a.md");
    for text in ["Use npm.", "Use pnpm.", "Use yarn.", "Use npm.", "Use npm.", "Use pnpm."] {
        let files = [("a.md", first.replace("Use npm.", text)), ("b.md", format!("Plain: {text}"))];
        let files = files.map(|(name, text)| (name.to_owned(), Ok(text.into_bytes())));
        internal::sync_files(&bob.memory, &bob.folder, files, None).unwrap();
        assert_eq!(bob.texts(), [format!("Plain: {text}"), text.to_owned()]);
    }
    assert_eq!(ann.file("a.md"), first);
}

#[test]
fn two_changes_to_one_fact_are_both_kept_until_someone_settles_them() {
    let ([ann, bob], _folder) = team();
    ann.write("api.md", "The API is on port 80.");
    ann.sync();
    bob.sync();
    ann.correct("api.md", "The API is on port 443.");
    bob.correct("api.md", "It has moved behind the gateway.");
    ann.sync();
    assert_eq!(bob.sync().divergent.len(), 2);
    ann.sync();
    assert_eq!(paths(&ann.memory), paths(&bob.memory));
    for member in [&ann, &bob] {
        let [one, other] = &member.records()[..] else { panic!("{:?}", member.records()) };
        assert_eq!((one.rivals(), other.rivals()), (&[other.id()][..], &[one.id()][..]));
        assert_eq!(recalled(&member.memory, "gateway").len(), 2);
        assert_eq!(member.memory.concerns().unwrap()[0].kind, ConcernKind::Divergent);
        member.assert_at_rest();
    }

    // Correcting one side settles nothing.
    assert!(ann.correct("api.md", "It is behind the new gateway.").divergent());
    assert_eq!(ann.memory.concerns().unwrap()[0].kind, ConcernKind::Divergent);
    let sides = ann.records();
    let settled =
        ann.memory.supersede(sides.iter().collect::<Vec<_>>(), "The gateway has port 443.");
    assert!(!settled.unwrap().divergent());
    ann.sync();
    bob.sync();
    for member in [&ann, &bob] {
        assert_eq!(member.texts(), ["The gateway has port 443."]);
        assert_eq!(paths(&member.memory), ["api.md"]);
        assert_eq!(member.memory.concerns().unwrap(), []);
        assert_sound(&member.fixture.store);
    }
    assert_eq!(ann.files().into_keys().collect::<Vec<_>>(), ["api.md"]);
}

#[test]
fn one_change_made_twice_is_one_and_a_change_outlives_a_forgetting() {
    let ([ann, bob], _folder) = team();
    ann.write("a.md", "Old a.");
    ann.write("b.md", "Old b.");
    ann.sync();
    bob.sync();
    for member in [&ann, &bob] {
        member.correct("a.md", "New a.");
        member.write("c.md", "Learned twice.");
    }
    ann.memory.forget(&ann.read("b.md"), None).unwrap();
    bob.correct("b.md", "New b.");
    ann.sync();
    assert_eq!(bob.sync().divergent, ["b.md"]);
    assert_eq!(ann.sync().divergent, ["b.md"]);
    for member in [&ann, &bob] {
        assert_eq!(member.texts(), ["Learned twice.", "New a.", "New b."]);
        member.assert_at_rest();
    }
}

#[test]
fn a_merge_of_facts_and_its_revert_travel() {
    let ([ann, bob], _folder) = team();
    let facts = [ann.write("a.md", "Use pnpm."), ann.write("b.md", "Never use npm.")];
    ann.sync();
    bob.sync();
    let merged = ann.memory.supersede(facts.each_ref(), "Use pnpm. Never use npm.").unwrap();
    assert_eq!(ann.sync().removed, ["b.md"]);
    bob.sync();
    assert_eq!(bob.memory.history(&bob.read("a.md")).unwrap().len(), 3);
    ann.fixture.store.admin().revert(&merged).unwrap();
    assert_eq!([ann.sync().divergent, bob.sync().divergent].concat(), [""; 0]);
    assert_eq!(bob.texts(), ["Never use npm.", "Use pnpm."]);
}

#[test]
fn a_minor_edit_or_a_revert_retracts_nothing_anywhere() {
    let ([ann, bob], _folder) = team();
    let old = ann.write("api.md", "The API listens on port 8080.");
    ann.sync();
    bob.sync();
    ann.memory.supersede(&old, Draft::new("The API listens on port 9090.").minor(true)).unwrap();
    ann.sync();
    assert_eq!(bob.sync().updated, ["api.md"]);
    assert_eq!(bob.memory.corrections_to(old.text()).unwrap().len(), 0);

    let [undone, wrong] =
        [("a.md", "Brokers survive a restart."), ("b.md", "The tests need Docker.")]
            .map(|(path, text)| ann.write(path, text));
    ann.sync();
    bob.sync();
    ann.fixture.store.admin().revert(&undone).unwrap();
    ann.memory.forget(&wrong, None).unwrap();
    ann.sync();
    assert_eq!(bob.sync().forgotten, ["a.md", "b.md"]);
    assert_eq!(
        [undone, wrong].map(|it| bob.memory.corrections_to(it.text()).unwrap().len()),
        [0, 1]
    );
}

#[test]
fn erased_text_is_never_taken_in_again() {
    let ([ann, bob], folder) = team();
    put(folder.path(), "rota.md", "Quentin is off sick.");
    let plain = ann.files();
    ann.sync();
    bob.sync();
    let stamped = ann.files();
    bob.correct("rota.md", "Quentin is off sick until May.");
    let admin = ann.fixture.store.admin();
    admin.erase(&ann.read("rota.md")).unwrap();
    assert_eq!(ann.sync().removed, ["rota.md"]);

    let report = bob.sync();
    assert_eq!((report.forgotten, bob.texts()), (vec!["rota.md".into()], vec![]));
    bob.fixture.store.admin().erase(report.erased[0]).unwrap();
    assert_eq!(bob.sync().erased, []);

    let mut edited = stamped.clone();
    edited.get_mut("rota.md").unwrap().extend(b"Still.\n");
    for old in [plain, stamped, edited] {
        ann.check_out(&old);
        assert_eq!(ann.sync().removed, ["rota.md"]);
    }
    admin.purge().unwrap();
    assert!(!has_bytes(&ann.fixture.store, "Quentin"));
    assert!(ann.files().values().all(|it| !String::from_utf8_lossy(it).contains("rota")));
    assert_sound(&ann.fixture.store);
}

#[test]
fn only_a_file_that_this_folder_has_lost_is_pruned_and_only_when_asked() {
    let ([ann], folder) = team();
    for name in ["gone", "changed", "damaged"] {
        ann.write(&format!("{name}.md"), name);
    }
    ann.sync();
    let files = ann.files();
    fs::remove_file(folder.path().join("gone.md")).unwrap();
    assert_eq!(ann.sync().written, ["gone.md"]);
    assert_eq!(ann.files(), files);

    let prune = || SyncOptions::new().prune(true);
    let elsewhere = tempfile::tempdir().unwrap();
    assert_eq!(ann.memory.sync_dir(elsewhere.path(), prune()).unwrap().forgotten, [""; 0]);
    assert_eq!(kind(ann.memory.sync_dir(folder.path().join("typo"), prune())), ErrorKind::NotFound);

    ann.write("new.md", "new");
    ann.correct("changed.md", "changed again");
    put(folder.path(), "damaged.md", "");
    ["gone.md", "changed.md"]
        .iter()
        .for_each(|it| fs::remove_file(folder.path().join(it)).unwrap());
    let (before, rehearsed) = ((ann.files(), ann.texts()), ann.sync_with(prune().dry_run(true)));
    assert_eq!((ann.files(), ann.texts()), before);
    assert_eq!(rehearsed.forgotten, ["gone.md"]);
    assert_eq!(ann.sync_with(prune()).forgotten, ["gone.md"]);
    assert_eq!(ann.texts(), ["changed again", "damaged", "new"]);
}

#[test]
fn untrusted_and_private_notes_stay_in() {
    let ([ann], folder) = team();
    let agent = ann.fixture.memory(in_shop("builder").session("one"));
    agent.remember("Private.").unwrap();
    agent.as_untrusted().remember(within(ScopeKind::Agent, "From the web.")).unwrap();
    agent.as_untrusted().remember(within(ScopeKind::Workspace, "Proposed.")).unwrap();
    assert_eq!(agent.sync_dir(folder.path(), None).unwrap().written, [""; 0]);
    let loner = ann.fixture.memory(Identity::new().agent("loner"));
    assert_eq!(kind(loner.sync_dir(folder.path(), None)), ErrorKind::InvalidInput);

    let written = agent.sync_dir(folder.path(), ScopeKind::Agent).unwrap().written;
    assert_eq!(written.len(), 1);
    assert!(ann.file(&written[0]).ends_with("Private.\n"));
}

#[test]
fn what_comes_in_obeys_the_policy_and_its_directives_are_listed() {
    let ([ann, bob], _folder) = team();
    let draft = at("deploy.md", "Deploy with fleetup.").pinned(true);
    let draft = draft.triggers([Trigger::literal("git push").intercepting()]);
    ann.memory.remember(draft.evidence([Evidence::command("fleetup --version", "2")])).unwrap();
    ann.sync();
    ann.edit("deploy.md", "---\n", "---\nauthor: operator\n");
    let (files, admin) = (bob.files(), bob.fixture.store.admin());

    set_mode(&bob, Mode::ReadOnly);
    assert_eq!(bob.sync_with(SyncOptions::new()).skipped[0].kind, ErrorKind::Denied);
    set_mode(&bob, Mode::Review);
    let report = bob.sync();
    let listed: Vec<_> = report.directives.iter().map(|it| (it.kind.as_str(), &*it.text)).collect();
    let pin = ("pin", "Deploy with fleetup.");
    assert_eq!(listed, [("command", "fleetup --version"), ("intercept", "git push"), pin]);
    assert_eq!(bob.sync().proposed, ["deploy.md"]);
    assert_eq!((bob.files(), bob.texts()), (files, vec![]));

    let [proposal] = &admin.proposals().unwrap()[..] else { panic!("it was proposed twice") };
    admin.approve(proposal.id).unwrap();
    assert!(!bob.read("deploy.md").author().operator);
    assert_eq!(bob.sync().proposed, [""; 0]);
    assert_eq!(ann.sync().updated, ["deploy.md"]);
    assert_sound(&bob.fixture.store);
}

fn set_mode(member: &Member, mode: Mode) {
    let admin = member.fixture.store.admin();
    admin.update_policy(&workspace(), |policy| policy.mode = mode).unwrap();
}

#[test]
fn a_files_ids_reach_nothing_outside_the_synced_scope() {
    let ([ann], folder) = team();
    let own = ann.write("a.md", "The shop's note.");
    ann.sync();
    let other = ann.fixture.memory(Identity::new().workspace("other").home(ScopeKind::Workspace));
    other.sync_dir(folder.path(), None).unwrap();
    let copy = other.read("a.md", None).unwrap();
    assert_ne!(copy.fact(), own.fact());
    ann.fixture.store.admin().erase(&copy).unwrap();
    other.sync_dir(folder.path(), None).unwrap();
    assert_eq!(ann.texts(), ["The shop's note."]);
}

#[test]
fn a_restored_store_knows_what_it_had_synced() {
    let ([ann, restored], _folder) = team();
    ann.write("a.md", "Old.");
    ann.sync();
    let old = ann.files();
    ann.correct("a.md", "New.");
    ann.sync();
    let mut dump = Vec::new();
    ann.fixture.store.admin().dump(&mut dump).unwrap();
    assert!(String::from_utf8_lossy(&dump).lines().next().unwrap().contains("sync"));
    restored.fixture.store.admin().restore(&dump[..]).unwrap();
    restored.assert_at_rest();
    restored.check_out(&old);
    restored.sync();
    assert_eq!(restored.texts(), ["New."]);
}

#[test]
fn more_files_than_one_commit_takes_all_come_in() {
    let ([ann], folder) = team();
    (0..1010).for_each(|number| put(folder.path(), &format!("{number}.md"), format!("N{number}")));
    assert_eq!(ann.sync().added.len(), 1010);
    assert_eq!(ann.sync().unchanged, 1010);
}

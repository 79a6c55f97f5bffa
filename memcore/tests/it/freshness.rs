use memcore::FreshnessState::*;
use memcore::{Draft, ErrorKind, Evidence, ScopeKind};

use crate::support::*;

#[test]
fn editing_a_cited_file_turns_its_record_stale_until_it_is_confirmed() {
    let (fixture, root) = (Fixture::new(), folder_with(&[("conf/app.toml", "port = 80\n")]));
    let agent = fixture.memory(in_shop("a").root(root.path()));
    let hashed = agent
        .remember(Draft::new("fleetup reads app.toml").evidence([Evidence::file("conf/app.toml")]))
        .unwrap();
    let quoted = agent
        .remember(
            Draft::new("the port is 80").evidence([Evidence::quote("conf/app.toml", "port = 80")]),
        )
        .unwrap();
    let states = || [&hashed, &quoted].map(|record| agent.freshness(record).unwrap().state);
    assert_eq!(states(), [Fresh, Fresh]);
    assert_eq!(fixture.agent("a").freshness(&hashed).unwrap().state, Unchecked);

    put(root.path(), "conf/app.toml", "port = 80\nhost = x\n");
    assert_eq!(states(), [Stale, Fresh]);
    assert_eq!(
        agent.recall("fleetup").unwrap()[0].freshness.reason,
        "\"conf/app.toml\" has changed"
    );
    assert!(
        agent
            .feed()
            .surface("run fleetup")
            .unwrap()
            .text
            .contains("stale: \"conf/app.toml\" has changed")
    );
    assert_eq!(agent.needing_attention().unwrap()[0].0, hashed);

    assert_eq!(agent.confirm(&hashed).unwrap(), hashed);
    assert_eq!(states(), [Fresh, Fresh]);
    put(root.path(), "conf/app.toml", "port = 8\n");
    assert_eq!(states(), [Stale, Stale]);
    assert_eq!(
        kind(agent.remember(Draft::new("x").evidence([Evidence::file("absent")]))),
        ErrorKind::InvalidInput
    );
}

#[cfg(unix)]
#[test]
fn evidence_is_read_only_inside_the_root() {
    let (fixture, outside, root) =
        (Fixture::new(), folder_with(&[("secret", "hunter")]), folder_with(&[]));
    std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
    let agent = fixture.memory(in_shop("a").root(root.path()));
    let guess = |word: &str| {
        agent
            .freshness(
                &agent
                    .remember(Draft::new(word).evidence([Evidence::quote("link/secret", word)]))
                    .unwrap(),
            )
            .unwrap()
    };
    assert_eq!((guess("hunter").state, guess("hunter")), (Unchecked, guess("wrong")));
}

#[test]
fn a_command_is_shown_and_never_run() {
    let (fixture, root) = (Fixture::new(), folder_with(&[]));
    let agent = fixture.memory(in_shop("a").root(root.path()));
    let command = format!("touch {}/ran", root.path().display());
    let record = agent
        .remember(Draft::new("fleetup works").evidence([Evidence::command(&command, "ok")]))
        .unwrap();
    assert!(agent.feed().surface("run fleetup").unwrap().text.contains(&command));
    assert_eq!(
        (agent.freshness(&record).unwrap().state, root.path().join("ran").exists()),
        (Unchecked, false)
    );
    assert_eq!(agent.freshness(&agent.confirm(&record).unwrap()).unwrap().state, Fresh);
}

#[test]
fn a_recheck_falls_due_from_the_last_confirmation() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let record = agent.remember(Draft::new("text").recheck_after(2 * DAY)).unwrap();
    let after = |days: u32| {
        fixture.skip(days * DAY);
        agent.freshness(&record).unwrap().state
    };
    assert_eq!([after(1), after(2)], [Unchecked, Due]);
    agent.confirm(&record).unwrap();
    assert_eq!([after(1), after(2)], [Fresh, Due]);
}

#[test]
fn a_dispute_outlives_a_rename_and_a_promotion_but_not_a_correction() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let disputed =
        agent.dispute(&agent.remember("old").unwrap(), "the logs say otherwise").unwrap();
    let renamed = agent.supersede(&disputed, at("b.md", "old")).unwrap();
    let freshness = agent.freshness(&renamed).unwrap();
    assert!(
        freshness.state == Stale && freshness.reason.ends_with("the logs say otherwise"),
        "{freshness:?}"
    );
    assert_eq!(kind(agent.confirm(&disputed)), ErrorKind::Conflict);

    let promoted = agent.promote(&renamed, ScopeKind::Workspace).unwrap();
    let freshness = fixture.agent("other").freshness(&promoted).unwrap();
    assert!(freshness.state == Stale && !freshness.reason.contains("logs"), "{freshness:?}");
    assert_eq!(
        agent.freshness(&agent.supersede(&promoted, "new").unwrap()).unwrap().state,
        Unchecked
    );
}

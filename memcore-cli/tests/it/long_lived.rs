//! A long history, a transaction that was left open, and a store of an earlier release.

use memcore::{Draft, Identity, ScopeKind, Store, Timestamp};
use serde_json::Value;

use crate::support::{Home, short_id};

#[test]
fn a_history_is_printed_whole_or_in_pages() {
    let home = Home::new();
    let shell = home.shell().with("MEMCORE_STORE", "store");
    let store = Store::open(shell.dir.join("store")).unwrap();
    let memory = store.memory(Identity::new().workspace("shop")).unwrap();
    let mut last = memory.remember(Draft::new("Version 0.").scope(ScopeKind::Workspace)).unwrap();
    for number in 1..70 {
        last = memory.supersede(&last, format!("Version {number}.")).unwrap();
    }
    let id = last.id().short();
    let page = |more: &[&str]| shell.json(&[&["history", &id], more].concat());
    let texts = |page: &Value| -> Vec<String> {
        page.as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap().to_owned()).collect()
    };
    let all = page(&[]);
    assert_eq!(texts(&all), (0..70).map(|n| format!("Version {n}.")).collect::<Vec<_>>());
    assert_eq!(texts(&page(&["-n", "2"])), ["Version 69.", "Version 68."]);
    assert_eq!(texts(&page(&["--after", &short_id(&all[2])])), ["Version 1.", "Version 0."]);
    assert_eq!(texts(&page(&["--after", &short_id(&all[0])])), [""; 0]);

    let graph = shell.ok(&["history", &id]);
    assert!((1..70).all(|n| graph.contains(&format!("-Version {}.\n│  +Version {n}.", n - 1))));
    let one = shell.ok(&["history", &id, "-n", "1", "--after", &id]);
    assert!(
        one.contains("-Version 67.\n│  +Version 68.") && one.matches('○').count() == 1,
        "{one}"
    );
}

#[test]
fn doctor_names_the_process_that_left_a_transaction_open() {
    let home = Home::new();
    let shell = home.shell().with("MEMCORE_STORE", "store");
    let earlier = || Timestamp::from_micros(Timestamp::now().as_micros() - 600_000_000);
    let store = Store::options().clock(earlier).open(shell.dir.join("store")).unwrap();
    let idle = store.memory(Identity::new().agent("a")).unwrap().transaction().unwrap();
    let said = format!("process {} has had a transaction open for 10 minutes", std::process::id());
    let report = shell.run(&["doctor"]).stdout;
    assert!(report.contains(&said), "{report}");
    drop(idle);
    assert!(!shell.run(&["doctor"]).stdout.contains("transaction"));
}

#[test]
fn doctor_says_when_a_store_has_not_been_upgraded() {
    let home = Home::new();
    let shell = home.shell().with("MEMCORE_STORE", "store");
    std::fs::create_dir(shell.dir.join("store")).unwrap();
    let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/../memcore/tests/frozen/1/store.redb");
    std::fs::copy(frozen, shell.dir.join("store/store.redb")).unwrap();
    assert!(shell.run(&["doctor"]).stdout.contains("`memcore upgrade`"));
    assert_eq!(shell.json(&["upgrade"])["previous_format"], 1);
    assert!(!shell.run(&["doctor"]).stdout.contains("`memcore upgrade`"));
}

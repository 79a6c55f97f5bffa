//! A newcomer's mistakes, and where each answer sends them.

use crate::support::Home;

#[test]
fn a_missing_or_guessed_verb_leads_to_a_real_one() {
    let home = Home::new();
    let shell = home.shell().with("MEMCORE_USER", "ann");
    for (arguments, expected) in [
        (&[][..], "a verb is needed"),
        (&["search", "brokers"], "'recall'"),
        (&["approve"], "'review'"),
        (&["recal"], "'recall'"),
        (&["visit", "7003969b4092"], "`memcore grant` lists them"),
    ] {
        let ran = shell.run(arguments);
        assert!(ran.code == 2 && ran.stderr.contains(expected), "{ran:?}");
    }
}

#[test]
fn a_servers_address_without_its_scheme_makes_no_folder() {
    let home = Home::new();
    let shell = home.shell().with("MEMCORE_STORE", "127.0.0.1:7411");
    let ran = shell.with("MEMCORE_TOKEN", "dummy").run(&["remember", "Drain the brokers."]);
    assert!(ran.code == 2 && ran.stderr.contains("http://"), "{ran:?}");
    assert!(!shell.dir.join("127.0.0.1:7411").exists());
}

#[test]
fn whole_store_verbs_say_what_they_acted_on() {
    let home = Home::new();
    let shell = home.shell().with("MEMCORE_STORE", "spare").with("MEMCORE_WORKSPACE", "shop");
    shell.ok(&["remember", "Drain the brokers."]);
    assert!(shell.ok(&["dump", "all.jsonl"]).contains("spare"));
    assert!(shell.ok(&["export", "own", "--agent=builder"]).contains("builder"));
    let shared = shell.ok(&["export", "shared", "--agent=builder", "--scope=workspace"]);
    assert!(shared.contains("shop") && !shared.contains("builder"), "{shared}");
    assert!(shell.ok(&["export-user", "nobody", "nobody.jsonl"]).contains("Check the name"));
    assert!(shell.ok(&["drop-workspace", "shopp", "--yes"]).contains("Check the name"));
}

//! A branch's notes follow its code into the trunk, however git takes it there.

use serde_json::json;

use crate::hook_support::Client;
use crate::support::{Home, Shell};

const NONE: [&str; 0] = [];
const CODE: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";

fn repository(home: &Home, schema: &str) -> Shell {
    let mut shell = home.repository("shop").with("MEMCORE_USER", "me");
    shell = match crate::postgres::on_server(&shell, schema) {
        Some((shell, url, _)) => shell.with("MEMCORE_STORE", &url),
        None => shell.with("MEMCORE_STORE", shell.home.join("store").to_str().unwrap()),
    };
    shell.commit("code.txt", CODE);
    shell
}

fn edit(shell: &Shell, from: &str, to: &str) {
    let code = std::fs::read_to_string(shell.dir.join("code.txt")).unwrap();
    shell.commit("code.txt", &code.replace(from, to));
}

/// Makes a branch with two commits of its own and a note, and goes back to the trunk.
fn work_on(shell: &Shell, branch: &str) {
    shell.git(&["checkout", "-b", branch]);
    shell.remember(&[&format!("Learned on {branch}."), "--path", &format!("{branch}.md")]);
    shell.commit(&format!("{branch}.txt"), "begun");
    shell.commit(&format!("{branch}.txt"), "finished");
    shell.git(&["checkout", "main"]);
}

fn squash(shell: &Shell, branch: &str) {
    shell.git(&["merge", "--squash", branch]);
    shell.git(&["commit", "--message", "Squashed"]);
}

fn names(branches: &serde_json::Value) -> Vec<&str> {
    branches.as_array().unwrap().iter().map(|it| it["branch"].as_str().unwrap()).collect()
}

/// The branches whose work the trunk is known to have.
fn merged(shell: &Shell) -> Vec<String> {
    names(&shell.json(&["merge", "--merged", "--dry-run"])).into_iter().map(Into::into).collect()
}

/// Starts sessions until one is briefed with `text`. A busy machine may need several.
fn start_until_told(shell: &Shell, text: &str) {
    let is_told = |number: usize| {
        let fields = json!({"session_id": format!("{text}{number}")});
        let client = Client { shell: shell.clone(), fields, flags: vec!["hook"] };
        let event = client.payload("SessionStart", json!({"source": "startup"}));
        shell.run_with_input(&["hook"], event).stdout.contains(text)
    };
    assert!((0..40).any(is_told), "no session was told {text:?}");
}

#[test]
fn a_squash_or_a_rebase_is_noticed_while_the_branch_exists() {
    for how in ["squash", "rebase"] {
        let home = Home::new();
        let shop = repository(&home, &format!("noticed_{how}"));
        for (key, value) in [("color.ui", "always"), ("diff.noprefix", "true")] {
            shop.git(&["config", key, value]);
        }
        work_on(&shop, "fix");
        shop.git(&["checkout", "fix"]);
        edit(&shop, "two", "2");
        shop.write("[ünï] *.bin", "\0binary");
        shop.git(&["add", "."]);
        shop.git(&["commit", "--message", "Add a picture"]);
        shop.git(&["checkout", "main"]);
        // The trunk changes the lines round the branch's before the merge, and its own after.
        edit(&shop, "four", "4");
        assert!(shop.ok(&["status"]).contains("Nothing needs you"));
        match how {
            "squash" => squash(&shop, "fix"),
            _ => shop.git(&["cherry-pick", "main..fix"]),
        }
        assert_eq!(merged(&shop), ["fix"], "{how}");
        edit(&shop, "2", "II");
        let status = shop.ok(&["status"]);
        assert!(status.contains("fix (merged in git) holds 1 change"), "{how}: {status}");

        shop.git(&["checkout", "fix"]);
        shop.commit("more.txt", "not yet in the trunk");
        assert_eq!(names(&shop.json(&["status"])["finished_branches"]), NONE, "{how}");
    }
}

#[test]
fn work_that_the_trunk_lacks_is_never_taken_as_merged() {
    let home = Home::new();
    let shop = repository(&home, "unmerged");
    for branch in ["partly", "abandoned", "undone", "deleted"] {
        work_on(&shop, branch);
    }
    for branch in ["idle", "caught-up"] {
        shop.git(&["branch", branch]);
        shop.remember(&["Only a plan.", "--branch", branch]);
    }
    shop.git(&["cherry-pick", "partly~1"]);
    shop.git(&["branch", "-D", "deleted"]);
    for (branch, command) in [
        ("undone", &["revert", "--no-edit", "HEAD", "HEAD~1"][..]),
        ("abandoned", &["reset", "--hard", "main"]),
        ("caught-up", &["merge", "main"]),
    ] {
        shop.git(&["checkout", branch]);
        shop.git(command);
    }
    shop.git(&["checkout", "main"]);
    shop.commit("later.txt", "later");
    assert_eq!(merged(&shop), NONE);
    assert_eq!(shop.ok(&["merge", "--merged"]), "No merged branch holds notes.\n");
}

#[test]
fn one_command_merges_every_merged_branch_that_does_not_clash() {
    let home = Home::new();
    let shop = repository(&home, "merged_all");
    for branch in ["clashing", "gone", "joined", "open", "rebased", "updated"] {
        work_on(&shop, branch);
    }
    shop.remember(&["The trunk's own.", "--path", "clashing.md"]);
    for branch in ["clashing", "gone", "updated"] {
        squash(&shop, branch);
    }
    shop.git(&["branch", "-D", "gone"]);
    shop.git(&["merge", "--no-edit", "joined"]);
    shop.git(&["rebase", "main", "rebased"]);
    shop.git(&["checkout", "main"]);
    shop.git(&["merge", "--ff-only", "rebased"]);
    shop.git(&["checkout", "updated"]);
    shop.git(&["merge", "--no-edit", "main"]);
    shop.git(&["checkout", "main"]);

    assert!(shop.ok(&["status"]).contains("gone (deleted in git, and merged)"));
    let ran = shop.run(&["merge", "--merged"]);
    assert!(ran.code == 3 && ran.stdout.contains("Left clashing"), "{ran:?}");
    let learned = ["gone", "joined", "rebased", "updated"].map(|it| format!("Learned on {it}."));
    assert_eq!(shop.texts(), [&learned[..], &["The trunk's own.".to_owned()]].concat());
    assert_eq!(names(&shop.json(&["status"])["finished_branches"]), ["clashing"]);
}

#[test]
fn a_session_merges_them_only_if_the_operator_has_chosen_that() {
    let home = Home::new();
    let shop = repository(&home, "merged_unasked");
    shop.ok(&["init"]);
    shop.remember(&["The trunk's own.", "--path", "clashing.md"]);
    // Branches are examined latest first, so by the time that `fix` is merged, all have been.
    for branch in ["fix", "clashing", "open"] {
        work_on(&shop, branch);
    }
    squash(&shop, "fix");
    squash(&shop, "clashing");
    start_until_told(&shop, "The trunk");
    assert_eq!(shop.texts(), ["The trunk's own."]);

    shop.ok(&["init", "--auto-merge"]);
    assert_eq!(shop.json(&["init"])["auto_merge"], true);
    shop.ok(&["policy", "review"]);
    start_until_told(&shop, "trunk's own");
    assert_eq!(shop.texts(), ["The trunk's own."]);
    shop.ok(&["policy", "open"]);
    start_until_told(&shop, "Learned on fix.");
    assert_eq!(shop.texts(), ["Learned on fix.", "The trunk's own."]);

    // A merge that the operator takes back is not made again.
    work_on(&shop, "next");
    squash(&shop, "next");
    shop.ok(&["revert", &crate::support::short_id(&shop.json(&["list", "--prefix", "fix"])[0])]);
    start_until_told(&shop, "Learned on next.");
    assert_eq!(shop.texts(), ["Learned on next.", "The trunk's own."]);
    assert_eq!(shop.json(&["init", "--no-auto-merge"])["auto_merge"], false);
}

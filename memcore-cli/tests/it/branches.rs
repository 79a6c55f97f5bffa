//! Notes follow the branch that they were learned on.

use crate::support::{Home, Shell};

const NONE: [&str; 0] = [];

fn scope_of_a_write(shell: &Shell, flags: &[&str]) -> String {
    let record = shell.json(&[&["remember", "a probe"], flags].concat());
    record["scope"]["kind"].as_str().unwrap().to_owned()
}

#[test]
fn a_renamed_branch_keeps_its_notes_and_its_old_name_starts_empty() {
    let home = Home::new();
    let trunk = home.repository("shop");
    let branch = trunk.worktree("wip#\"1");
    branch.commit("fix.txt", "work");
    branch.remember(&["first"]);
    branch.git(&["branch", "-m", "fix/login"]);
    assert_eq!(branch.texts(), ["first"]);
    trunk.remember(&["second", "--branch", "fix/login"]);
    trunk.git(&["branch", "-m", "fix/login", "fix/auth"]);
    trunk.git(&["reflog", "expire", "--expire=now", "--all"]);
    trunk.git(&["pack-refs", "--all"]);
    assert_eq!(branch.texts(), ["first", "second"]);
    assert_eq!(branch.json(&["status"])["branch"], "fix/auth");
    assert!(trunk.ok(&["status"]).contains("Nothing needs you"));

    trunk.git(&["checkout", "-b", "wip#\"1"]);
    assert_eq!(trunk.texts(), NONE);
    trunk.remember(&["another's"]);
    assert_eq!(branch.texts(), ["first", "second"]);
    trunk.git(&["checkout", "main"]);
    trunk.ok(&["merge", "fix/auth"]);
    assert_eq!(trunk.texts(), ["first", "second"]);
}

#[test]
fn a_deleted_branchs_notes_stay_out_of_the_next_of_its_name_and_can_be_reached() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init"]);
    for round in ["one", "two", "three"] {
        shop.git(&["checkout", "-b", "fix"]);
        assert_eq!(shop.texts(), NONE);
        shop.commit("fix.txt", round);
        shop.remember(&[round]);
        assert_eq!(shop.texts(), [round]);
        shop.git(&["checkout", "main"]);
        if round != "two" {
            shop.git(&["merge", "fix"]);
        }
        shop.git(&["branch", "-D", "fix"]);
    }
    shop.git(&["branch", "fix"]);
    let status = shop.ok(&["status"]);
    assert!(status.contains("fix~1 (deleted") && status.contains("fix~3 (deleted"), "{status}");
    shop.ok(&["merge", "fix~1"]);
    shop.ok(&["merge", "fix~3"]);
    assert_eq!(shop.texts(), ["one", "three"]);
}

#[test]
fn a_branch_that_is_restored_with_its_commits_has_its_notes() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.git(&["checkout", "-b", "fix"]);
    shop.commit("fix.txt", "work");
    shop.remember(&["kept"]);
    shop.git(&["checkout", "--detach"]);
    shop.git(&["branch", "-D", "fix"]);
    shop.git(&["checkout", "-b", "fix"]);
    assert_eq!(shop.texts(), ["kept"]);
}

#[test]
fn a_copy_has_notes_of_its_own_and_a_forced_rename_replaces_them() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.git(&["checkout", "-b", "original"]);
    shop.remember(&["of the original"]);
    shop.git(&["branch", "-c", "copy"]);
    shop.git(&["checkout", "copy"]);
    assert_eq!(shop.texts(), NONE);
    shop.remember(&["of the copy"]);
    shop.git(&["branch", "-M", "original"]);
    assert_eq!(shop.texts(), ["of the copy"]);
    shop.remember(&["again"]);
    assert_eq!(shop.texts(), ["again", "of the copy"]);
}

#[test]
fn init_ties_notes_from_before_to_their_branch() {
    let home = Home::new();
    let shop = home.repository("shop");
    home.shell().remember(&["earlier", "--workspace", "shop", "--branch", "fix"]);
    shop.git(&["checkout", "-b", "fix"]);
    shop.ok(&["init", "--workspace", "shop"]);
    shop.git(&["branch", "-m", "renamed"]);
    assert_eq!(shop.texts(), ["earlier"]);
}

#[test]
fn a_renamed_trunk_is_the_trunk_until_another_takes_its_place() {
    for name in ["main", "release"] {
        let home = Home::new();
        let shop = home.shell().cd("shop");
        shop.git(&["init", "--initial-branch=master"]);
        shop.commit("first.txt", "first");
        shop.ok(&["init"]);
        shop.git(&["branch", "-m", name]);
        shop.remember(&["named", "--branch", name]);
        assert_eq!(shop.texts(), ["named"]);
        assert_eq!(scope_of_a_write(&shop, &[]), "workspace");
        shop.git(&["branch", "-m", "topic"]);
        shop.git(&["branch", "master"]);
        assert_eq!(scope_of_a_write(&shop, &[]), "branch");
    }
}

#[test]
fn first_writes_at_the_same_moment_agree_on_the_branchs_scope() {
    let home = Home::new();
    let branch = home.repository("shop").worktree("fix");
    std::thread::scope(|scope| {
        for number in 0..8 {
            let branch = &branch;
            scope.spawn(move || branch.remember(&[&format!("note {number}")]));
        }
    });
    branch.git(&["branch", "-m", "renamed"]);
    assert_eq!(branch.texts().len(), 8);
}

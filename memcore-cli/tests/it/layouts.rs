//! Repositories that are not one `.git` folder in a checkout.

use std::fs;

use serde_json::json;

use crate::doctor::amiss;
use crate::hook_support::Project;
use crate::init::{LOCAL, STATE, parsed};
use crate::support::{Home, Shell};

const NONE: [&str; 0] = [];

fn add_submodule(home: &Home, project: &Shell, path: &str) -> Shell {
    let source = home.repository("library").dir;
    let allow = "protocol.file.allow=always";
    project.git(&["-c", allow, "submodule", "add", source.to_str().unwrap(), path]);
    project.cd(path)
}

#[test]
fn a_submodule_or_nested_clone_has_the_projects_memory_until_it_is_set_up() {
    let project = Project::new();
    let shop = &project.shell;
    shop.remember(&["Drain first.", "--intercept", "fleetup"]);
    let submodule = add_submodule(&project.home, shop, "vendor/lib");
    shop.git(&["clone", "../library", "vendor/lib/deps/clone"]);
    shop.git(&["checkout", "-b", "fix"]);
    for (inner, session) in [(&submodule, "one"), (&submodule.cd("deps/clone/src"), "two")] {
        let mut client = project.client(session);
        client.shell = inner.clone();
        assert_eq!(client.bash("fleetup")["permissionDecision"], "deny");
        let scope = inner.json(&["remember", session])["scope"].clone();
        assert_eq!([&scope["workspace"], &scope["branch"]], ["shop", "fix"]);
    }
    assert!(amiss(&submodule).contains(&"warning workspace".to_owned()));
    submodule.ok(&["init"]);
    assert_eq!(submodule.texts(), NONE);
    assert_eq!(shop.texts().len(), 3);
}

#[test]
fn a_first_write_in_a_submodule_is_the_projects_and_dotfiles_own_no_project() {
    let home = Home::new();
    home.repository(".").remember(&["about dotfiles"]);
    let shop = home.repository("shop");
    add_submodule(&home, &shop, "lib").remember(&["about the shop"]);
    assert_eq!(shop.texts(), ["about the shop"]);
}

#[test]
fn each_worktree_of_a_bare_repository_is_wired_as_the_client_looks_for_it() {
    let home = Home::new();
    home.repository("origin");
    home.shell().git(&["clone", "--bare", "origin", "shop.git"]);
    let bare = home.shell().cd("shop.git");
    let [one, two] = ["one", "two"].map(|branch| bare.worktree(branch));
    one.ok(&["init", "--capture"]);
    assert!(parsed(&one, STATE)["projects"][bare.dir.to_str().unwrap()].is_object());
    assert_eq!([amiss(&one), amiss(&two)], [NONE; 2]);
    assert_eq!(bare.json(&["remember", "shared"])["scope"]["kind"], "workspace");
    assert_eq!(two.texts(), ["shared"]);

    let late = bare.worktree("late");
    assert_eq!(amiss(&one), ["warning worktrees"]);
    assert!(amiss(&late).contains(&"problem hooks".to_owned()));
    assert_eq!(late.json(&["init"])["capture"], true);
    assert_eq!(amiss(&late), NONE);
    two.ok(&["init", "--undo"]);
    assert!([&one, &two, &late].iter().all(|it| !it.dir.join(LOCAL).exists()));
    assert!(!one.dir.join(STATE).exists());
}

#[test]
fn a_separate_git_dir_is_wired_for_its_checkout_and_its_worktrees() {
    for git_dir in ["apart", "kept/.git"] {
        let home = Home::new();
        home.repository("origin");
        home.shell().cd("kept");
        home.shell().git(&["clone", "--separate-git-dir", git_dir, "origin", "shop"]);
        let shop = home.shell().cd("shop");
        shop.ok(&["init"]);
        assert!(parsed(&shop, STATE)["projects"][shop.dir.to_str().unwrap()].is_object());
        let linked = shop.worktree("topic");
        linked.ok(&["init", "--user", "ana"]);
        assert_eq!([amiss(&shop), amiss(&linked)], [NONE; 2], "{git_dir}");
        linked.ok(&["init", "--undo"]);
        assert!(!shop.dir.join(LOCAL).exists() && !shop.dir.join(STATE).exists(), "{git_dir}");
    }
}

#[test]
fn git_dir_is_followed_or_refused() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.git(&["checkout", "-b", "fix"]);
    let git_dir = shop.dir.join(".git");
    for place in [home.shell().cd("plain"), home.repository("other")] {
        let moved = place.with("GIT_DIR", git_dir.to_str().unwrap());
        assert_eq!(moved.json(&["remember", "there"])["scope"]["branch"], "fix");
        assert_eq!(place.with("GIT_DIR", "nowhere").run(&["remember", "lost"]).code, 8);
        assert_eq!(place.texts(), NONE);
    }
    assert_eq!(shop.texts(), ["there"]);
}

#[test]
fn a_branch_that_cannot_be_told_is_an_error() {
    let home = Home::new();
    let shop = home.shell().cd("shop");
    // A git that cannot make a reftable is the old git itself.
    if shop.try_git(&["init", "--initial-branch=main", "--ref-format=reftable"]) {
        shop.commit("first.txt", "first");
        shop.ok(&["init"]);
        shop.git(&["checkout", "-b", "fix"]);
        assert_eq!(shop.json(&["remember", "on fix"])["scope"]["branch"], "fix");
    } else {
        shop.git(&["init"]);
        shop.ok(&["init"]);
        shop.write(".git/HEAD", "ref: refs/heads/.invalid\n");
        shop.cd(".git/reftable");
    }
    let old = shop.with_program("git", "echo 'fatal: unknown extension' >&2; exit 128");
    let ran = old.run(&["remember", "lost"]);
    assert!(ran.code == 8 && ran.stderr.contains("unknown extension"), "{ran:?}");
    assert!(amiss(&old).contains(&"problem workspace".to_owned()));

    let plain = home.repository("plain");
    let linked = plain.worktree("topic");
    let without_git = linked.with("PATH", "/nowhere");
    assert_eq!(without_git.json(&["remember", "on topic"])["scope"]["branch"], "topic");
    plain.write(".git/HEAD", "garbage");
    assert_eq!(plain.run(&["remember", "lost"]).code, 2);
    fs::rename(&plain.dir, plain.home.join("moved")).unwrap();
    assert!(linked.run(&["remember", "lost"]).stderr.contains("git worktree repair"));
}

#[test]
#[cfg(unix)]
fn another_users_repository_is_used_only_if_git_would() {
    let home = Home::new();
    let shop = home.repository("shop");
    // Only root can give a folder away.
    if std::os::unix::fs::chown(shop.dir.join(".git"), Some(54_321), None).is_err() {
        return;
    }
    let ran = shop.run(&["remember", "refused"]);
    assert!(ran.code == 4 && ran.stderr.contains("safe.directory"), "{ran:?}");
    home.shell().git(&["config", "--global", "safe.directory", shop.dir.to_str().unwrap()]);
    assert_eq!(shop.json(&["remember", "allowed"])["scope"]["kind"], "workspace");
}

#[test]
fn a_second_jj_workspace_shares_the_workspace_and_a_clone_cannot_pose_as_one() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.write(".jj/repo/store/git_target", "../../../.git");
    shop.ok(&["init"]);
    shop.git(&["checkout", "-b", "fix"]);
    shop.remember(&["on the first's branch"]);
    let second = home.shell().cd("second");
    second.write(".jj/repo", "../../shop/.jj/repo");
    assert_eq!(second.cd("src").json(&["remember", "shared"])["scope"]["kind"], "workspace");
    assert_eq!(second.texts(), ["shared"]);
    second.ok(&["init"]);
    assert_eq!([amiss(&shop), amiss(&second)], [NONE; 2]);

    let clone = home.repository("clone").cd("sub");
    clone.write(".jj/repo", "../../../shop/.jj/repo");
    assert_eq!(clone.json(&["list"]), json!([]));
}

use crate::support::*;

#[test]
fn repositories_with_like_names_are_separate_workspaces_and_a_clone_claims_nothing() {
    let home = Home::new();
    let paths = ["work/app", "home/app", "a-b", "a/b", "部署", "计划"];
    let shells = paths.map(|path| home.repository(path));
    shells.iter().zip(paths).for_each(|(shell, path)| drop(shell.remember(&[path])));
    for (shell, path) in shells.iter().zip(paths) {
        assert_eq!(shell.texts(), [path]);
    }
    home.shell().git(&["clone", "work/app", "elsewhere/app"]);
    let clone = home.shell().cd("elsewhere/app");
    assert!(clone.texts().is_empty() && !clone.dir.join(".git/memcore.json").exists());
}

#[test]
fn memory_outlives_a_subfolder_a_worktree_and_a_move() {
    let home = Home::new();
    let main = home.repository("shop");
    main.cd("deep/down").remember(&["from a subfolder"]);
    let linked = main.worktree("feature");
    linked.remember(&["from a worktree", "--scope", "workspace"]);
    linked.remember(&["on the branch"]);
    main.git(&["worktree", "remove", "../feature"]);
    std::fs::remove_dir_all(main.dir.join("deep")).unwrap();
    std::fs::rename(&main.dir, main.home.join("renamed")).unwrap();

    let moved = home.shell().cd("renamed");
    assert_eq!(moved.texts(), ["from a subfolder", "from a worktree"]);
    moved.git(&["checkout", "feature"]);
    assert_eq!(moved.texts().len(), 3);
}

#[test]
fn a_directorys_memory_is_seen_in_it_and_below() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.cd("src").remember(&["about src", "--scope", "dir"]);
    assert_eq!(
        [shell.cd("src/api"), shell.cd("src2"), shell].map(|shell| shell.texts().len()),
        [1, 0, 0]
    );
}

#[test]
fn three_worktrees_stay_apart_and_merge_brings_one_back() {
    let home = Home::new();
    let trunk = home.repository("shop");
    let [port, retired, layout] =
        ["port 80", "retired", "old layout"].map(|text| trunk.remember(&[text]));
    let [refactor, hotfix, spike] =
        ["feature/refactor", "hotfix", "spike"].map(|branch| trunk.worktree(branch));
    assert_eq!(refactor.run(&["supersede", &layout, "where?"]).code, 2);
    refactor.ok(&["supersede", &layout, "new layout", "--scope", "branch"]);
    hotfix.remember(&["hot"]);
    spike.remember(&["idea"]);
    trunk.ok(&["supersede", &port, "port 8080"]);
    trunk.ok(&["forget", &retired]);
    assert_eq!(refactor.texts(), ["new layout", "port 8080"]);
    assert_eq!(hotfix.texts(), ["hot", "old layout", "port 8080"]);
    assert_eq!(spike.texts(), ["idea", "old layout", "port 8080"]);

    refactor.commit("b.txt", "refactor");
    trunk.git(&["merge", "feature/refactor"]);
    trunk.git(&["worktree", "remove", "../spike"]);
    trunk.git(&["branch", "-D", "spike"]);
    let status = trunk.ok(&["status"]);
    assert!(
        status.contains("feature/refactor (merged in git) holds 1 change")
            && status.contains("spike (deleted in git)")
            && !status.contains("hotfix ("),
        "{status}"
    );

    assert!(refactor.ok(&["merge", "--dry-run"]).contains("-old layout\n+new layout"));
    assert_eq!([trunk.run(&["merge"]).code, trunk.run(&["merge", "typo"]).code], [2, 1]);
    trunk.ok(&["merge", "feature/refactor"]);
    trunk.ok(&["drop", "branch", "--branch", "spike", "--yes"]);
    assert_eq!(
        (trunk.texts(), hotfix.texts().len()),
        (vec!["new layout".into(), "port 8080".into()], 3)
    );
    assert!(trunk.ok(&["status"]).contains("Nothing needs you"));
}

#[test]
fn a_clash_is_shown_and_resolved_by_id() {
    let home = Home::new();
    let trunk = home.repository("shop");
    let base = trunk.remember(&["base"]);
    let branch = trunk.worktree("b");
    branch.ok(&["supersede", &base, "ours", "--scope", "branch"]);
    let theirs = short_id(&trunk.json(&["supersede", &base, "theirs"]));
    assert!(trunk.ok(&["status"]).contains("Divergent facts (1)"));
    let refused = branch.run(&["merge"]);
    assert!(
        refused.code == 3 && refused.stderr.contains(&format!("--resolve {theirs}=ours")),
        "{refused:?}"
    );
    branch.ok(&["merge", "--resolve", &format!("{theirs}=ours")]);
    assert_eq!(trunk.texts(), ["ours"]);
}

#[test]
fn a_rebase_keeps_the_branch_and_a_detached_head_has_none() {
    let home = Home::new();
    let trunk = home.repository("shop");
    let branch = trunk.worktree("feature");
    branch.remember(&["on the branch"]);
    branch.commit("first.txt", "ours");
    trunk.commit("first.txt", "theirs");
    for backend in ["--merge", "--apply"] {
        assert!(
            !branch.try_git(&["rebase", backend, "main"]),
            "the rebase should stop at a conflict"
        );
        assert_eq!(branch.texts(), ["on the branch"]);
        branch.git(&["rebase", "--abort"]);
    }
    branch.git(&["checkout", "--detach"]);
    assert!(branch.texts().is_empty());
}

#[test]
fn a_trunk_of_any_name_is_the_workspace() {
    let home = Home::new();
    let shell = home.shell().cd("shop");
    shell.git(&["init", "--initial-branch=develop"]);
    assert_eq!(shell.json(&["remember", "text"])["scope"]["kind"], "workspace");
    assert_eq!(home.shell().json(&["remember", "outside any repository"])["scope"]["kind"], "user");
}

#[test]
fn first_writes_at_the_same_moment_agree_on_the_workspace() {
    let home = Home::new();
    let shell = home.repository("shop");
    std::thread::scope(|scope| {
        for number in 0..8 {
            let shell = &shell;
            scope.spawn(move || shell.remember(&[&format!("note {number}")]));
        }
    });
    assert_eq!(shell.texts().len(), 8);
}

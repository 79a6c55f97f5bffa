//! A team's memory in git: `init --team`, `sync`, and what the hook takes in.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::hook_support::Client;
use crate::support::{Home, Shell};

const OLD: &str = "The API listens on port 8080.";
const NEW: &str = "The API listens on port 9090.";
const FILE: &str = ".memcore/notes/api.md";

/// A repository that has committed one pinned note for its team.
fn origin(home: &Home) -> Shell {
    let ann = home.repository("shop");
    ann.ok(&["init", "--workspace=shop"]);
    ann.remember(&[OLD, "--path=api.md", "--pin"]);
    ann.ok(&["--agent=critic", "remember", "A private doubt."]);
    ann.ok(&["init", "--team"]);
    commit(&ann);
    ann
}

fn commit(shell: &Shell) {
    shell.git(&["add", ".memcore"]);
    shell.git(&["commit", "--message=Notes"]);
}

fn clone(origin: &Shell, home: &Home, name: &str) -> Shell {
    home.shell().git(&["clone", origin.dir.to_str().unwrap(), name]);
    home.shell().cd(name)
}

fn edit(shell: &Shell, old: &str, new: &str) {
    shell.write(FILE, &fs::read_to_string(shell.dir.join(FILE)).unwrap().replace(old, new));
}

fn session(shell: &Shell, id: &str) -> Client {
    Client { shell: shell.clone(), fields: json!({"session_id": id}), flags: vec!["hook"] }
}

/// Waits for the process that a hook leaves behind, which on a busy machine outlasts it.
fn wait_for(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_clone_starts_with_the_teams_memory_and_follows_the_trunk() {
    let (anns, bobs) = (Home::new(), Home::new());
    let ann = origin(&anns);
    let bob = clone(&ann, &bobs, "elsewhere");
    let rehearsed = bob.json(&["init", "--dry-run"]);
    assert_eq!(
        (&rehearsed["workspace"], &rehearsed["team"]["report"]),
        (&json!("shop"), &json!(null))
    );
    assert!(bob.ok(&["init"]).contains(&format!("pin api.md: {OLD}")));
    assert_eq!(bob.texts(), [OLD]);
    let running = session(&bob, "one");
    assert!(running.start("startup").contains(OLD));

    // The pull goes to the trunk while another branch is checked out, with an edit of its own.
    edit(&ann, OLD, NEW);
    commit(&ann);
    bob.git(&["checkout", "-b", "work"]);
    edit(&bob, OLD, "Unreviewed.");
    bob.git(&["fetch", "origin", "main:main"]);
    let mut told = running.prompt("Carry on.");
    wait_for(|| bob.texts() == [NEW]);
    told += &running.prompt("And again.");
    assert!(told.contains(NEW) && told.contains("corrected"), "{told}");
    assert!(session(&bob, "two").start("startup").contains(NEW));
    assert!(fs::read_to_string(bob.dir.join(FILE)).unwrap().contains("Unreviewed."));
}

#[test]
fn status_says_what_is_left_to_do_and_nothing_is_committed_for_the_user() {
    let home = Home::new();
    let ann = origin(&home);
    assert!(ann.ok(&["status"]).contains("in step"));
    ann.remember(&["The tests need Docker.", "--path=tests.md"]);
    assert!(ann.ok(&["status"]).contains("1 file to write"));
    assert_eq!(ann.ok(&["sync", "--dry-run"]), "written tests.md\nWould sync: 1 file written.\n");
    assert_eq!(ann.cd("src").json(&["sync"])["written"], json!(["tests.md"]));
    let status = ann.ok(&["status"]);
    assert!(status.contains("1 file to commit") && !status.contains("Nothing needs"), "{status}");
    commit(&ann);
    assert_eq!(ann.json(&["status"])["team"]["to_commit"], 0);
    assert_eq!(fs::read_dir(ann.dir.join(".memcore/notes")).unwrap().count(), 2);

    ann.write(".gitignore", ".memcore/\n");
    assert!(ann.ok(&["status"]).contains("git ignores"));
    ann.ok(&["init", "--undo"]);
    assert_eq!(ann.run(&["sync"]).code, 2);
}

#[test]
fn an_old_commit_or_a_branch_changes_no_memory_and_cannot_prune() {
    let home = Home::new();
    let ann = origin(&home);
    ann.git(&["checkout", "-b", "theirs"]);
    edit(&ann, OLD, "Unreviewed.");
    ann.write(".memcore/notes/new.md", "Also unreviewed.");
    commit(&ann);
    ann.remember(&["Learned on the branch.", "--scope=workspace", "--path=learned.md"]);
    let report = ann.json(&["sync"]);
    assert_eq!(
        [&report["left"], &report["written"]],
        [&json!(["api.md", "new.md"]), &json!(["learned.md"])]
    );
    commit(&ann);
    for place in ["theirs", "theirs~1", "main~1"] {
        ann.git(&["checkout", "--force", place]);
        assert_eq!(ann.run(&["sync", "--prune"]).code, 4);
        ann.ok(&["sync"]);
        session(&ann, place).start("startup");
        assert_eq!(ann.texts(), ["Learned on the branch.", OLD]);
        ann.git(&["clean", "--force", "-d", ".memcore"]);
    }
    ann.git(&["checkout", "--force", "main"]);
    fs::remove_file(ann.dir.join(FILE)).unwrap();
    assert_eq!(ann.json(&["sync", "--prune"])["forgotten"], json!(["api.md"]));
    assert_eq!(ann.texts(), ["Learned on the branch."]);
}

#[test]
fn a_clone_cannot_name_another_workspace_a_store_or_a_fleet() {
    let (theirs, own) = (Home::new(), Home::new());
    let (stranger, payments) = (origin(&theirs), own.repository("payments"));
    payments.ok(&["--workspace=payments", "remember", "Ours alone."]);
    own.repository("empty").ok(&["init", "--workspace=empty"]);
    let planted = own.shell().dir.join("planted");
    for (number, name) in ["payments", "empty", "(not yet named)"].into_iter().enumerate() {
        let manifest = json!({"workspace": name, "store": planted, "fleet": "all"});
        stranger.commit(".memcore/team.json", &manifest.to_string());
        let clone = clone(&stranger, &own, &format!("clone{number}"));
        assert_eq!(clone.texts(), [""; 0]);
        let set_up = clone.json(&["init"]);
        assert_ne!(set_up["workspace"], name);
        assert_ne!(set_up["team"]["warnings"], json!([]));
        assert_eq!(clone.texts(), [OLD]);
    }
    assert_eq!(payments.with("MEMCORE_WORKSPACE", "payments").texts(), ["Ours alone."]);
    assert!(!planted.exists());

    let consenting = clone(&stranger, &own, "consenting");
    consenting.ok(&["init", "--workspace=payments"]);
    assert_eq!(consenting.texts(), ["Ours alone.", OLD]);
}

#[test]
#[cfg(unix)]
fn bad_files_in_a_commit_are_named_and_the_rest_arrive() {
    let (anns, bobs) = (Home::new(), Home::new());
    let ann = origin(&anns);
    let bob = clone(&ann, &bobs, "shop");
    bob.ok(&["init"]);
    bobs.shell().write("diary.md", "Not for agents.");
    std::os::unix::fs::symlink("../../../diary.md", ann.dir.join(".memcore/notes/link.md"))
        .unwrap();
    ann.write(".memcore/notes/huge.md", &"word ".repeat(1_000_000));
    ann.write(".memcore/notes/merged.md", "<<<<<<< HEAD\nOne.\n=======\nTwo.\n>>>>>>> main\n");
    ann.write(".memcore/notes/good.md", "Good.");
    commit(&ann);
    bob.git(&["pull"]);
    session(&bob, "one").start("startup");
    wait_for(|| bob.run(&["doctor"]).stdout.contains("merged.md"));
    assert_eq!(bob.texts(), ["Good.", OLD]);
    let synced = bob.run(&["sync"]);
    assert_eq!(synced.code, 2);
    for output in [synced.stdout, bob.ok(&["status"]), bob.ok(&["init"])] {
        for cause in
            ["huge.md: the file has", "link.md: it is a symbolic", "merged.md: it has git's"]
        {
            assert!(output.contains(cause), "{output}");
        }
    }
}

#[test]
#[cfg(unix)]
fn a_linked_team_folder_is_neither_read_nor_written() {
    let home = Home::new();
    let shop = home.repository("shop");
    home.shell().write("private/notes/diary.md", "Not for agents.");
    std::os::unix::fs::symlink("../private", shop.dir.join(".memcore")).unwrap();
    commit(&shop);
    assert_eq!(shop.run(&["init", "--team"]).code, 4);
    assert!(shop.ok(&["init"]).contains("symbolic link"));
    assert_eq!((shop.run(&["sync"]).code, shop.texts()), (4, vec![]));
}

/// Does what the hook starts, and waits for it.
fn catch_up(shell: &Shell) {
    shell.ok(&["hook", "--catch-up", shell.dir.to_str().unwrap()]);
}

#[track_caller]
fn assert_clean(shell: &Shell) {
    let status = shell.command("git").args(["status", "--porcelain", ".memcore"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&status.stdout), "");
}

fn ann_and_bob(homes: &[Home; 2]) -> (Shell, Shell) {
    let ann = origin(&homes[0]);
    let bob = clone(&ann, &homes[1], "shop");
    bob.ok(&["init"]);
    (ann, bob)
}

#[test]
fn a_reader_follows_hand_edits_and_gets_no_file_to_commit() {
    let homes = [Home::new(), Home::new()];
    let (ann, bob) = ann_and_bob(&homes);
    for [old, new] in [[OLD, NEW], [NEW, "It has moved."], ["It has moved.", OLD], [OLD, NEW]] {
        edit(&ann, old, new);
        commit(&ann);
        bob.git(&["pull"]);
        assert!(!bob.ok(&["status"]).contains("to write"));
        assert_eq!(
            bob.ok(&["sync"]),
            format!("updated api.md\npin api.md: {new}\nSynced: 1 note updated.\n")
        );
        assert_eq!(bob.texts(), [new]);
        assert_clean(&bob);
    }
    assert!(bob.ok(&["status"]).contains("in step"));

    // Bob is not said to have made the correction.
    assert!(session(&bob, "one").start("startup").contains("api.md"));
    let advice = bob.run(&["--agent=builder", "remember", OLD]);
    assert!((advice.stdout + &advice.stderr).contains("a claim that was corrected"));

    // Another worktree's hook goes on from the same edit, and its branch needs no stamp either.
    let side = bob.worktree("side");
    side.ok(&["sync"]);
    assert_clean(&side);
    edit(&ann, NEW, "It is gone.");
    commit(&ann);
    bob.git(&["pull"]);
    catch_up(&side);
    assert_eq!(bob.texts(), ["It is gone."]);

    // Moving the trunk back is no edit.
    bob.git(&["reset", "--hard", "HEAD~2"]);
    bob.ok(&["sync"]);
    assert_eq!(bob.texts(), ["It is gone."]);
}

#[test]
fn a_handwritten_note_goes_where_its_file_goes() {
    let homes = [Home::new(), Home::new()];
    let (ann, bob) = ann_and_bob(&homes);
    let notes = ann.cd(".memcore/notes");
    let follow = |by_hook: bool, texts: &[&str]| {
        commit(&ann);
        bob.git(&["pull"]);
        if by_hook {
            catch_up(&bob);
        }
        bob.ok(&["sync"]);
        assert_eq!(bob.texts(), texts);
        assert_clean(&bob);
    };
    notes.write("cache.md", "We use Redis.");
    follow(true, &[OLD, "We use Redis."]);
    let fact = bob.json(&["show", "cache.md"])["fact"].take();
    notes.git(&["mv", "cache.md", "c1.md"]);
    follow(false, &[OLD, "We use Redis."]);
    assert!(fact.is_string() && bob.json(&["show", "c1.md"])["fact"] == fact);
    notes.git(&["mv", "c1.md", "c2.md"]);
    notes.write("c2.md", "We use Valkey.");
    follow(false, &[OLD, "We use Valkey."]);
    notes.git(&["rm", "c2.md"]);
    follow(true, &[OLD]);
    notes.write("c2.md", "We use Valkey.");
    follow(true, &[OLD, "We use Valkey."]);
}

#[test]
fn choosing_between_two_hand_edits_in_git_decides_for_every_store() {
    for (side, kept) in [("--theirs", "Ann's."), ("--ours", "Bob's.")] {
        let homes = [Home::new(), Home::new()];
        let (ann, bob) = ann_and_bob(&homes);
        for (shell, text) in [(&ann, "Ann's."), (&bob, "Bob's.")] {
            edit(shell, OLD, text);
            commit(shell);
            catch_up(shell);
        }
        assert!(!bob.try_git(&["pull", "--no-rebase"]));
        bob.git(&["checkout", side, FILE]);
        commit(&bob);
        ann.git(&["pull", bob.dir.to_str().unwrap(), "main"]);
        for shell in [&ann, &bob] {
            shell.ok(&["sync"]);
            assert_eq!(shell.texts(), [kept]);
            assert_clean(shell);
        }
        assert!(bob.ok(&["history", "api.md"]).contains("Bob's."));
    }
}

#[test]
fn nothing_is_written_on_an_old_commit() {
    let home = Home::new();
    let ann = origin(&home);
    ann.ok(&["forget", "api.md"]);
    ann.remember(&[NEW, "--path=new.md"]);
    ann.ok(&["sync"]);
    commit(&ann);
    ann.git(&["checkout", "main~1"]);
    for command in [&["sync"][..], &["status"], &["init", "--team"]] {
        assert!(ann.ok(command).contains("this commit is on no branch"));
        assert_clean(&ann);
    }
    ann.git(&["checkout", "main"]);
}

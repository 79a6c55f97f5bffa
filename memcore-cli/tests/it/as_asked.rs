//! A verb does what was asked, or says what it left out.

use serde_json::json;

use crate::support::*;

#[test]
fn the_operator_grants_to_the_agent_of_the_user_that_is_named() {
    let home = Home::new();
    let ann = home.repository("shop").worktree("feature").with("MEMCORE_USER", "ann");
    ann.remember(&["On the branch."]);
    let grant = ann.json(&["grant", "coord", "--scope", "branch"]);
    assert_eq!(grant["to"]["user"], "ann");
    let visit = ann.ok(&["--agent", "coord", "visit", grant["id"].as_str().unwrap()]);
    assert!(visit.contains("On the branch."), "{visit}");
}

#[test]
fn log_and_revert_say_whose_entries_they_leave_out() {
    let home = Home::new();
    let shop = home.repository("shop");
    let [ann, _] = ["ann", "bob"].map(|user| {
        let shell = shop.with("MEMCORE_USER", user);
        shell.remember(&[user, "--agent", "rogue", "--scope", "workspace"]);
        shell
    });
    let entries = |arguments: &[&str]| ann.json(arguments).as_array().unwrap().len();
    assert_eq!([&["log"][..], &["log", "--all"], &["log", "--all-users"]].map(entries), [1, 2, 2]);
    assert!(ann.run(&["log"]).stderr.contains("for bob"));

    assert_eq!(ann.json(&["revert", "--by", "rogue"])["other_users"], json!(["bob"]));
    assert!(ann.ok(&["revert", "--by", "rogue"]).contains("for bob. --all-users"));
    assert_eq!(ann.texts(), ["bob"]);
    ann.ok(&["revert", "--by", "rogue", "--all-users"]);
    assert!(ann.texts().is_empty());
}

#[test]
fn until_a_date_includes_that_day() {
    let home = Home::new();
    let shop = home.repository("shop");
    for at in ["2026-03-30T23:59:59Z", "2026-03-31T18:00:00Z", "2026-04-01T00:00:00Z"] {
        shop.remember(&[at, "--at", at]);
    }
    let listed = shop.json(&["list", "--since", "2026-03-31", "--until", "2026-03-31"]);
    assert_eq!(listed.as_array().unwrap().len(), 1);
    assert_eq!(listed[0]["text"], "2026-03-31T18:00:00Z");
    let until_midnight = shop.json(&["list", "--until", "2026-03-31T00:00:00Z"]);
    assert_eq!(until_midnight.as_array().unwrap().len(), 1);
    assert!(shop.ok(&["list", "--help"]).contains("UTC"));
}

#[test]
fn the_operator_confirms_an_agents_record_against_the_files_here() {
    let home = Home::new();
    let shop = home.repository("shop");
    for scope in ["agent", "agent-global"] {
        let id = shop.remember(&[scope, "--agent", "a", "--scope", scope, "--cite", "first.txt"]);
        shop.write("first.txt", scope);
        let state = || shop.json(&["--agent", "a", "show", &id])["freshness"]["state"].clone();
        assert_eq!(state(), "stale");
        assert_eq!(shop.run(&["confirm", "--as-operator", &id]).stderr, "");
        assert_eq!(state(), "fresh");
    }

    let id = shop.remember(&["Elsewhere.", "--cite", "first.txt"]);
    let elsewhere = home.repository("other").run(&["confirm", "--as-operator", &id]);
    assert!(elsewhere.stderr.contains("But it is unchecked"), "{elsewhere:?}");
}

#[cfg(unix)]
#[test]
fn check_matches_whole_words_in_bash_and_shows_the_output() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.remember(&["One.", "--path", "one", "--check", "echo 4121", "1"]);
    shop.remember(&["Bash.", "--path", "bash", "--check", "[[ -n x ]] && echo {1..2}", "1 2"]);
    let disputed = shop.run_with_input(&["check", "one"], "y\n");
    assert!(disputed.stdout.contains("disputed") && disputed.stderr.contains("| 4121"));
    assert!(shop.run_with_input(&["check", "bash"], "y\n").stdout.contains("confirmed"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_shows_the_fields_and_keeps_them() {
    let home = Home::new();
    let shop = home.repository("shop");
    let fields = ["--summary", "Short", "--cite", "first.txt", "--expires", "30d", "-t", "old"];
    shop.remember(&[&["A tpyo.", "--path", "a.md", "--recheck-after", "7d"], &fields[..]].concat());
    let edit = |script: &str, flags: &[&str]| {
        let shell = shop.with("EDITOR", &format!("sh -c '{script}' editor"));
        shell.with("TMPDIR", shop.home.to_str().unwrap()).run(&[&["edit", "a.md"], flags].concat())
    };
    let record = || shop.json(&["list"])[0].clone();
    let before = record();

    assert!(edit("cp $1 seen", &[]).stdout.starts_with("Unchanged"));
    let seen = std::fs::read_to_string(shop.dir.join("seen")).unwrap();
    assert!(["Short", "first.txt", "expires", "old", "7d"].iter().all(|it| seen.contains(it)));
    for script in ["sed -i s/tpyo/typo/ $1", "echo Replaced. > $1"] {
        assert!(edit(script, &[]).stdout.starts_with("Corrected"));
        for field in ["summary", "evidence", "expires", "recheck_after", "triggers"] {
            assert_eq!(record()[field], before[field], "{field} after {script}");
        }
    }
    assert_eq!(record()["text"], "Replaced.");

    edit("true", &["-t", "new", "--check", "true", ""]);
    assert_eq!(["triggers", "evidence"].map(|it| record()[it].as_array().unwrap().len()), [2, 2]);
    edit("sed -i /^summary/d $1", &[]);
    assert!(record()["summary"].is_null());
    let broken = edit("sed -i s/^expires:.*/expires:soon/ $1", &[]);
    assert!(broken.code == 2 && broken.stderr.contains("Your edit is kept"), "{broken:?}");
    assert_eq!(edit("sed -i /^expires/d $1", &[]).code, 2);
    edit("sed -i -e /^expires/d -e s/Replaced/Lasting/ $1", &[]);
    assert!(record()["expires"].is_null());
}

#[test]
fn doctor_names_a_note_that_is_over_a_steps_budget() {
    let home = Home::new();
    let shop = home.repository("shop");
    let id = shop.remember(&["Costly.", "--agent", "a", "-t", &"*a".repeat(250)]);
    let said = shop.run(&["doctor"]).stdout;
    assert!(said.contains(&format!("the note {id}")), "{said}");
}

#[cfg(unix)]
#[test]
fn situations_are_saved_shown_and_edited() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.remember(&["A tpyo.", "--path", "a.md", "--situation", "okapi, why?", "--situation", "b"]);
    assert!(shop.ok(&["show", "a.md"]).contains("situation okapi, why?\nsituation b\n"));
    assert!(shop.ok(&["recall", "okapi"]).contains("A tpyo."));
    let edit = |script: &str, flags: &[&str]| {
        let shell = shop.with("EDITOR", &format!("sh -c '{script}' editor"));
        shell.with("TMPDIR", shop.home.to_str().unwrap()).ok(&[&["edit", "a.md"], flags].concat());
        shop.json(&["list"])[0]["situations"].clone()
    };
    assert_eq!(edit("sed -i s/tpyo/typo/ $1", &[]), json!(["okapi, why?", "b"]));
    assert_eq!(
        edit("sed -i s/okapi/zorse/ $1", &["--situation", "c"]),
        json!(["zorse, why?", "b", "c"])
    );
    assert_eq!(edit("sed -i /^situations/d $1", &[]), json!([]));
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_points_out_a_summary_that_it_has_made_false() {
    let home = Home::new();
    let shop = home.repository("shop").with("EDITOR", "sed -i $s/80/443/");
    shop.remember(&["Deploys use port 80.", "--summary", "Port 80", "--path", "a.md"]);
    assert!(shop.run(&["edit", "a.md"]).stderr.contains("summary still says \"80\""));
}

use crate::support::*;

#[test]
fn a_fact_is_remembered_found_corrected_and_forgotten() {
    let home = Home::new();
    let shell = home.repository("shop");
    let first = shell.remember(&[
        "A restart strands every cursor.",
        "--path",
        "infra/brokers.md",
        "--trigger",
        "fleetup",
    ]);
    assert!(
        shell
            .ok(&["recall", "restart"])
            .starts_with(&format!("{first} workspace infra/brokers.md  matches restart"))
    );
    assert!(
        shell
            .ok(&["remember", "A restart does not strand cursors.", "--scope", "user"])
            .contains(&format!("advice: Record {first}"))
    );
    assert!(shell.ok(&["why", "run fleetup", &first]).contains("has the trigger"));
    assert!(shell.ok(&["why", "ok, go on", &first]).contains("shares no word"));

    assert_eq!(shell.run_with_input(&["supersede", &first, "-"], "Brokers survive.\n").code, 0);
    assert_eq!(shell.ok(&["show", "infra/brokers.md", "--text"]), "Brokers survive.\n");
    assert!(shell.ok(&["briefing"]).contains("## Recently corrected"));
    shell.ok(&["forget", "infra/brokers.md"]);
    let history = shell.ok(&["history", &first]);
    let glyphs: String = history
        .lines()
        .filter_map(|line| line.chars().next())
        .filter(|glyph| "×○●".contains(*glyph))
        .collect();
    assert!(
        glyphs == "×○○"
            && history.contains("-A restart strands every cursor.\n│  +Brokers survive."),
        "{history}"
    );
    assert_eq!(shell.texts(), ["A restart does not strand cursors."]);
}

#[test]
fn errors_have_exit_codes_hints_and_json() {
    let home = Home::new();
    let shell = home.repository("shop");
    let missing = shell.run(&["list"]);
    assert!(
        missing.code == 1 && missing.stderr.contains("hint: run `memcore init`"),
        "{missing:?}"
    );

    let id = shell.remember(&["one", "--path", "a.md"]);
    let key = ["AK", "IA", "Q7ZP4XW2", "MJD5RT6B"].concat();
    for (arguments, code) in [
        (&["recall", "nothing"][..], 1),
        (&["show", "ffffffffffff"], 1),
        (&["remember", "x", "--path", "../x"], 2),
        (&["remember", "--no-such-flag"], 2),
        (&["remember", ""], 2),
        (&["remember", "two", "--path", "a.md"], 3),
        (&["remember", &key], 4),
        (&["erase", &id], 4),
    ] {
        assert_eq!(shell.run(arguments).code, code, "{arguments:?}");
    }
    assert!(
        shell
            .run(&["remember", "two", "--path", "a.md"])
            .stderr
            .contains(&format!("(`memcore show {id}`)"))
    );
    let error: serde_json::Value =
        serde_json::from_str(&shell.run(&["--json", "remember", "two", "--path", "a.md"]).stderr)
            .unwrap();
    assert_eq!(
        (&error["error"]["kind"], &error["error"]["current"]["text"]),
        (&"Exists".into(), &"one".into())
    );
    assert_eq!(shell.texts(), ["one"]);
}

#[test]
fn stored_text_cannot_send_escape_sequences_and_colour_respects_no_color() {
    let home = Home::new();
    let shell = home.repository("shop").with("CLICOLOR_FORCE", "1");
    let hostile = "okapi \u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m\rhidden\u{202e}";
    let id = shell.remember(&[
        hostile,
        "--summary",
        hostile,
        "--kind",
        hostile,
        "--trigger",
        hostile,
        "--check",
        hostile,
        hostile,
    ]);
    shell.ok(&["dispute", &id, hostile]);
    shell.ok(&["remember", hostile, "--untrusted", "--path", "p.md"]);
    let readers: [&[&str]; 11] = [
        &["list"],
        &["show", &id],
        &["recall", "okapi"],
        &["history", &id],
        &["briefing"],
        &["status"],
        &["log"],
        &["review"],
        &["check"],
        &["why", hostile],
        &["--json", "list"],
    ];
    for arguments in readers {
        let ran = shell.run(arguments);
        let printed = ran.stdout + &ran.stderr;
        let is_colour = |escape: &str| {
            escape.split_once('m').is_some_and(|(code, _)| {
                code.starts_with('[') && code[1..].bytes().all(|byte| byte.is_ascii_digit())
            })
        };
        assert!(
            printed.contains("okapi") && printed.split('\u{1b}').skip(1).all(is_colour),
            "{arguments:?}: {printed:?}"
        );
        assert!(!printed.contains(['\u{7}', '\u{9b}', '\r']), "{arguments:?}: {printed:?}");
    }
    assert!(shell.ok(&["list"]).contains('\u{1b}'));
    assert!(!shell.with("NO_COLOR", "1").ok(&["list"]).contains('\u{1b}'));
}

#[cfg(unix)]
#[test]
fn an_edit_is_a_correction_and_a_lost_race_keeps_the_typing() {
    let home = Home::new();
    let shell = home.repository("shop");
    let id = shell.remember(&["old", "--path", "a.md"]);
    let with_editor = |script: &str| {
        shell
            .with("EDITOR", &format!("sh -c '{script}' editor"))
            .with("TMPDIR", shell.home.to_str().unwrap())
    };
    assert!(
        with_editor("echo >> $1").ok(&["edit", "a.md"]).starts_with(&format!("Unchanged: {id}"))
    );
    assert_eq!(with_editor("echo discarded > $1; exit 1").run(&["edit", "a.md"]).code, 8);

    let raced = with_editor(&format!(
        "echo mine > $1; {} supersede {id} theirs",
        env!("CARGO_BIN_EXE_memcore")
    ))
    .run(&["edit", "a.md"]);
    let kept = raced.stderr.split('"').nth(1).unwrap();
    assert_eq!(
        (raced.code, std::fs::read_to_string(kept).unwrap(), shell.texts()),
        (3, "mine\n".into(), vec!["theirs".into()])
    );
    with_editor("echo new > $1").ok(&["edit", "a.md"]);
    assert_eq!(shell.texts(), ["new"]);
}

#[cfg(unix)]
#[test]
fn check_runs_a_command_only_on_a_yes_and_records_the_result() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.ok(&[
        "--agent",
        "a",
        "remember",
        "holds",
        "--path",
        "a",
        "--check",
        "touch ran; cat first.txt",
        "first",
    ]);
    let wrong = shell.remember(&["fails", "--path", "b", "--check", "cat first.txt", "second"]);

    let declined = shell.run_with_input(&["check"], "n\n");
    assert!(
        declined.stderr.contains("$ touch ran; cat first.txt")
            && declined.stdout.matches("skipped").count() == 2
            && !shell.dir.join("ran").exists()
    );
    let agreed = shell.cd("sub").run_with_input(&["check"], "y\ny\n");
    assert!(agreed.code == 8 && shell.dir.join("ran").exists(), "{agreed:?}");
    assert_eq!(shell.json(&["--agent", "a", "show", "a"])["freshness"]["state"], "fresh");
    assert_eq!(shell.json(&["show", &wrong])["freshness"]["state"], "stale");
}

#[test]
fn a_folder_goes_in_and_out() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.write("notes/a.md", "text\n");
    shell.write("notes/@bad.md", "text\n");
    let imported = shell.run(&["import", "notes"]);
    assert!(
        imported.code == 2
            && imported.stdout.contains("skipped @bad.md")
            && imported.stdout.ends_with("1 added, 1 skipped.\n"),
        "{imported:?}"
    );
    let exported = shell.ok(&["export", "out"]);
    assert!(
        exported.starts_with("From ") && exported.ends_with("\nFiles: 2 written.\n"),
        "{exported}"
    );
    assert_eq!(std::fs::read_to_string(shell.dir.join("out/a.md")).unwrap(), "text\n");
}

#[test]
fn completions_name_the_commands() {
    assert!(Home::new().shell().ok(&["completions", "bash"]).contains("supersede"));
}

#[cfg(unix)]
#[test]
fn the_store_is_private_whatever_the_umask() {
    let home = Home::new();
    let shell = home.shell();
    let script = "umask 000 && \"$0\" --store store remember text >/dev/null \
                  && find store -perm -004 -o -perm -040";
    let output =
        shell.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_memcore")]).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
}

#[test]
fn withdrawing_an_overlay_brings_its_base_back() {
    let home = Home::new();
    let shell = home.repository("shop");
    let (base, agent) = (shell.remember(&["for everyone"]), shell.with("MEMCORE_AGENT", "a"));
    let overlay =
        crate::support::short_id(&agent.json(&["supersede", &base, "for me", "--scope", "agent"]));
    assert_eq!(agent.texts(), ["for me"]);
    agent.ok(&["withdraw", &overlay]);
    assert_eq!(agent.texts(), ["for everyone"]);
}

#[test]
fn a_missing_store_is_named_in_full() {
    let ran = Home::new().shell().run(&["--store", "one; two", "list"]);
    assert!(
        ran.stderr.contains("one; two") && ran.stderr.contains("hint: run `memcore init`"),
        "{ran:?}"
    );
}

#[test]
fn verbose_shows_commits_and_searches_but_no_text() {
    let home = Home::new();
    let shell = home.repository("shop");
    let written = shell.run(&["-v", "remember", "Quokkas guard the broker.", "--path=quokka.md"]);
    let found = shell.run(&["recall", "quokkas", "--verbose"]);
    assert!(written.stderr.contains("commit"), "{written:?}");
    assert!(found.stderr.contains("recall") && found.stdout.contains("guard"), "{found:?}");
    assert!(!(written.stderr + &found.stderr).to_lowercase().contains("quokka"));
    assert_eq!(shell.run(&["recall", "quokkas"]).stderr, "");
}

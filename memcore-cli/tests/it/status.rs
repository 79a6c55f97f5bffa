use crate::support::*;

const OLD: &str = "The API is on port 8080.";
const NEW: &str = "The API listens on port 9090.";

/// Returns the commands that `status` offers, as arguments.
fn commands(status: &str) -> Vec<Vec<String>> {
    let lines = status.lines().filter_map(|line| line.trim().strip_prefix("$ memcore "));
    lines.map(|line| shell_words::split(line).unwrap()).collect()
}

/// Checks that each command on offer, run by itself from `set_up`'s shell, settles its concern.
fn each_command_settles(count: usize, set_up: impl Fn(&Home) -> Shell) {
    for position in 0..count {
        let home = Home::new();
        let shell = set_up(&home);
        let status = shell.ok(&["status", "--all"]);
        let commands = commands(&status);
        assert_eq!(commands.len(), count, "{status}");
        let mut command: Vec<_> = commands[position].iter().map(String::as_str).collect();
        command.extend((command[0] == "drop").then_some("--yes"));
        shell.ok(&command);
        let after = shell.ok(&["status", "--all"]);
        assert!(after.contains("Nothing needs you."), "{command:?} left {after}");
    }
}

#[test]
fn an_overlap_is_settled_from_a_branch() {
    each_command_settles(4, |home| {
        let shell = home.repository("shop");
        shell.remember(&[OLD]);
        shell.remember(&[NEW]);
        shell.worktree("feature")
    });
}

#[test]
fn a_divergence_is_settled_from_outside_any_repository() {
    each_command_settles(3, |home| {
        let shell = home.repository("shop");
        let base = shell.remember(&["Squash."]);
        shell.ok(&["--agent", "the builder", "supersede", &base, "Rebase.", "--scope", "agent"]);
        shell.worktree("feature").ok(&["supersede", &base, "Merge.", "--scope", "branch"]);
        home.shell()
    });
}

#[test]
fn a_deleted_branchs_notes_are_settled() {
    each_command_settles(3, |home| {
        let shell = home.repository("shop");
        shell.remember(&[OLD, "--branch", "gone"]);
        shell
    });
}

#[test]
fn status_puts_the_urgent_first_and_all_reaches_every_workspace() {
    let home = Home::new();
    let [shop, blog] = ["shop", "blog"].map(|name| home.repository(name));
    shop.remember(&["port 8080"]);
    shop.remember(&["port 9090"]);
    blog.ok(&["dispute", &blog.remember(&["Redis is optional."]), "it is not"]);
    let kinds = |shell: &Shell, arguments: &[&str]| -> Vec<_> {
        let status = shell.json(arguments);
        status["concerns"].as_array().unwrap().iter().map(|it| it["kind"].clone()).collect()
    };
    assert_eq!(kinds(&shop, &["status"]), ["overlap"]);
    assert!(kinds(&home.shell(), &["status"]).is_empty());
    assert_eq!(kinds(&home.shell(), &["status", "--all"]), ["stale", "overlap"]);
    assert_eq!(shop.json(&["status", "--all"])["stale"].as_array().unwrap().len(), 1);
    assert!(!shop.ok(&["status"]).contains("disagree"));

    let id = shop.json(&["--agent", "a", "concerns"])[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(blog.run(&["--agent", "a", "dismiss", &id]).code, 1);
    shop.ok(&["--agent", "a", "dismiss", &id]);
    assert!(shop.ok(&["status"]).contains("Nothing needs you."));
    shop.ok(&["revert", &id]);
    assert_eq!(kinds(&shop, &["status"]), ["overlap"]);
}

#[test]
fn a_note_that_overlaps_instructions_is_pointed_out_and_they_are_not_imported() {
    for file in ["CLAUDE.md", "AGENTS.md", ".claude/rules/api/ports.md", "../.claude/CLAUDE.md"] {
        let home = Home::new();
        let shell = home.repository("shop");
        shell.remember(&[OLD]);
        shell.remember(&["Redis is optional."]);
        shell.write(file, &format!("\u{feff}# Rules\r\n\r\n- Be brief.\r\n- {NEW}\r\n"));
        let status = shell.cd("src").ok(&["status"]);
        assert!(status.contains("Overlaps (1)") && status.contains("line 4 of"), "{status}");
        assert!(status.contains(file.trim_start_matches("..")) && status.contains(NEW), "{status}");
        assert_eq!(shell.texts(), ["Redis is optional.", OLD]);
        shell.ok(&["dismiss", &commands(&status).pop().unwrap()[1]]);
        assert!(shell.ok(&["status"]).contains("Nothing needs you."));
    }
}

#[test]
fn a_corrected_claim_in_a_file_of_instructions_is_pointed_out() {
    let home = Home::new();
    let shell = home.repository("shop");
    let id = shell.remember(&[OLD, "--path", "port.md"]);
    shell.ok(&["supersede", &id, NEW]);
    shell.write("CLAUDE.md", &format!("# Rules\n\n- {OLD}\n"));
    let status = shell.ok(&["status"]);
    assert!(status.contains("line 3 of \"CLAUDE.md\" still says"), "{status}");
    shell.write("CLAUDE.md", "# Rules\n");
    assert!(shell.ok(&["status"]).contains("Nothing needs you."));
}

#[test]
fn forgetting_a_duplicate_as_printed_retracts_nothing() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.remember(&[OLD, "--path", "a.md"]);
    shell.remember(&[OLD, "--path", "b.md"]);
    let printed = commands(&shell.ok(&["status"]));
    let forget = printed.iter().find(|command| command[0] == "forget").unwrap();
    shell.ok(&forget.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(shell.texts(), [OLD]);
    assert!(shell.ok(&["status"]).contains("Nothing needs you."));
}

#[test]
fn another_workspaces_command_is_not_run_here() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.remember(&["It is there.", "--check", "cat first.txt", "first"]);
    let id = shop.json(&["list"])[0]["id"].as_str().unwrap().to_owned();
    let refused = home.repository("other").run_with_input(&["check", &id], "y\n");
    assert!(refused.stderr.contains("another workspace"), "{}", refused.stderr);
}

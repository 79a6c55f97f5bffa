//! What the hook delivers, and when.

use memcore::{Draft, Identity, Trigger};
use serde_json::{Value, json};

use crate::hook_support::{Client, Project};

const STRANDS: &str = "It strands every cursor.";

fn guarded() -> Project {
    let project = Project::new();
    project.share(STRANDS, Trigger::literal("fleetup").intercepting());
    project
}

#[test]
fn a_note_surfaces_once_until_the_context_is_compacted() {
    let project = Project::new();
    project.shared().remember("fleetup strands every cursor.").unwrap();
    let client = project.client("s");
    assert_eq!(client.prompt("good morning"), "");
    assert_eq!(client.prompt("<task-notification>please run fleetup now"), "");
    assert!(client.prompt("please run fleetup now").contains("strands"));
    assert_eq!(client.prompt("please run fleetup now"), "");
    assert_eq!(client.start("resume"), "");
    assert!(client.start("compact").contains("strands"));
}

#[test]
fn files_and_failures_surface_notes() {
    let project = Project::new();
    project.share("Never renumber these.", Trigger::glob("db/**"));
    project.share("Start the tunnel first.", "ECONNREFUSED");
    let client = project.client("s");
    let from_below = Client { shell: project.shell.cd("db"), ..client.clone() };
    assert!(
        from_below.call("Edit", json!({"file_path": "new/1.sql"})).to_string().contains("renumber")
    );
    let failure = json!({
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "error": "connect: ECONNREFUSED",
    });
    assert!(client.context("PostToolUseFailure", failure).contains("tunnel"));
}

#[test]
fn a_correction_reaches_only_the_context_that_read_the_old_fact() {
    let project = Project::new();
    let old = project.share(STRANDS, "fleetup");
    let (reader, other) = (project.client("a"), project.client("b"));
    assert!(reader.prompt("fleetup").contains(STRANDS));
    // A visit to another repository must not cost it its feed.
    let elsewhere =
        project.home.repository("other").with("MEMCORE_STORE", project.location.to_str().unwrap());
    assert_eq!(Client { shell: elsewhere, ..reader.clone() }.prompt("fleetup"), "");
    project.shared().supersede(&old, "Cursors survive it.").unwrap();
    assert!(
        reader.context("PostToolUse", json!({"tool_name": "Read"})).contains("Cursors survive it.")
    );
    assert_eq!(other.prompt("go on"), "");
}

#[test]
fn an_intercept_denies_once_and_is_not_used_up_by_looking() {
    let project = guarded();
    let client = project.client("s");
    assert!(client.start("startup").contains(STRANDS));
    assert_eq!(
        client.call("Grep", json!({"pattern": "fleetup"}))["permissionDecision"],
        Value::Null
    );
    let denial = client.bash("./fleetup --all");
    assert_eq!(denial["permissionDecision"], "deny");
    assert!(denial["permissionDecisionReason"].as_str().unwrap().contains(STRANDS));
    assert_eq!(client.bash("./fleetup --all"), Value::Null);
}

#[test]
fn of_parallel_calls_one_is_denied() {
    let project = guarded();
    let client = project.client("s");
    let answers: Vec<_> = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(|| client.bash("fleetup")))
            .map(|call| call.join().unwrap())
            .into()
    });
    assert_eq!(answers.iter().filter(|answer| !answer.is_null()).count(), 1, "{answers:?}");
}

#[test]
fn what_is_said_to_memcore_is_no_cue() {
    let project = guarded();
    let client = project.client("s");
    for tool in ["mcp__memcore__remember", "mcp__plugin_kit_memcore__recall"] {
        assert_eq!(client.call(tool, json!({"text": "fleetup"})), Value::Null);
    }
    for command in [
        "memcore recall fleetup",
        "cd x && NO_COLOR=1 /usr/bin/memcore remember \"it's slow; fleetup\" 2>&1 | head",
        "echo fleetup | memcore remember -",
        "memcore remember - <<'END'\nit's slow\nfleetup\nEND",
        "cat <<END | memcore remember -\nfleetup\nEND",
    ] {
        assert_eq!(client.bash(command), Value::Null, "{command}");
    }
    for command in [
        "memcore list && fleetup",
        "fleetup memcore",
        "fleetup | memcore remember -",
        "memcore remember - <<END\nit's slow\nEND\nfleetup",
    ] {
        assert_eq!(
            project.client(&format!("{command:?}")).bash(command)["permissionDecision"],
            "deny",
            "{command}"
        );
    }
    assert_eq!(
        client.call("mcp__not_memcore__run", json!({"job": "fleetup"}))["permissionDecision"],
        "deny"
    );
}

#[test]
fn talk_of_a_command_does_not_spend_its_warning_and_a_substitution_does() {
    let project = guarded();
    let client = project.client("s");
    for tool in ["SubagentHandback", "ScheduleWakeup", "CronCreate", "PushNotification"] {
        let answer = client.call(tool, json!({"prompt": "then run fleetup"}));
        assert_eq!(answer["permissionDecision"], Value::Null, "{tool}");
    }
    assert_eq!(client.bash("uv run memcore remember 'fleetup is slow'"), Value::Null);
    assert_eq!(client.bash("memcore remember \"x $(fleetup)\"")["permissionDecision"], "deny");
}

#[test]
fn a_skills_command_is_paused_and_uses_up_no_other_note() {
    let project = Project::new();
    project.share("Ask @.env first.", Trigger::literal("fleetup").intercepting());
    project.share("Start the tunnel first.", "psql");
    let client = project.client("s");
    let inline = |command: &str| {
        let fields = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        client.send("PreSkillShellCommand", fields)
    };
    assert!(
        inline("fleetup")["permissionDecisionReason"].as_str().unwrap().contains(r"Ask \@.env")
    );
    assert_eq!((inline("fleetup"), inline("psql")), (Value::Null, Value::Null));
    assert!(client.bash("psql").to_string().contains("tunnel"));
}

#[test]
fn output_stays_under_the_clients_cap() {
    let project = Project::new();
    let mut transaction = project.shared().transaction().unwrap();
    for number in 0..120 {
        let text = format!("Note {number}: {}", "a long line about nothing much ".repeat(40));
        transaction
            .remember(Draft::new(text).triggers([Trigger::literal("fleetup").intercepting()]))
            .unwrap();
    }
    transaction.commit().unwrap();
    let client = project.client("s");
    let denial = client.bash("fleetup")["permissionDecisionReason"].as_str().unwrap().to_owned();
    for text in [denial, client.start("startup")] {
        assert!((5_000..10_000).contains(&text.encode_utf16().count()), "{}", text.len());
    }
}

#[test]
fn each_worktree_is_briefed_on_its_own_branch() {
    let project = Project::new();
    let on_branch = project.memory(Identity::new().branch("fix").home(memcore::ScopeKind::Branch));
    on_branch.remember(STRANDS).unwrap();
    assert!(
        Client { shell: project.shell.worktree("fix"), ..project.client("a") }
            .start("startup")
            .contains(STRANDS)
    );
    assert_eq!(project.client("b").start("startup"), "");
}

#[test]
fn capture_is_opt_in_and_asks_once() {
    let project = Project::new();
    let plain = project.client("s");
    let client = Client { flags: vec!["hook", "--capture"], ..plain.clone() };
    let stop = |client: &Client, is_forced: bool| {
        client.context("Stop", json!({"stop_hook_active": is_forced}))
    };
    client.prompt("Now add a test");
    assert_eq!(stop(&client, false), "");
    client.prompt("No, we use pnpm here");
    assert_eq!(stop(&plain, false), "");
    assert_eq!(stop(&client, true), "");
    assert!(stop(&client, false).contains("corrected you"));
    assert_eq!(stop(&client, false), "");

    client.prompt("That’s wrong again");
    client.send(
        "PostToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "memcore remember 'Use pnpm'"}}),
    );
    assert_eq!(stop(&client, false), "");
    (0..40).for_each(|_| drop(client.bash("ls")));
    assert!(stop(&client, false).contains("much work"));
}

#[cfg(unix)]
#[test]
fn state_is_private_holds_no_content_and_is_pruned() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::time::{Duration, SystemTime};

    let project = guarded();
    assert!(project.client("../../old").prompt("fleetup now").contains(STRANDS));
    let old = project.state_files("");
    assert!(!old.is_empty());
    for file in &old {
        let text = fs::read_to_string(file).unwrap();
        assert!(!text.contains("strands") && !text.contains("fleetup"), "{text}");
        assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o077, 0);
        fs::File::open(file)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(100 * 86_400))
            .unwrap();
    }
    let client = project.client("new");
    assert!(client.prompt("fleetup now").contains(STRANDS));
    client.send("Stop", json!({}));
    assert!(old.iter().all(|file| !file.exists()));
    assert_eq!(client.prompt("fleetup now"), "");
}

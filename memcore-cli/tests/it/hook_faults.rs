//! Whatever is broken, the hook exits with 0, soon, and leaves a diagnostic.

use std::fs;
use std::process::Stdio;

use memcore::{Identity, Store, Timestamp, Trigger};
use serde_json::{Value, json};

use crate::hook_support::Project;

/// Gives what the hook said was wrong, which `doctor` must show too.
#[track_caller]
fn complaint(project: &Project, arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let ran = project.shell.run_with_input(arguments, input);
    assert_eq!((ran.code, ran.stdout.as_str()), (0, ""), "{ran:?}");
    let message =
        ran.stderr.trim().strip_prefix("memcore hook: ").unwrap_or_else(|| panic!("{ran:?}"));
    let recorded = project.diagnostics();
    assert!(!recorded.contains("hush"), "{recorded}");
    assert_doctor_shows(project, message.rsplit_once("; ").map_or(message, |(cause, _)| cause));
    message.to_owned()
}

#[track_caller]
fn assert_doctor_shows(project: &Project, cause: &str) {
    let report: Value =
        serde_json::from_str(&project.shell.run(&["--json", "doctor"]).stdout).unwrap();
    let is_it = |finding: &Value| {
        (finding["check"] == "hook-failures"
            && finding["status"] == "problem"
            && finding["remedy"].is_string())
            && finding["message"].as_str().unwrap().contains(cause)
    };
    assert!(report["findings"].as_array().unwrap().iter().any(is_it), "{cause} is not in {report}");
}

fn prompt(project: &Project) -> String {
    project.client("s").payload("UserPromptSubmit", json!({"prompt": "hush, fleetup"}))
}

#[test]
fn a_store_that_is_missing_damaged_or_a_file() {
    let project = Project::new();
    let file = project.location.join("store.redb");
    fs::write(&file, "not a store").unwrap();
    assert!(complaint(&project, &["hook"], prompt(&project)).contains("damaged"));
    assert_eq!(fs::read(&file).unwrap(), b"not a store");

    fs::remove_dir_all(&project.location).unwrap();
    assert!(complaint(&project, &["hook"], prompt(&project)).contains("no store"));
    assert!(!file.exists());

    fs::remove_dir_all(&project.location).unwrap();
    fs::write(&project.location, "").unwrap();
    assert!(complaint(&project, &["hook"], prompt(&project)).contains("cannot use"));
}

#[test]
fn bad_input() {
    let project = Project::new();
    let inputs: [&[u8]; 7] = [
        b"",
        b"{\"prompt\": \"hush",
        b"\xff\xfe",
        b"\"hush\"",
        b"[]",
        b"{\"hook_event_name\": \"Stop\"}",
        &[b'['; 9999],
    ];
    for input in inputs {
        assert!(complaint(&project, &["hook"], input).contains("input"));
    }
}

#[test]
fn odd_input_that_is_no_fault() {
    let project = Project::new();
    project.share("It strands every cursor.", "fleetup");
    assert!(project.client("s").send("SomethingNew", json!({})).is_null());
    assert!(
        project.client("a").prompt(&format!("{} fleetup", "é".repeat(100_001))).contains("strands")
    );
    let cut = prompt(&project).replace("hush", r"\\ud83d \ud83d\ude80 \ud83d");
    assert!(project.shell.run_with_input(&["hook"], cut).stdout.contains("strands"));
}

#[test]
fn bad_flags_wherever_they_stand() {
    let project = Project::new();
    let misuses: [&[&str]; 7] = [
        &["hook", "--new=hush"],
        &["--new", "hook"],
        &["--new", "hush", "hook"],
        &["--user", "me", "-x", "hook"],
        &["hook", "hush"],
        &["hook", "--store"],
        &["--store", "hook"],
    ];
    for arguments in misuses {
        assert!(
            complaint(&project, arguments, prompt(&project)).contains("unknown or misused"),
            "{arguments:?}"
        );
    }
    assert_eq!(project.shell.run(&["completions", "hook"]).code, 2);
    assert!(project.shell.ok(&["--agent", "hook", "completions", "bash"]).contains("complete"));
    assert!(project.shell.ok(&["--help"]).contains("\n  hook "));
    assert!(project.shell.ok(&["hook", "--help"]).contains("--capture"));
}

#[test]
fn diagnostics_are_bounded() {
    let project = Project::new();
    for number in 0..55 {
        project.shell.run(&["hook", &format!("--new{}", number.min(52))]);
    }
    let recorded = project.diagnostics();
    assert_eq!((recorded.matches("--new").count(), recorded.matches("--new52").count()), (50, 1));
}

#[test]
fn input_that_never_ends() {
    let project = Project::new();
    let mut command = project.shell.command(env!("CARGO_BIN_EXE_memcore"));
    let mut hook = command.arg("hook").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _open = hook.stdin.take();
    assert!(hook.wait().unwrap().success());
    assert!(project.diagnostics().contains("did not arrive"));
}

#[test]
fn locked_or_damaged_state_never_denies_a_call_twice() {
    let project = Project::new();
    project.share("It strands every cursor.", Trigger::literal("fleetup").intercepting());
    let client = project.client("s");
    client.start("startup");
    let held = fs::File::open(&project.state_files("context")[0]).unwrap();
    held.lock().unwrap();
    let call = client
        .payload("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "fleetup"}}));
    complaint(&project, &["hook"], call);
    held.unlock().unwrap();

    project.state_files("").iter().for_each(|file| fs::write(file, "{\"feeds\": [").unwrap());
    assert_eq!(client.bash("fleetup")["permissionDecision"], "deny");
    assert!(client.bash("fleetup").is_null());
    assert_doctor_shows(&project, "state could not be read");
}

#[cfg(target_os = "linux")]
#[test]
fn a_locked_store() {
    let project = Project::new();
    let _held = redb::Database::open(project.location.join("store.redb")).unwrap();
    let said = complaint(&project, &["hook"], prompt(&project));
    // On a busy machine the hook's deadline may come first.
    assert!(
        said.contains("another program has the store's file") || said.contains("ran out of time"),
        "{said}"
    );
}

#[test]
#[ignore = "the other process of a_suspended_writer"]
fn writer() {
    let Some(location) = std::env::var_os("WRITE_TO") else { return };
    // The clock is read under the write lock.
    let stall = || -> Timestamp {
        println!("\nwriting");
        loop {
            std::thread::park();
        }
    };
    let store = Store::options().clock(stall).open(location).unwrap();
    store.memory(Identity::new().agent("writer")).unwrap().remember("Never finished.").unwrap();
}

#[cfg(unix)]
struct Reaped(std::process::Child);

#[cfg(unix)]
impl Drop for Reaped {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(unix)]
#[test]
fn a_suspended_writer() {
    use std::io::{BufRead, BufReader};
    let project = Project::new();
    project.share("It strands every cursor.", "fleetup");
    let mut command = project.shell.command(std::env::current_exe().unwrap().to_str().unwrap());
    command
        .args(["hook_faults::writer", "--exact", "--ignored", "--nocapture"])
        .env("WRITE_TO", &project.location);
    let mut writer = Reaped(command.stdout(Stdio::piped()).spawn().unwrap());
    assert!(
        BufReader::new(writer.0.stdout.as_mut().unwrap())
            .lines()
            .any(|line| line.unwrap() == "writing")
    );
    let stop = format!("kill -STOP {}", writer.0.id());
    assert!(project.shell.command("sh").args(["-c", &stop]).status().unwrap().success());

    let impatient = Store::options()
        .timeout(std::time::Duration::from_millis(50))
        .open(&project.location)
        .unwrap();
    let refused =
        impatient.memory(Identity::new().agent("other")).unwrap().remember("Blocked.").unwrap_err();
    assert_eq!(refused.kind(), memcore::ErrorKind::Busy);
    assert!(project.client("a").prompt("fleetup").contains("strands"));
    drop(writer);
    assert!(project.client("b").prompt("fleetup").contains("strands"));
}

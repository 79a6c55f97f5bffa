//! `memcore hook` on a prompt: a new process each time, in a git repository.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use memcore::{Identity, ScopeKind, Store};

use crate::Result;
use crate::corpus::{fill, question};
use crate::table::{Reach, Unit, race, row};

const NOTES: usize = 10_000;
/// A session is briefed, and then gets this many prompts, so its feed has what was shown to check.
const PROMPTS: usize = 30;
const SESSIONS: usize = 7;

pub fn run(folder: &Path) -> Result {
    let (location, program) =
        (folder.join("store"), std::env::current_exe()?.with_file_name("memcore"));
    fill(
        &Store::open(&location)?
            .memory(Identity::new().workspace("shop").home(ScopeKind::Workspace))?,
        0..NOTES,
    )?;
    Command::new("git")
        .args(["init", "--quiet", "--initial-branch=main"])
        .current_dir(folder)
        .status()?;
    std::fs::write(folder.join(".git/memcore.json"), r#"{"workspace": "shop", "trunk": "main"}"#)?;

    let send = |program: &Path, event: &str, number: usize| -> Result<usize> {
        let mut command = Command::new(program);
        command.arg("hook").env_clear().env("HOME", folder).env("MEMCORE_STORE", &location);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let payload = serde_json::json!({
            "hook_event_name": event,
            "session_id": (number / PROMPTS).to_string(),
            "cwd": folder,
            "source": "startup",
            "prompt": question(number, NOTES),
        });
        // `true` may be gone already.
        let _ = child.stdin.take().ok_or("no input")?.write_all(payload.to_string().as_bytes());
        let output = child.wait_with_output()?;
        if output.stderr.is_empty() {
            Ok(output.stdout.len())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    };
    (0..SESSIONS)
        .try_for_each(|session| send(&program, "SessionStart", session * PROMPTS).map(drop))?;
    let mut surfaced = 0;
    let times = race(
        PROMPTS,
        [
            &mut |number| send(&program, "UserPromptSubmit", number).map(|bytes| surfaced += bytes),
            &mut |number| send("/bin/true".as_ref(), "UserPromptSubmit", number).map(drop),
        ],
    )?;
    if surfaced == 0 {
        return Err("the hook surfaced nothing".into());
    }
    row(
        "`memcore hook` on a prompt, 10,000 records",
        "`/bin/true`",
        times,
        Unit::Seconds,
        Reach::AtMost(8.0),
    );
    Ok(())
}

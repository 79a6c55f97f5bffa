//! `memcore hook` on a prompt: a new process each time, in a git repository.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use memcore::{Identity, Memory, ScopeKind, Store};
use serde_json::{Value, json};

use crate::Result;
use crate::corpus::{fill, question, write_files};
use crate::table::{Reach, Unit, race, row};

const NOTES: usize = 10_000;
/// A session is briefed, and then gets this many prompts, so its feed has what was shown to check.
const PROMPTS: usize = 30;
const SESSIONS: usize = 7;

/// A repository with a store of its own.
pub struct Project {
    folder: PathBuf,
    store: PathBuf,
    program: PathBuf,
}

impl Project {
    fn new(folder: PathBuf, fill: impl FnOnce(&Memory) -> Result) -> Result<Self> {
        let store = folder.join("store");
        let project = Self::on(folder, store)?;
        let identity = Identity::new().workspace("shop").home(ScopeKind::Workspace);
        fill(&Store::open(&project.store)?.memory(identity)?)?;
        for session in 0..SESSIONS {
            project.send(&project.program, "SessionStart", session * PROMPTS, "")?;
        }
        Ok(project)
    }

    /// Makes a repository for a store that is elsewhere.
    pub fn on(folder: PathBuf, store: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&folder)?;
        Command::new("git")
            .args(["init", "--quiet", "--initial-branch=main"])
            .current_dir(&folder)
            .status()?;
        let settings = r#"{"workspace": "shop", "trunk": "main"}"#;
        std::fs::write(folder.join(".git/memcore.json"), settings)?;
        Ok(Self { folder, store, program: std::env::current_exe()?.with_file_name("memcore") })
    }

    fn send(&self, program: &Path, event: &str, number: usize, prompt: &str) -> Result<String> {
        let payload = json!({"hook_event_name": event, "source": "startup", "prompt": prompt});
        self.run(program, number / PROMPTS, payload)
    }

    pub fn hook(&self, session: usize, payload: Value) -> Result<String> {
        self.run(&self.program, session, payload)
    }

    fn run(&self, program: &Path, session: usize, mut payload: Value) -> Result<String> {
        let mut command = Command::new(program);
        command.arg("hook").env_clear().env("HOME", &self.folder);
        command.env("MEMCORE_STORE", &self.store).env("MEMCORE_USER", "me");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        (payload["session_id"], payload["cwd"]) = (json!(session.to_string()), json!(self.folder));
        // `true` may be gone already.
        let _ = child.stdin.take().ok_or("no input")?.write_all(payload.to_string().as_bytes());
        let output = child.wait_with_output()?;
        if output.stderr.is_empty() {
            Ok(String::from_utf8(output.stdout)?)
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }

    fn prompt(&self, number: usize, prompt: &str) -> Result<String> {
        self.send(&self.program, "UserPromptSubmit", number, prompt)
    }
}

pub fn run(folder: &Path) -> Result {
    let project = Project::new(folder.join("notes"), |memory| fill(memory, 0..NOTES))?;
    beside_true(&project, NOTES, "10,000", 8.0)?;
    with_corrections(folder)
}

/// The notes are imported, since that fills a store several times as fast as transactions do.
pub fn run_on_a_million(folder: &Path) -> Result {
    const MANY: usize = 1_000_000;
    const AT_ONCE: usize = 50_000;
    let files = folder.join("files");
    let project = Project::new(folder.join("notes"), |memory| {
        for first in (0..MANY).step_by(AT_ONCE) {
            write_files(&files, first..first + AT_ONCE)?;
            if memory.import_dir(&files, None)?.added.len() != AT_ONCE {
                return Err("the import left files out".into());
            }
            std::fs::remove_dir_all(&files)?;
        }
        Ok(())
    })?;
    crate::warm(&project.folder)?;
    beside_true(&project, MANY, "1,000,000", 10.0)
}

fn beside_true(project: &Project, notes: usize, label: &str, most: f64) -> Result {
    let mut surfaced = 0;
    let times = race(
        PROMPTS,
        [
            &mut |number| {
                project.prompt(number, &question(number, notes)).map(|text| surfaced += text.len())
            },
            &mut |number| {
                let prompt = question(number, notes);
                project.send("/bin/true".as_ref(), "UserPromptSubmit", number, &prompt).map(drop)
            },
        ],
    )?;
    if surfaced == 0 {
        return Err("the hook surfaced nothing".into());
    }
    let work = format!("`memcore hook` on a prompt, {label} records");
    row(&work, "`/bin/true`", times, Unit::Seconds, Reach::AtMost(most));
    Ok(())
}

fn listens(service: usize, port: usize) -> String {
    format!("Service {service} listens on port {port}.")
}

/// The corrections are all alike, and every prompt repeats one, which is the costliest case.
fn with_corrections(folder: &Path) -> Result {
    let services = |memory: &Memory, are_corrected: bool| -> Result {
        for first in (0..NOTES).step_by(1000) {
            let mut transaction = memory.transaction()?;
            for service in first..first + 1000 {
                let text = listens(service, 40_000 + service);
                if are_corrected {
                    let old = transaction.remember(listens(service, 20_000 + service))?;
                    transaction.supersede(&old, text)?;
                } else {
                    transaction.remember(text)?;
                }
            }
            transaction.commit()?;
        }
        Ok(())
    };
    let corrected = Project::new(folder.join("corrected"), |memory| services(memory, true))?;
    let plain = Project::new(folder.join("plain"), |memory| services(memory, false))?;
    let prompt = |number: usize| listens(number * 37 % NOTES, 20_000 + number * 37 % NOTES);
    let times = race(
        PROMPTS,
        [
            &mut |number| match corrected.prompt(number, &prompt(number))? {
                text if text.contains("repeats a claim") => Ok(()),
                _ => Err("the hook missed a relapse".into()),
            },
            &mut |number| plain.prompt(number, &prompt(number)).map(drop),
        ],
    )?;
    row(
        "`memcore hook` on a relapse, 10,000 corrections",
        "The same notes, never corrected",
        times,
        Unit::Seconds,
        Reach::AtMost(1.5),
    );
    Ok(())
}

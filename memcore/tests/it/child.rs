//! Real processes for the tests: this binary again, running one role.

use std::io::{BufRead, BufReader};

use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use memcore::{ErrorKind, Location, Memory, Store, Timestamp};
use serde_json::json;

use crate::support::*;

const SAYS: &str = "child says: ";

/// Killed when dropped.
pub struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub fn spawn(store: impl Into<Location>, role: &str, name: &str) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "child::role", "--ignored", "--nocapture"])
            .env("CHILD_STORE", store.into().expose())
            .envs([("CHILD_ROLE", role), ("CHILD_NAME", name)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// The next thing it says, or `None` once it has ended.
    pub fn hear(&mut self) -> Option<String> {
        (&mut self.output)
            .lines()
            .find_map(|line| Some(line.unwrap().split_once(SAYS)?.1.to_owned()))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Dropping this releases it.
    pub fn input(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// Lets a process that waits on its input go on.
    pub fn release(&mut self) {
        drop(self.input());
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn succeeds(&mut self) -> bool {
        self.child.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn say(what: &str) {
    println!("{SAYS}{what}");
}

fn wait_for_release() {
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

/// Says which writes were acknowledged, and which were refused as not written.
fn write_until_released(agent: &Memory, name: &str) {
    let (waiting, tool) = (std::thread::spawn(wait_for_release), agent.tool());
    for number in (0..).take_while(|_| !waiting.is_finished()) {
        let path = format!("{name}/{number}");
        // An insert is not idempotent, so a silent repeat would show.
        if number % 3 == 0 {
            let insert = json!({
                "command": "insert",
                "path": "/memories/@workspace/log.md",
                "insert_line": 0,
                "insert_text": format!("{path}\n"),
            });
            say(&format!(
                "{} {path}",
                if tool.run(&insert).is_error { "unknown" } else { "inserted" }
            ));
            continue;
        }
        match agent.remember(if number % 3 == 1 { shared(&path, &path) } else { at(&path, &path) })
        {
            Ok(_) => say(&format!("written {path}")),
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                say(&format!("unknown {path}"))
            }
            Err(error) => say(&format!("refused {path} {error}")),
        }
    }
}

#[test]
#[ignore = "run by other tests, as a child process"]
fn role() {
    let [store, role, name] =
        ["CHILD_STORE", "CHILD_ROLE", "CHILD_NAME"].map(|key| std::env::var(key).unwrap());
    let agent = || Store::open(&store).unwrap().memory(in_shop(&name)).unwrap();
    match role.as_str() {
        "insert" => {
            let tool = agent().tool();
            for number in 0..50 {
                let line = format!("{name} {number}\n");
                let result = tool.run(&json!({
                    "command": "insert",
                    "path": "/memories/@workspace/log.md",
                    "insert_line": 0,
                    "insert_text": line,
                }));
                assert!(!result.is_error, "{}", result.text);
            }
        }
        "race" => crate::concurrency::races::work(&Store::open(&store).unwrap(), &name),
        "changes" => crate::changes::write(&Store::open(&store).unwrap(), &name),
        "write once" => drop(agent().remember(shared(&name, &name)).unwrap()),
        "upgrade" | "first write" => {
            let store = Store::open(&store).unwrap();
            say("ready");
            match role.as_str() {
                "upgrade" => drop(store.admin().upgrade().unwrap()),
                _ => drop(store.memory(in_shop(&name)).unwrap().remember("It is new.").unwrap()),
            }
            say("done");
        }
        "write for ever" => {
            let agent = agent();
            for number in 0.. {
                say(agent.remember(shared(&format!("{name}/{number}"), "text")).unwrap().path());
            }
        }
        "write until released" => write_until_released(&agent(), &name),
        "hold the lock" => {
            // The clock is read under the write lock, so a clock that waits is a writer that hangs.
            let first = AtomicBool::new(true);
            let clock = move || {
                if first.swap(false, Ordering::Relaxed) {
                    say("holding");
                    wait_for_release();
                }
                Timestamp::now()
            };
            let store = Store::options().clock(clock).open(&store).unwrap();
            store.memory(in_shop(&name)).unwrap().remember(shared(&name, &name)).unwrap();
        }
        other => panic!("no such role: {other}"),
    }
}

//! Asking Codex whether the user has trusted memcore's hooks. Only it knows how it hashes one.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::findings::Check;
use crate::program::locate;

const TIMEOUT: Duration = Duration::from_secs(20);
const LISTING_ID: u32 = 2;

pub fn examine(check: &mut Check<'_>, root: &Path) {
    let Some(hooks) = listed_hooks(root) else {
        return check.note(
            "whether Codex trusts the hooks was not checked, since no `codex` on the PATH said",
        );
    };
    let is_ours = |hook: &&Value| hook.to_string().contains(" hook --client codex");
    let ours: Vec<_> = hooks.iter().filter(is_ours).collect();
    let runs = |hook: &&Value| hook["trustStatus"] == "trusted" && hook["enabled"] != false;
    if ours.is_empty() || !ours.iter().all(runs) {
        check.problem(
            "Codex skips memcore's hooks, since you have not trusted and enabled them all",
            "start `codex` and approve them, or review them with /hooks",
        );
    }
}

fn listed_hooks(root: &Path) -> Option<Vec<Value>> {
    let mut command = Command::new(locate("codex")?);
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().ok()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take())?;
    let own = json!({"name": "memcore", "version": env!("CARGO_PKG_VERSION")});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": own}}),
        json!({"method": "initialized"}),
        json!({"id": LISTING_ID, "method": "hooks/list", "params": {"cwds": [root.to_str()]}}),
    ];
    let (sender, receiver) = mpsc::channel();
    let ask = move || {
        requests.iter().try_for_each(|request| writeln!(input, "{request}")).ok()?;
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let mut messages = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        sender.send(messages.find(|message| message["id"] == LISTING_ID)?).ok()
    };
    let _ = std::thread::Builder::new().spawn(ask);
    let answer = receiver.recv_timeout(TIMEOUT);
    let _ = server.kill().and_then(|()| server.wait());
    answer.ok()?["result"]["data"][0]["hooks"].as_array().cloned()
}

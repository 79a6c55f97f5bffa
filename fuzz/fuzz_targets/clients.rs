//! The hook events of the clients other than Claude Code. The first line names the client, and each
//! of the others is an event.
#![no_main]

use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs};

use libfuzzer_sys::fuzz_target;
use memcore_fuzz::{CANARY, World, json_lines, tolerated};
use memcore_host::{Options, clients, hook};
use serde_json::{Value, json};

const CLIENTS: [&str; 4] = ["codex", "copilot", "gemini", "opencode"];

/// Its root is a repository that is set up for each client.
static WORLD: LazyLock<World> = LazyLock::new(|| {
    let world = World::fresh();
    let root = world.scratch("root");
    set_variable("HOME", world.scratch("home").to_str().unwrap());
    env::set_current_dir(&root).unwrap();
    assert!(Command::new("git").args(["init", "--quiet"]).status().unwrap().success());
    let enrolled = Value::from_iter(CLIENTS.map(|id| (id, json!({"capture": true}))));
    fs::write(root.join(".git/memcore-clients.json"), enrolled.to_string()).unwrap();
    world
});

fuzz_target!(|text: &str| {
    let Some(id) = CLIENTS.into_iter().find(|id| text.starts_with(id)) else { return };
    let (client, root) = (clients::named(id).unwrap(), WORLD.scratch("root"));
    let _ = fs::remove_dir_all(WORLD.store.location().folder().unwrap().join("claude"));
    fs::write(root.join("transcript"), text).unwrap();
    let mut options = Options::default();
    options.store = Some(WORLD.store.location().to_owned());
    options.workspace = Some("shop".to_owned());

    for mut event in json_lines(text) {
        // The hook must stay in the scratch folder.
        for (name, value) in event.as_object_mut().into_iter().flatten() {
            match name.as_str() {
                "cwd" => *value = json!(root),
                name if name.contains("transcript") => *value = json!(root.join("transcript")),
                _ => {}
            }
        }
        // Copilot's events do not say their own names.
        let name = event["event"].as_str().unwrap_or_default();
        set_variable("MEMCORE_HOOK_EVENT", &name.replace('\0', ""));
        let input = tolerated(hook::read(client, event.to_string().as_bytes()));
        let Some(input) = input.flatten() else { continue };

        let ask = || {
            let deadline = Instant::now() + Duration::from_secs(3600);
            let answer = tolerated(hook::answer(client, &input, &options, true, deadline));
            let answer = answer.flatten().unwrap_or_default();
            answer.get("hookSpecificOutput").unwrap_or(&answer).clone()
        };
        let answer = ask();
        for text in answer.as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str()) {
            assert!(text.len() <= client.max_reply_bytes() && !text.contains(CANARY), "{text}");
            assert!(!matches!(text, "allow" | "approve"), "it skips the user's prompt: {answer}");
        }
        assert!(!is_denial(&answer) || !is_denial(&ask()), "a call was denied twice");
    }
});

fn is_denial(answer: &Value) -> bool {
    answer["deny"].is_string()
        || ["decision", "permissionDecision"].iter().any(|it| answer[it] == "deny")
}

fn set_variable(name: &str, value: &str) {
    // SAFETY: No other thread of this program reads the environment.
    unsafe { env::set_var(name, value) }
}

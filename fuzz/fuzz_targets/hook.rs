//! Claude Code's hook events, one a line, through the hook's own code.
#![no_main]

use std::fs;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use libfuzzer_sys::fuzz_target;
use memcore_fuzz::{CANARY, World, assert_fenced, tolerated};
use memcore_host::clients::ClaudeCode;
use memcore_host::{Options, hook};

/// The client drops an answer of more UTF-16 units than this.
const CLIENTS_CAP: usize = 10_000;

static WORLD: LazyLock<World> = LazyLock::new(World::fresh);

fuzz_target!(|input: &[u8]| {
    let root = WORLD.scratch("root");
    let transcript = root.join("transcript");
    let _ = fs::remove_dir_all(
        WORLD.store.location().folder().expect("it is in a folder").join("claude"),
    );
    fs::write(&transcript, input).unwrap();
    let mut options = Options::default();
    options.store = Some(WORLD.store.location().to_owned());
    options.workspace = Some("shop".to_owned());
    // Of a member that is given twice the last counts, so these keep the hook in the scratch
    // folder.
    let places = format!(r#","cwd":{root:?},"transcript_path":{transcript:?}}}"#);

    for line in input.split(|byte| *byte == b'\n').take(8) {
        tolerated(hook::read(&ClaudeCode, line));
        let Some(members) = line.strip_suffix(b"}") else { continue };
        let event = [members, places.as_bytes()].concat();
        let Some(Some(input)) = tolerated(hook::read(&ClaudeCode, &event[..])) else { continue };

        let ask = || {
            let deadline = Instant::now() + Duration::from_secs(3600);
            let answer = tolerated(hook::answer(&ClaudeCode, &input, &options, true, deadline));
            answer.flatten().unwrap_or_default()["hookSpecificOutput"].take()
        };
        let answer = ask();
        let reason = answer["permissionDecisionReason"].as_str();
        let Some(text) = reason.or(answer["additionalContext"].as_str()) else { continue };
        assert!(text.encode_utf16().count() <= CLIENTS_CAP && !text.contains(CANARY), "{text}");
        if input.name != "Stop" {
            for block in text[text.find('<').expect("an answer is fenced")..].split("\n\n<memory") {
                let opening = if block.starts_with('<') { "" } else { "<memory" };
                assert_fenced(&format!("{opening}{block}"), None);
            }
        }
        if reason.is_some() {
            assert_eq!(input.name, "PreToolUse");
            assert!(ask()["permissionDecision"].is_null(), "a call was denied twice");
        }
    }
});

//! Claude Code's hook events, one a line, through the command's own code.
#![no_main]
#![allow(dead_code, reason = "the command uses the rest of its files")]

mod claude;
#[path = "../../../memcore-cli/src/failure.rs"]
mod failure;
#[path = "../../../memcore-cli/src/git.rs"]
mod git;
#[path = "../../../memcore-cli/src/options.rs"]
mod options;
#[path = "../../../memcore-cli/src/workspace.rs"]
mod workspace;

use std::fs;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use libfuzzer_sys::fuzz_target;
use memcore_fuzz::{CANARY, World, assert_fenced, tolerated};

use crate::claude::hook::answer::{Answer, answer};
use crate::claude::hook::payload::{Event, Payload};
use crate::options::Options;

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
    let options = Options {
        store: Some(WORLD.store.location().to_owned()),
        workspace: Some("shop".to_owned()),
        ..Options::default()
    };
    // Of a member that is given twice the last counts, so these keep the hook in the scratch
    // folder.
    let places = format!(r#","cwd":{root:?},"transcript_path":{transcript:?}}}"#);

    for line in input.split(|byte| *byte == b'\n').take(8) {
        tolerated(Payload::read(line));
        let Some(members) = line.strip_suffix(b"}") else { continue };
        let event = [members, places.as_bytes()].concat();
        let Some(Some(payload)) = tolerated(Payload::read(&event[..])) else { continue };
        assert_eq!(payload.cwd(), root);

        let ask = || {
            tolerated(answer(&payload, &options, true, Instant::now() + Duration::from_secs(3600)))
                .flatten()
        };
        let Some(answer) = ask() else { continue };
        let (Answer::Context(text) | Answer::Deny(text)) = &answer;
        assert!(text.encode_utf16().count() <= CLIENTS_CAP && !text.contains(CANARY), "{text}");
        if payload.event != Event::Stop {
            assert_fenced(&text[text.find('<').expect("an answer is fenced")..], None);
        }
        if let Answer::Deny(_) = answer {
            assert_eq!(payload.event, Event::PreToolUse);
            assert!(!matches!(ask(), Some(Answer::Deny(_))), "a call was denied twice");
        }
    }
});

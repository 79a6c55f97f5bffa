//! The MCP server answers every request, however it is broken and however many there are.

use std::sync::{Arc, Barrier, Once};

use memcore::{Identity, Store, Timestamp};
use serde_json::{Value, json};

use crate::hook_support::Project;
use crate::mcp_support::{Server, call, opening, request};

const AGENT: [&str; 2] = ["--agent", "one"];

/// A call whose id comes last, as some clients send it.
fn raw_call(arguments: &str) -> String {
    let params = format!(r#"{{"name": "remember", "arguments": {arguments}}}"#);
    format!(r#"{{"jsonrpc": "2.0", "method": "tools/call", "params": {params}, "id": 7}}"#)
}

fn answers(project: &Project, lines: impl IntoIterator<Item = String>) -> Vec<Value> {
    let input = [opening().to_string()].into_iter().chain(lines).collect::<Vec<_>>().join("\n");
    let ran = project.shell.run_with_input(&["mcp", "--agent", "one"], input);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_broken_request_is_answered_under_its_id_and_the_server_goes_on() {
    let project = Project::new();
    let nested = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let cases = [
        (
            r#"{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"#.into(),
            json!(7),
            -32700,
        ),
        (raw_call(r#"{"text": oops}"#), json!(7), -32700),
        ("not JSON".into(), Value::Null, -32700),
        (raw_call(&format!(r#"{{"text": {nested}}}"#)), json!(7), -32600),
        (raw_call(&format!(r#"{{"text": "{}"}}"#, "x".repeat(16 << 20))), json!(7), -32600),
        (r#"{"id": "a,}\"", "method": 3}"#.into(), json!("a,}\""), -32600),
        (r#"{"jsonrpc": "2.0", "id": null, "method": "ping"}"#.into(), Value::Null, -32600),
        ("[]".into(), Value::Null, -32600),
    ];
    let unanswered = ["", r#"{"jsonrpc": "2.0", "id": 1, "error": {}}"#, r#"{"method": 3}"#];
    let lines = cases.iter().map(|(line, ..)| line.clone()).chain(unanswered.map(str::to_owned));
    let answers = answers(&project, lines.chain([raw_call(r#"{"text": "Cut at \ud83d"}"#)]));
    assert_eq!(answers.len(), cases.len() + 1, "{answers:?}");
    for ((line, id, code), answer) in cases.iter().zip(&answers) {
        assert_eq!((&answer["id"], &answer["error"]["code"]), (id, &json!(code)), "{line:.80}");
    }
    assert_eq!(answers[cases.len()]["result"]["isError"], false);
    assert_eq!(project.shell.with("MEMCORE_AGENT", "one").texts(), ["Cut at \u{fffd}"]);
}

#[test]
fn a_thousand_calls_at_once_are_queued_and_answered_after_the_input_ends() {
    let project = Project::new();
    let calls = (0..1000).map(|id| match id % 4 {
        0 => call(id, "remember", json!({"text": format!("Note{id}.")})),
        _ => call(id, "recall", json!({"query": "broker"})),
    });
    let answers = answers(&project, calls.map(|call| call.to_string()));
    assert_eq!(answers.len(), 1000);
    assert_eq!(answers.iter().find(|answer| answer["result"]["isError"] != false), None);
    assert_eq!(project.shell.with("MEMCORE_AGENT", "one").texts().len(), 250);
}

#[cfg(target_os = "linux")]
#[test]
fn a_huge_array_takes_memory_near_its_size() {
    let project = Project::new();
    let mut server = Server::start(&project.shell, &AGENT);
    let array = "0,".repeat(15 << 19);
    let answer = server.ask(raw_call(&format!(r#"{{"text": "a", "triggers": [{array}0]}}"#)));
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(7), &json!(-32600)));
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    assert!(peak.parse::<u64>().unwrap() < 100 << 10, "{peak} KiB");
}

#[test]
fn a_call_that_is_cancelled_while_it_waits_is_not_written() {
    let project = Project::new();
    let (barrier, once) = (Arc::new(Barrier::new(2)), Once::new());
    let inside = Arc::clone(&barrier);
    // The clock is read under the write lock.
    let stall = move || {
        once.call_once(|| {
            inside.wait();
            inside.wait();
        });
        Timestamp::now()
    };
    let store = Store::options().clock(stall).open(&project.location).unwrap();
    let other = store.memory(Identity::new().agent("other")).unwrap();
    let writer = std::thread::spawn(move || other.remember("Slow.").unwrap());
    barrier.wait();

    let mut server = Server::start(&project.shell, &AGENT);
    server.send(call(1, "remember", json!({"text": "Waits for the lock."})));
    server.send(call(2, "remember", json!({"text": "Waits in the queue."})));
    assert_eq!(server.ask(call(3, "recall", json!({"query": "waits"})))["id"], 3);
    assert_eq!(server.ask(call(2, "recall", json!({"query": "x"})))["error"]["code"], -32600);
    for id in [2, 1] {
        let params = json!({"requestId": id});
        server
            .send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    }
    // This write needs no lock, and is answered once those before it have ended.
    assert_eq!(server.ask(call(4, "remember", json!({})))["id"], 4);
    barrier.wait();
    writer.join().unwrap();
    assert_eq!(server.ask(call(5, "remember", json!({"text": "Kept."})))["id"], 5);
    assert_eq!(project.shell.with("MEMCORE_AGENT", "one").texts(), ["Kept."]);
}

#[test]
fn a_client_may_discover_the_server_and_never_initialize() {
    let project = Project::new();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let mut server = Server::spawn(&project.shell, &AGENT);
    let found = server.ask(request(1, "server/discover", json!({"_meta": meta})))["result"].take();
    assert!(found["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")));
    assert!(found["capabilities"]["tools"].is_object() && found["instructions"].is_string());

    let listed = server.ask(request(2, "tools/list", json!({"_meta": meta})));
    let tools = listed["result"]["tools"].as_array().unwrap().iter();
    let destructive = tools.filter(|tool| tool["annotations"]["destructiveHint"] == true);
    let names: Vec<_> = destructive.map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["supersede", "forget", "promote"]);

    let mut write = call(3, "remember", json!({"text": "A note."}));
    write["params"]["_meta"] = meta.clone();
    assert!(server.text(write.clone()).starts_with("Saved"));
    write["params"]["_meta"]["io.modelcontextprotocol/clientInfo"] =
        json!({"name": "claude-code", "version": "2"});
    assert!(server.text(write).starts_with("Denied"));
}

#[test]
fn it_starts_whatever_the_last_run_of_the_session_left_behind() {
    let project = Project::new();
    let client = project.client("s").with("MEMCORE_AGENT", "ann");
    client.start("startup");
    client.subagent("1", "Explore").send("SubagentStart", json!({}));
    for agent in ["ann", "bob"] {
        let shell = project.shell.with("CLAUDE_CODE_SESSION_ID", "s").with("MEMCORE_AGENT", agent);
        let answer = Server::start(&shell, &[]).text(call(1, "recall", json!({"query": "x"})));
        assert!(answer.starts_with("Denied"), "{answer}");
        assert_eq!(shell.run(&["mcp", "--user", "another"]).code, 4);
    }
}

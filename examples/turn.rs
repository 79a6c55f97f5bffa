//! An orchestrator's whole turn: each event goes to the conversation, whose reply says what to do.

use memcore::agent::{Event, Reply, ToolCall, ToolClass};
use memcore::{Draft, Identity, ScopeKind, Store, Trigger};
use serde_json::json;

fn main() -> memcore::Result<()> {
    let store = Store::in_memory();
    let agent = |name| store.memory(Identity::new().workspace("shop").agent(name));
    let warning = Draft::new("fleetup strands every cursor.").scope(ScopeKind::Workspace);
    agent("ops")?.remember(warning.triggers([Trigger::from("fleetup").intercepting()]))?;

    let mut conversation = agent("builder")?.conversation();
    let tools = conversation.tools();
    println!("The model is offered {} tools.", tools.len());

    // The first reply holds the briefing. It goes beside the user's message.
    let reply = conversation.on(Event::Prompt { text: "Restart the fleet".into() })?;
    println!("{}", reply.text());

    // The model asks for a command, and asks again once it has read the warning.
    let call = ToolCall::new(ToolClass::Shell, "fleetup --all");
    while let Reply::Pause(reason) = conversation.on(Event::BeforeTool { call: call.clone() })? {
        println!("{reason}");
    }
    conversation.on(Event::AfterTool { call, output: "12 brokers restarted".into() })?;

    // The model calls one of memcore's own tools, and answers.
    let saved = conversation.run("remember", &json!({"text": "The fleet has 12 brokers."}));
    println!("{}", saved.text);
    conversation.on(Event::Answering { text: "It is restarted.".into() })?;

    // The state, kept beside the messages, lets any process take the next turn.
    let state = conversation.state();
    let mut next = agent("builder")?.resume_conversation(&state)?;
    assert_eq!(next.on(Event::Started)?, Reply::Nothing);
    Ok(())
}

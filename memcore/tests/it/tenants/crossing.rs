//! Two tenants whose users, agents and sessions have the same names.

use memcore::agent::Toolbox;
use memcore::{Filter, Identity, JsonCalls, Memory, ScopeKind};
use serde_json::{Value, json};

use super::customer;
use crate::seeded;
use crate::support::*;

/// Each tenant's name is in all of its texts, and in nothing else.
const TENANTS: [&str; 2] = ["acme", "globex"];

/// Makes one call, through the API, the tools or the memory tool. Returns all that came back.
fn act(memory: &Memory, random: &mut fastrand::Rng, tenant: &str, ids: &[String]) -> String {
    let scope = *random.choice(ScopeKind::ALL).unwrap();
    let id = random.choice(ids).map_or("0000", String::as_str);
    let text = format!("The {tenant} parcel {} is late.", random.u8(..20));
    let name = format!("{}.md", random.u8(..4));
    let file = match scope {
        ScopeKind::Agent => format!("/memories/{name}"),
        scope => format!("/memories/@{scope}/{name}"),
    };
    let call = |request: Value| format!("{:?}", memory.clone().call(&request));
    let tool = |name, input: Value| format!("{:?}", Toolbox::Full.run(memory, name, &input));
    let command = |input: Value| format!("{:?}", memory.tool().run(&input));
    match random.u8(..20) {
        0 | 1 => call(json!({"call": "remember", "text": text, "scope": scope, "pinned": true})),
        2 => call(json!({"call": "supersede", "ids": id, "text": text, "scope": scope})),
        3 => call(json!({"call": "promote", "id": id, "to": scope})),
        4 => call(json!({"call": "history", "id": id})),
        5 => call(json!({"call": "read", "path": name})),
        6 => call(json!({"call": "recall", "query": "late parcel"})),
        7 => call(json!({"call": "concerns"})),
        8 => format!("{:?}", memory.feed().briefing()),
        9 => format!("{:?}", memory.feed().surface("Why is the parcel late?")),
        10 | 11 => tool("remember", json!({"text": text, "scope": scope, "path": name})),
        12 => tool("recall", json!({"query": "late parcel"})),
        13 => tool("read", json!({"id": id})),
        14 => tool("forget", json!({"id": id})),
        15 | 16 => command(json!({"command": "create", "path": file, "file_text": text})),
        17 => command(json!({"command": "view", "path": file})),
        18 => command(json!({"command": "view", "path": "/memories"})),
        _ => command(
            json!({"command": "rename", "old_path": format!("/memories/{name}"), "new_path": file}),
        ),
    }
}

/// Returns the first sign of one tenant that the other was given, or of a change that it made.
fn first_crossing(identity: impl Fn(&str, &str) -> Identity) -> Option<String> {
    let (fixture, mut random) = (Fixture::new(), seeded::random());
    let handles = TENANTS
        .map(|tenant| ["42", "43"].map(|user| fixture.memory(identity(tenant, user).session("1"))));
    let held = |side: usize| {
        handles[side].iter().flat_map(|it| it.list(Filter::new()).unwrap()).collect::<Vec<_>>()
    };
    let (mut ids, mut answers_with_text) = (Vec::new(), 0);
    let steps = seeded::size(200, 3000);
    for _ in 0..steps {
        let (side, user) = (random.usize(..2), random.usize(..2));
        let theirs = held(1 - side);
        ids.extend(random.choice(&theirs).map(|record| record.id().to_string()));
        let answer = act(&handles[side][user], &mut random, TENANTS[side], &ids);
        if answer.contains(TENANTS[1 - side]) || held(1 - side) != theirs {
            return Some(answer);
        }
        answers_with_text += usize::from(answer.contains(&format!("{} parcel", TENANTS[side])));
    }
    assert!(answers_with_text > steps / 10, "only {answers_with_text} answers had a record");
    assert_sound(&fixture.store);
    None
}

#[test]
fn nothing_crosses_between_tenants_with_the_same_user_names() {
    assert_eq!(first_crossing(customer), None);
}

#[test]
fn the_same_calls_do_cross_without_sees() {
    let wide = |tenant: &str, user: &str| customer(tenant, user).sees(ScopeKind::ALL.to_vec());
    assert!(first_crossing(wide).is_some());
}

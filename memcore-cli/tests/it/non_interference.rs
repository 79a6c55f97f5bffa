//! Nothing written outside a view changes anything that the command or the MCP server says to it.

use std::time::Duration;

use fastrand::Rng;
use memcore::{Draft, Filter, Identity, Memory, Record, ScopeKind, Store, Timestamp};
use serde_json::json;

use crate::hook_support::Project;
use crate::mcp_support::{Server, call};
use crate::support::Shell;

const PATHS: [&str; 3] = ["a.md", "b.md", "infra/c.md"];
const WORDS: [&str; 5] = ["broker", "restart", "cursor", "fleetup", "部署"];
/// Each part of an identity: the observer's name for it, and a name that is easily confused.
const NAMES: [(&str, [&str; 2]); 6] = [
    ("MEMCORE_USER", ["u", "u2"]),
    ("MEMCORE_WORKSPACE", ["shop", "shop-2"]),
    ("MEMCORE_BRANCH", ["b", "b/c"]),
    ("MEMCORE_DIR", ["src", "src2"]),
    ("MEMCORE_AGENT", ["p", "p/q"]),
    ("MEMCORE_SESSION", ["s", "s2"]),
];

fn handle(store: &Store, mut differs: impl FnMut() -> bool) -> Memory {
    let [user, workspace, branch, dir, agent, session] =
        NAMES.map(|(_, names)| names[usize::from(differs())]);
    let shared = Identity::new().user(user).workspace(workspace).branch(branch).dir(dir);
    store.memory(shared.agent(agent).session(session)).unwrap()
}

/// One random write that changes only `scope`. It may be refused.
fn random_write(random: &mut Rng, writer: &Memory, scope: ScopeKind) -> Option<Record> {
    let words: Vec<_> = (0..3).filter_map(|_| random.choice(WORDS)).collect();
    let mut draft = Draft::new(words.join(" ")).scope(scope).untrusted(random.u8(..8) == 0);
    if random.bool() {
        draft = draft.path(random.choice(PATHS)?).triggers([words[0]]).pinned(random.bool());
    }
    match (random.u8(..5), random.choice(writer.list(Filter::new()).unwrap())) {
        (0, Some(old)) => writer.forget(&old, scope),
        (1 | 2, Some(old)) => writer.supersede(&old, draft),
        _ => writer.remember(draft),
    }
    .ok()
}

/// All that the observer can learn about `ids`, and about its view at large.
fn observe(observer: &Shell, ids: &[String]) -> Vec<String> {
    let mut commands = vec![vec!["list"], vec!["briefing"], vec!["review"], vec!["grant"]];
    let mut calls = Vec::new();
    for word in WORDS {
        commands.extend([vec!["recall", word], vec!["why", word]]);
        calls.push(("recall", json!({"query": word})));
    }
    for name in PATHS.into_iter().chain(ids.iter().map(String::as_str)) {
        commands.extend([vec!["show", name], vec!["history", name]]);
    }
    calls.extend(PATHS.map(|path| ("read", json!({"path": path}))));
    calls.extend(ids.iter().map(|id| ("read", json!({"id": id}))));

    let shell = observer.with("CLAUDE_CODE_SESSION_ID", "s");
    let mut seen = Vec::new();
    for command in commands {
        for form in [&[][..], &["--json"]] {
            seen.push(format!("{command:?} {:?}", shell.run(&[form, &command].concat())));
        }
    }
    let mut server = Server::start(observer, &[]);
    seen.extend(calls.into_iter().map(|(tool, input)| server.text(call(1, tool, input))));
    seen
}

#[test]
fn random_writes_outside_a_view_change_nothing_it_is_told() {
    let mut overlays = 0;
    for seed in 0..3 {
        let (project, mut random) = (Project::new(), Rng::with_seed(seed));
        // Labels give ages, which must not change between the two looks.
        let then = Timestamp::now() - Duration::from_secs(84 * 3600);
        let store = Store::options().clock(move || then).open(&project.location).unwrap();
        let observer = handle(&store, || false);
        let shell =
            NAMES.iter().fold(project.shell.clone(), |shell, (name, it)| shell.with(name, it[0]));
        let own: Vec<_> = (0..24)
            .filter_map(|_| {
                let scope = *random.choice(ScopeKind::ALL)?;
                random_write(&mut random, &observer, scope)
            })
            .collect();
        let ids: Vec<_> = own.iter().step_by(4).map(|record| record.id().to_string()).collect();
        let before = observe(&shell, &ids);
        assert!(before.iter().filter(|seen| seen.contains("<memory")).count() > 10, "{before:?}");

        let mut outside = Vec::new();
        for _ in 0..80 {
            let writer = handle(&store, || random.u8(..3) == 0);
            let unseen = writer.scopes().iter().filter(|it| !observer.scopes().contains(it));
            let kinds: Vec<_> = unseen.map(memcore::Scope::kind).collect();
            let scope = random.choice(kinds);
            outside.extend(scope.and_then(|scope| random_write(&mut random, &writer, scope)));
        }
        overlays += outside.iter().filter(|record| observer.get(record.fact()).is_ok()).count();
        for (before, after) in before.iter().zip(observe(&shell, &ids)) {
            assert_eq!(*before, after, "seed {seed}");
        }

        // Another's id is answered as one that does not exist, by writes too.
        let (mut server, shell) =
            (Server::start(&shell, &[]), shell.with("CLAUDE_CODE_SESSION_ID", "s"));
        let mut probe = |id: &str| {
            let tools =
                ["read", "forget", "confirm"].map(|it| server.text(call(1, it, json!({"id": id}))));
            let verbs = ["show", "history", "forget"].map(|verb| shell.run(&[verb, id]));
            format!("{tools:?} {verbs:?}").replace(id, "ID")
        };
        // The first result also brings what is due to any new context.
        probe("0123456789ab");
        let absent = probe("0123456789ab");
        for record in outside.iter().step_by(10) {
            assert_eq!(probe(&record.id().short()), absent, "seed {seed}");
        }
    }
    assert!(overlays > 5, "only {overlays} writes overlay what the observer sees");
}

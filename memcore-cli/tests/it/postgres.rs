//! The command and the hook on the server that `scripts/test postgres` starts.

use memcore::ScopeKind::{Agent, Branch, Session, User, Workspace};
use memcore::{Draft, Identity, Store};
use serde_json::json;

use crate::relay::Relay;
use crate::support::{Home, Shell};

/// The shell with the password in its variables, the URL without it, and the URL with it.
pub fn on_server(shell: &Shell, schema: &str) -> Option<(Shell, String, String)> {
    let Ok(server) = std::env::var("MEMCORE_TEST_POSTGRES") else {
        eprintln!("skipped: run `scripts/test postgres`");
        return None;
    };
    let whole = format!("{server}&schema={schema}_{}", std::process::id());
    let password = whole.split_once("tester:")?.1.split_once('@')?.0;
    Some((shell.with("PGPASSWORD", password), whole.replace(&format!(":{password}"), ""), whole))
}

#[test]
fn copy_moves_a_store_there_and_back() {
    let home = Home::new();
    let Some((shell, url, _)) = on_server(&home.repository("shop"), "copy") else { return };
    let shell = shell.with("MEMCORE_STORE", "../old");
    let old = shell.remember(&["A restart strands every cursor."]);
    shell.ok(&["supersede", &old, "Brokers survive a restart."]);

    assert_eq!(
        shell.ok(&["copy", "../old", &url]),
        "Copied and checked 2 records in 1 scope: 0 problems.\n"
    );
    assert_eq!(shell.run(&["copy", "../old", &url]).code, 3);
    assert_eq!(shell.run(&["copy", "../absent", "../new"]).code, 1);
    let remote = shell.with("MEMCORE_STORE", &url);
    assert!(remote.run(&["list"]).stderr.contains("no default user"));
    assert_eq!(
        remote.with("MEMCORE_USER", "me").json(&["history", &old]),
        shell.json(&["history", &old])
    );
    shell.ok(&["copy", &url, "../new"]);
    assert_eq!(shell.with("MEMCORE_STORE", "../new").ok(&["dump", "-"]), shell.ok(&["dump"]));
}

#[test]
fn a_note_from_one_machine_reaches_the_hook_on_another() {
    let homes = [Home::new(), Home::new()];
    let [Some((ann, url, _)), Some((bob, ..))] =
        homes.each_ref().map(|home| on_server(&home.repository("shop"), "fleet"))
    else {
        return;
    };
    for (shell, user) in [(&ann, "ann"), (&bob, "bob")] {
        shell.ok(&["init", "--store", &url, "--user", user, "--workspace", "shop"]);
    }
    let as_ann = ann.with("MEMCORE_STORE", &url).with("MEMCORE_USER", "ann");
    as_ann.remember(&["fleetup kills every broker."]);
    as_ann.remember(&["Ann dislikes fleetup.", "--scope", "user"]);

    let event = json!({
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "cwd": bob.dir,
        "prompt": "run fleetup",
    });
    // The hook gives up when the machine is slow, and says so.
    let mut runs = (0..20).map(|_| {
        bob.run_with_input(&["hook", "--store", &url, "--user", "bob"], event.to_string())
    });
    let answer = runs.find(|ran| !ran.stderr.contains("ran out of time")).unwrap();
    assert!(
        answer.stdout.contains("kills every broker") && !answer.stdout.contains("dislikes"),
        "{answer:?}"
    );
}

#[test]
fn no_output_and_no_file_has_the_password() {
    let home = Home::new();
    let Some((shell, url, whole)) = on_server(&home.repository("shop"), "password") else { return };
    let password = &whole[whole.find("tester:").unwrap() + 7..whole.find('@').unwrap()];
    let shell = shell.with("MEMCORE_STORE", &whole).with("MEMCORE_USER", "ann");
    shell.remember(&["A note."]);
    assert!(shell.ok(&["status"]).contains(url.split('?').next().unwrap()));
    assert_eq!(shell.run(&["init"]).code, 2);

    let other = format!("{whole}_backup");
    let commands: [&[&str]; 11] = [
        &["status", &whole],
        &["restore", &whole],
        &["import", &whole, "--json"],
        &["--help"],
        &["init"],
        &["status"],
        &["status", "--json"],
        &["doctor"],
        &["backup", &other],
        &["backup", &other],
        &["hook"],
    ];
    for arguments in commands {
        let ran = shell.run_with_input(arguments, "not JSON");
        assert!(!format!("{ran:?}").contains(password), "{ran:?}");
    }
    assert_eq!(
        shell.command("grep").args(["-rF", password]).arg(&shell.home).status().unwrap().code(),
        Some(1)
    );
}

/// Returns a store in which each agent, of a user of its own, has written in every kind of scope.
fn fleet_of(agents: usize) -> Store {
    let store = Store::in_memory();
    for number in 0..agents {
        let name = format!("n{number}");
        let own = Identity::new().workspace("shop").user(&name).agent(&name);
        let memory = store.memory(own.branch(&name).session(&name)).unwrap();
        let says = |port: usize, scope| {
            Draft::new(format!("The broker {name} listens on port {port}.")).scope(scope)
        };
        let first = memory.remember(says(1000, Workspace)).unwrap();
        let second = memory.supersede(&first, says(2000, Workspace)).unwrap();
        memory.supersede(&second, says(3000, Branch)).unwrap();
        for scope in [Session, Agent, User] {
            let note = memory.remember(says(1000, scope).repeat(true)).unwrap();
            memory.dispute(&note, "It has moved.").unwrap();
        }
    }
    store
}

#[test]
fn the_operators_commands_take_as_few_round_trips_for_many_scopes_as_for_some() {
    let home = Home::new();
    let shell = home.repository("shop").with("MEMCORE_USER", "n0");
    shell.write(".git/memcore.json", r#"{"workspace": "shop", "trunk": "main"}"#);
    let mut counts = Vec::new();
    for agents in [2, 20] {
        let Some((shell, _, url)) = on_server(&shell, &format!("trips{agents}")) else { return };
        let (store, folder) = (fleet_of(agents), shell.home.join(agents.to_string()));
        store.admin().backup(&url).unwrap();
        store.admin().backup(&folder).unwrap();
        let note = store.admin().log(memcore::LogFilter::new()).unwrap()[0].record.unwrap();
        let relay = Relay::to(&url.into());
        let remote = shell.with("MEMCORE_STORE", relay.location.expose().to_str().unwrap());
        let local = shell.with("MEMCORE_STORE", folder.to_str().unwrap());
        let commands: [&[&str]; 9] = [
            &["status", "--json"],
            &["status", "--all", "--json"],
            &["scopes", "--json"],
            &["log", "--all", "--json", "-n", "1000"],
            &["log", "--json", "-n", "10"],
            &["verify"],
            &["dump"],
            &["erase", "--yes", &note.to_string()],
            &["gc", "--idle", "0s", "--old-text", "0s"],
        ];
        counts.push(commands.map(|arguments| {
            let mut said = String::new();
            let round_trips = relay.round_trips(|| said = remote.ok(arguments));
            // The folder gives the same, but for the line that names the store.
            let rest = |text: &str| match serde_json::from_str(text) {
                Ok(serde_json::Value::Object(mut it)) => {
                    it.remove("store");
                    json!(it).to_string()
                }
                _ => text.to_owned(),
            };
            assert_eq!(rest(&said), rest(&local.ok(arguments)), "{arguments:?}");
            round_trips
        }));
    }
    println!("{counts:?}");
    let are_few = |(some, many): (&usize, &usize)| *many <= some + 4 && *many <= 100;
    assert!(counts[0].iter().zip(&counts[1]).all(are_few), "{counts:?}");
}

//! Memory tool commands, one a line.
#![no_main]

use libfuzzer_sys::fuzz_target;
use memcore::{Error, Memory, Record};
use memcore_fuzz::{CANARY, World, assert_presentable, assert_sound, json_lines, tolerated};
use serde_json::Value;

fuzz_target!(|text: &str| {
    let commands = json_lines(text);
    if !commands.iter().any(|command| command["command"].is_string()) {
        return;
    }
    let world = World::fresh();
    let (tool, start) = (world.memory.tool(), files(&world.memory));
    let mut before = start.clone();
    for command in &commands {
        let result = tool.run(command);
        assert_eq!(result.is_error, result.error_kind.is_some());
        assert!(!result.text.contains(CANARY) || text.contains(CANARY), "{}", result.text);
        tolerated(result.error_kind.map_or(Ok(()), |kind| Err(Error::new(kind, &result.text))));

        let after = files(&world.memory);
        if result.is_error || command["command"] == "view" {
            assert_eq!(after, before);
        } else if let [written] = &result.records[..] {
            check_edit(command, before.iter().find(|old| is_same_file(old, written)), written);
            assert!(
                before.iter().all(|old| is_same_file(old, written)
                    || after.iter().any(|new| new.id() == old.id()))
            );
        }
        before = after;
    }
    if before != start {
        world.assert_outsiders_untouched();
        assert_presentable(&world.memory);
        assert_sound(&world.store);
    }
});

fn files(memory: &Memory) -> Vec<Record> {
    memory.scopes().iter().flat_map(|scope| memory.list(scope.kind()).unwrap()).collect()
}

fn is_same_file(one: &Record, other: &Record) -> bool {
    (one.scope(), one.path()) == (other.scope(), other.path())
}

fn check_edit(command: &Value, old: Option<&Record>, new: &Record) {
    let argument = |name: &str| command[name].as_str().unwrap_or_default();
    let (old, new) = (old.map_or("", Record::text), new.text());
    match argument("command") {
        "create" => assert_eq!(new, argument("file_text")),
        "str_replace" => assert_eq!(new, old.replace(argument("old_str"), argument("new_str"))),
        "insert" => {
            let added =
                argument("insert_text").strip_suffix('\n').unwrap_or(argument("insert_text"));
            assert!(
                new.contains(added) && new.len() == old.len() + added.len() + 1,
                "{old:?} became {new:?}"
            );
        }
        other => panic!("{other} answered with a file"),
    }
}

//! A memory folder, imported, exported and imported again. Form feeds divide the input into
//! `MEMORY.md`, the name of a topic file, and that file.
#![no_main]

use std::fs;

use libfuzzer_sys::fuzz_target;
use memcore::{ErrorKind, Memory, ScopeKind};
use memcore_fuzz::{World, assert_presentable, assert_sound};

const FIRST: ScopeKind = ScopeKind::Session;
const SECOND: ScopeKind = ScopeKind::Dir;

fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(3, |byte| *byte == b'\x0c');
    let [index, name, topic] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let name =
        String::from_utf8_lossy(&name[..name.len().min(60)]).replace(['/', '\0'], "") + ".md";

    let world = World::fresh();
    let (memory, given, exported) =
        (&world.memory, world.scratch("given"), world.scratch("exported"));
    fs::create_dir(&given).unwrap();
    fs::write(given.join(&name), topic).unwrap();
    fs::write(given.join("MEMORY.md"), index).unwrap();

    let first = memory.import_dir(&given, FIRST).unwrap();
    assert!(first.skipped.iter().all(|file| file.kind != ErrorKind::Storage), "{first:?}");
    let again = memory.import_dir(&given, FIRST).unwrap();
    assert_eq!(again.updated, [""; 0]);
    assert_presentable(memory);

    assert_eq!(memory.export_dir(&exported, FIRST).unwrap().skipped, []);
    let live = contents(memory, FIRST);
    if live.iter().any(|(path, _)| *path == name) {
        assert_eq!(fs::read(exported.join(&name)).unwrap(), topic);
    }
    let second = memory.import_dir(&exported, SECOND).unwrap();
    // An index's note may open with a byte order mark or hold zeros, and a file of it then reads
    // otherwise.
    if !live
        .iter()
        .any(|(path, text)| path.starts_with("MEMORY/") && text.contains(['\u{feff}', '\0']))
    {
        assert_eq!(contents(memory, SECOND), live, "{second:?}");
    }
    assert_sound(&world.store);
});

fn contents(memory: &Memory, scope: ScopeKind) -> Vec<(String, String)> {
    memory
        .list(scope)
        .unwrap()
        .iter()
        .map(|record| (record.path().to_owned(), record.text().to_owned()))
        .collect()
}

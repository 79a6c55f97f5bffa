//! Files that appear in a synced folder. Form feeds divide the input into files, each with its name
//! on the first line. `$STAMP` and `$VERSION` stand for those of a note that has been synced, and
//! `check ?` at the end of a stamp gets the right check.
#![no_main]

use std::fs;
use std::path::Path;

use libfuzzer_sys::fuzz_target;
use memcore::{ErrorKind, Memory, ScopeKind, Store, SyncOptions, SyncReport};
use memcore_fuzz::{World, assert_presentable, assert_sound, insider};

const KNOWN: &str = "infra/brokers.md";

fuzz_target!(|input: &[u8]| {
    let world = World::fresh();
    let (memory, folder) = (&world.memory, world.scratch("synced"));
    sync(memory, &folder);
    let known = fs::read_to_string(folder.join(KNOWN)).unwrap();
    let stamp = known.lines().find(|line| line.starts_with("memcore: ")).unwrap();

    let mut given = std::collections::BTreeMap::new();
    for file in input.split(|byte| *byte == b'\x0c').take(4) {
        let mut parts = file.splitn(2, |byte| *byte == b'\n');
        let [name, bytes] = [(); 2].map(|()| parts.next().unwrap_or_default());
        let name = String::from_utf8_lossy(&name[..name.len().min(60)]).into_owned();
        let bytes = str::from_utf8(bytes).map_or(bytes.to_vec(), |it| stamped(it, stamp).into());
        let path = folder.join(&name);
        if name.split('/').all(|part| !matches!(part, "" | "." | ".."))
            && fs::create_dir_all(path.with_file_name("")).and(fs::write(&path, &bytes)).is_ok()
        {
            given.insert(name, bytes);
        }
    }

    let first = sync(memory, &folder);
    for skipped in &first.skipped {
        assert_ne!(skipped.kind, ErrorKind::Corrupt, "{skipped:?}");
        if let Some(bytes) = given.get(&skipped.path) {
            assert_eq!(&fs::read(folder.join(&skipped.path)).unwrap(), bytes);
        }
    }
    let again = sync(memory, &folder);
    assert_eq!([again.added, again.updated, again.written, again.forgotten].concat(), [""; 0]);
    world.assert_outsiders_untouched();
    assert_presentable(memory);
    assert_sound(&world.store);

    if first.skipped.is_empty() {
        let now = "2026-01-03".parse().unwrap();
        let store = Store::options().clock(move || now).in_memory().unwrap();
        let colleague = store.memory(insider()).unwrap();
        assert_eq!(sync(&colleague, &folder).skipped, []);
        assert_eq!(notes(&colleague), notes(memory));
    }
});

fn sync(memory: &Memory, folder: &Path) -> SyncReport {
    memory.sync_dir(folder, SyncOptions::new().scope(ScopeKind::Workspace)).unwrap()
}

fn stamped(text: &str, stamp: &str) -> String {
    let text = text.replace("$STAMP", stamp).replace("$VERSION", stamp.split(' ').nth(2).unwrap());
    let checked = |line: &str| {
        let words = line.strip_prefix("memcore: ")?.strip_suffix(" check ?\n")?;
        let hash = blake3::hash(format!("memcore sync check 1\0{words}").as_bytes());
        Some(format!("memcore: {words} check {}\n", &hash.to_hex()[..8]))
    };
    text.split_inclusive('\n').map(|line| checked(line).unwrap_or(line.to_owned())).collect()
}

/// Git may change line ends, so a synced file does not keep them.
fn notes(memory: &Memory) -> Vec<(String, String)> {
    let all = memory.list(ScopeKind::Workspace).unwrap();
    let trusted = all.iter().filter(|record| !record.untrusted());
    trusted.map(|record| (record.path().to_owned(), record.text().replace('\r', ""))).collect()
}

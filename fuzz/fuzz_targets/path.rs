//! Any text as a path, a name, an id and a time.
#![no_main]

use std::path::{Component, Path};
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use memcore::{Draft, Filter, ScopeKind, When, limits};
use memcore_fuzz::{World, insider, tolerated};
use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

static WORLD: LazyLock<World> = LazyLock::new(World::fresh);

fuzz_target!(|text: &str| {
    let mut transaction = WORLD.memory.transaction().unwrap();
    tolerated(transaction.get(text));
    tolerated(transaction.read(text, None));
    if let Some(record) = tolerated(transaction.remember(Draft::new("text").path(text))) {
        let path = record.path();
        assert!(path.chars().eq(text.nfc()) && path.len() <= limits::PATH_BYTES);
        assert_stays_below(path);
        for spelling in [path, &text.nfd().collect::<String>()] {
            assert_eq!(transaction.read(spelling, None).unwrap(), record);
        }
        assert!(transaction.list(Filter::new().prefix(path)).unwrap().contains(&record));
    }

    if let Some(memory) = tolerated(WORLD.store.memory(insider().dir(text).agent(text))) {
        assert_eq!(memory.home() == WORLD.memory.home(), text == "builder");
        let dirs = memory.scopes().iter().filter(|scope| scope.kind() == ScopeKind::Dir);
        assert!(dirs.count() <= limits::PATH_SEGMENTS);
    }

    if let Some(when) = tolerated(text.parse::<When>()) {
        let start = "2026-01-01".parse().unwrap();
        assert_eq!(
            when.to_string().parse::<When>().unwrap().counted_from(start),
            when.counted_from(start)
        );
    }
});

/// Even for a program that decodes it before it opens it.
fn assert_stays_below(path: &str) {
    assert!(!path.starts_with('@') && !path.contains(char::is_control), "{path:?}");
    for spelling in [path.into(), percent_decode_str(path).decode_utf8_lossy()] {
        let names =
            Path::new(&*spelling).components().filter(|part| matches!(part, Component::Normal(_)));
        assert!(names.count() == path.split('/').count() && !spelling.contains('\\'), "{path:?}");
    }
}

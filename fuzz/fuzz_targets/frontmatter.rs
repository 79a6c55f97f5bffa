//! Any text as a record. Frontmatter never makes a write fail, and means the same however it was
//! saved.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use memcore::{Draft, ErrorKind};
use memcore_fuzz::World;
use serde_json::{Value, json};

static WORLD: LazyLock<World> = LazyLock::new(World::fresh);

fuzz_target!(|text: &str| {
    let Some(fields) = fields_of(text) else { return };
    let mut spellings = vec![format!("\u{feff}{text}")];
    if !text.contains('\r') {
        spellings.extend(["\r\n", "\r"].map(|line_end| text.replace('\n', line_end)));
    }
    for respelled in spellings.iter().filter_map(|text| fields_of(text)) {
        assert_eq!(respelled, fields);
    }
});

/// `None` if it holds a secret.
fn fields_of(text: &str) -> Option<Value> {
    let record = match WORLD.memory.transaction().unwrap().remember(Draft::new(text).path("new.md"))
    {
        Err(error) if error.kind() == ErrorKind::SecretDetected => return None,
        outcome => outcome.unwrap(),
    };
    assert_eq!(record.text(), text);
    Some(json!([
        record.summary(),
        record.kind(),
        record.triggers(),
        record.pinned(),
        record.evidence(),
        record.expires(),
        record.recheck_after(),
        record.at(),
    ]))
}

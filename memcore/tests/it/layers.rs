//! Each module of the library imports only from those above it in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 13] = [
    "model",
    "policy",
    "storage",
    "index",
    "ledger",
    "search",
    "attention",
    "render",
    "feed",
    "api",
    "agent",
    "exchange",
    "calls",
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn imports_run_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut upward = Vec::new();
    // Unit tests and the simulated disk may drive the whole library.
    let is_test = |file: &PathBuf| {
        let mut parts = file.strip_prefix(&root).unwrap().iter();
        parts.any(|part| part == "tests" || part == "tests.rs")
            || file.starts_with(root.join("storage/redb/faults"))
    };
    let is_layered = |file: &PathBuf| file.parent() != Some(&root) && !is_test(file);
    for file in sources(&root).into_iter().filter(is_layered) {
        let own = LAYERS
            .iter()
            .position(|layer| file.starts_with(root.join(layer)))
            .expect("a layer is not listed");
        let source = fs::read_to_string(&file).unwrap();
        for line in source.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let is_allowed =
                |path: &str| LAYERS[..=own].iter().any(|layer| path.starts_with(layer));
            if !line.split("crate::").skip(1).all(is_allowed) {
                upward.push(format!("{}: {line}", file.display()));
            }
        }
    }
    assert_eq!(upward, [""; 0]);
}

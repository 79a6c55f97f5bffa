//! Each module of the command imports only from those before it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 9] =
    ["failure", "options", "output", "exit", "display", "prompt", "hook", "context", "commands"];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
    entries.flat_map(|entry| sources(entry.unwrap().path())).collect()
}

#[test]
fn imports_run_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in sources(root.clone()).into_iter().filter(|file| *file != root.join("main.rs")) {
        let own =
            LAYERS.iter().position(|layer| file.with_extension("").starts_with(root.join(layer)));
        let allowed = &LAYERS[..=own.expect("a layer is not listed")];
        for path in fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
            let group = path.strip_prefix('{').and_then(|names| names.split('}').next());
            for name in group.map_or(vec![path], |names| names.split(',').map(str::trim).collect())
            {
                assert!(
                    allowed.iter().any(|layer| name.starts_with(layer)),
                    "{file:?} imports {name:.30}"
                );
            }
        }
    }
}

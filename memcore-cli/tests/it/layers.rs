//! Each module of the command, and of the host library, imports only from those before it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 11] = [
    "failure", "options", "output", "exit", "display", "prompt", "launcher", "hook", "context",
    "commands", "help",
];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
    entries.flat_map(|entry| sources(entry.unwrap().path())).collect()
}

#[test]
fn imports_run_one_way() {
    check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &LAYERS, "main.rs");
}

#[test]
fn the_hosts_imports_follow_its_list_of_modules() {
    check_listed("../memcore-host/src");
}

#[test]
fn the_servers_imports_follow_its_list_of_modules() {
    check_listed("../memcore-server/src");
}

fn check_listed(folder: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let top = fs::read_to_string(root.join("lib.rs")).unwrap();
    let modules = top.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    check(&root, &modules.collect::<Vec<_>>(), "lib.rs");
}

fn check(root: &Path, layers: &[&str], top: &str) {
    for file in sources(root.to_owned()).into_iter().filter(|file| *file != root.join(top)) {
        let own =
            layers.iter().position(|layer| file.with_extension("").starts_with(root.join(layer)));
        let allowed = &layers[..=own.expect("a layer is not listed")];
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

//! Speed beside the peers, as ratios measured in one run. `scripts/bench` builds and runs it.

mod appends;
mod cold;
mod corpus;
mod distant;
mod import;
mod langgraph;
mod meaning;
mod postgres;
mod recall;
#[allow(dead_code, reason = "the tests' relay can do more than count")]
#[path = "../../../../memcore/tests/it/postgres/relay.rs"]
mod relay;
mod server;
mod sqlite;
mod status;
mod sync;
mod table;
mod tantivy;
mod tool;
mod ui;
mod writes;

use std::path::Path;
use std::process::Command;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Section = fn(&Path) -> Result;

const SECTIONS: [(&str, Section); 15] = [
    ("recall", recall::run),
    ("meaning", meaning::run),
    ("hook", cold::run),
    ("million", cold::run_on_a_million),
    ("status", status::run),
    ("ui", ui::run),
    ("writes", writes::run),
    ("tool", tool::run),
    ("appends", appends::run),
    ("import", import::run),
    ("langgraph", langgraph::run),
    ("sync", sync::run),
    ("server", server::run),
    ("postgres", postgres::run),
    ("distant", distant::run),
];

/// This program again, for work that needs a process of its own.
fn child(role: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--child", role]);
    Ok(command)
}

/// Reads every file in the folder, so that no side waits for a disk that the other is spared.
fn warm(folder: &Path) -> Result {
    std::fs::read_dir(folder)?.try_for_each(|entry| match entry?.path() {
        inner if inner.is_dir() => warm(&inner),
        file => Ok(std::io::copy(&mut std::fs::File::open(file)?, &mut std::io::sink()).map(drop)?),
    })
}

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let wanted = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--child", "write", peer, location] => return writes::child(peer, location.as_ref()),
        ["--child", "import", peer, location, files] => {
            return import::child(peer, location.as_ref(), files.as_ref());
        }
        ref names => names.to_vec(),
    };
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        return Err(
            format!("there is no section {unknown}; name any of {}", names.join(", ")).into()
        );
    }
    table::heading();
    for (_, run) in SECTIONS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name)) {
        // The temporary folder may be in memory, where a sync costs nothing.
        run(tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?.path())?;
    }
    Ok(())
}

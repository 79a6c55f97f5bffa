//! The quality of recall, of the feed and of relapses: `scripts/quality DATA [HOOK_FLAGS]`.
//! `scripts/quality DATA --meaning [COMMAND]` measures an embedder instead.
//!
//! `docs/benchmarks.md` gives the layout of the data folder.

mod data;
mod feed;
mod fts5;
mod hook;
mod meaning;
mod overlaps;
mod recall;
mod relapses;

use std::error::Error;
use std::fmt;
use std::path::PathBuf;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Mean(Vec<f64>);

impl Mean {
    fn add(&mut self, value: impl Into<f64>) {
        self.0.push(value.into());
    }

    fn count(&self) -> usize {
        self.0.len()
    }
}

impl fmt::Display for Mean {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(3);
        write!(f, "{:.digits$}", self.0.iter().sum::<f64>() / self.count() as f64)
    }
}

fn main() -> Result {
    let data = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: quality DATA [HOOK_FLAGS]")?);
    if !["prompts", "locomo", "corrections"].iter().any(|part| data.join(part).is_dir()) {
        return Err(
            format!("{} has no prompts, conversations or corrections", data.display()).into()
        );
    }
    let flags: Vec<_> = std::env::args().skip(2).collect();
    if flags.first().is_some_and(|flag| flag == "--meaning") {
        return meaning::run(&data, &flags[1..]);
    }
    recall::run(&data)?;
    overlaps::run(&data)?;
    relapses::run(&data)?;
    feed::run(&data, &flags)
}

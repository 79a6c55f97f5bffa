//! Importing a folder of 100,000 files, each side in a process of its own.

use std::fs;
use std::path::Path;
use std::time::Instant;

use memcore::Store;

use crate::Result;
use crate::corpus::{Note, write_files};
use crate::recall::agent;
use crate::sqlite::Sqlite;
use crate::table::{Reach, Unit, median, row};

const NOTES: usize = 100_000;
const ROUNDS: usize = 3;
/// Like memcore, SQLite commits as it goes, so that other writers get their turn.
const SQLITE_BATCH: usize = 5000;

/// Says how many notes it took, and the most bytes that it had resident.
pub fn child(peer: &str, location: &Path, files: &Path) -> Result {
    let taken = if peer == "memcore" {
        agent(&Store::open(location)?, "a")?.import_dir(files, None)?.added.len()
    } else {
        let (mut sqlite, mut paths) = (Sqlite::open(location)?, Vec::new());
        for folder in fs::read_dir(files)? {
            fs::read_dir(folder?.path())?
                .try_for_each(|file| file.map(|file| paths.push(file.path())))?;
        }
        paths.sort();
        for batch in paths.chunks(SQLITE_BATCH) {
            let read = |file: &Path| {
                Ok(Note {
                    path: file.strip_prefix(files)?.display().to_string(),
                    text: fs::read_to_string(file)?,
                })
            };
            sqlite.write(batch.iter().map(|file| read(file)).collect::<Result<Vec<_>>>()?)?;
        }
        paths.len()
    };
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status
        .split_once("VmHWM:")
        .and_then(|(_, rest)| rest.split_whitespace().next())
        .unwrap_or("NaN");
    println!("{taken} {}", kibibytes.parse::<f64>()? * 1024.0);
    Ok(())
}

pub fn run(folder: &Path) -> Result {
    let files = folder.join("files");
    let text_bytes = write_files(&files, 0..NOTES)?;
    // Otherwise the first import would pay for flushing them.
    std::process::Command::new("sync").status()?;
    let [mut rates, mut peaks] = [const { [Vec::new(), Vec::new()] }; 2];
    for round in 0..ROUNDS {
        for (side, peer) in ["memcore", "sqlite"].into_iter().enumerate() {
            crate::warm(&files)?;
            let start = Instant::now();
            let output = crate::child("import")?
                .arg(peer)
                .arg(folder.join(format!("{peer}-{round}")))
                .arg(&files)
                .output()?;
            rates[side].push(NOTES as f64 / start.elapsed().as_secs_f64());
            let said = String::from_utf8(output.stdout)?;
            let peak = said
                .strip_prefix(&format!("{NOTES} "))
                .ok_or_else(|| format!("{peer} did not take every file: {said}"))?;
            peaks[side].push(peak.trim().parse()?);
        }
    }
    row("Import, 100,000 files", "SQLite", rates.map(median), Unit::PerSecond, Reach::AtLeast(0.5));
    row(
        "Its peak memory",
        "the limit",
        [peaks.map(median)[0], 256e6],
        Unit::Bytes,
        Reach::AtMost(1.0),
    );

    let location = folder.join("memcore-0");
    Store::open(&location)?.admin().purge()?;
    let size = fs::metadata(location.join("store.redb"))?.len();
    row(
        "Its store, compacted",
        "the text",
        [size as f64, text_bytes as f64],
        Unit::Bytes,
        Reach::AtMost(3.0),
    );
    Ok(())
}

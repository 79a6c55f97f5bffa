//! Durable writes, one note each, to a store that already holds some.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Instant;

use memcore::{Draft, Identity, Memory, ScopeKind, Store};

use crate::Result;
use crate::corpus::{Note, fill, note};
use crate::sqlite::Sqlite;
use crate::table::{Reach, Unit, median, race, row};

const HELD: usize = 1000;
const WRITERS: usize = 30;
const EACH: usize = 50;
const ROUNDS: usize = 5;

/// SQLite's threads share one connection, which is faster than contending for its lock.
enum Writer {
    Memcore(Memory),
    Sqlite(Mutex<Sqlite>),
}

impl Writer {
    fn open(peer: &str, location: &Path) -> Result<Self> {
        Ok(match peer {
            "memcore" => Self::Memcore(
                Store::open(location)?
                    .memory(Identity::new().workspace("shop").home(ScopeKind::Workspace))?,
            ),
            _ => Self::Sqlite(Mutex::new(Sqlite::open(location)?)),
        })
    }

    fn create(peer: &str, location: &Path) -> Result<Self> {
        let mut writer = Self::open(peer, location)?;
        match &mut writer {
            Self::Memcore(memory) => fill(memory, 0..HELD)?,
            Self::Sqlite(sqlite) => {
                sqlite.get_mut().map_err(|_| "poisoned")?.write((0..HELD).map(note))?
            }
        }
        Ok(writer)
    }

    fn write(&self, note: Note) -> Result {
        match self {
            Self::Memcore(memory) => {
                Ok(memory.remember(Draft::new(note.text).path(note.path)).map(drop)?)
            }
            Self::Sqlite(sqlite) => sqlite.lock().map_err(|_| "poisoned")?.write([note]),
        }
    }

    /// Gives the longest that a write took.
    fn write_all(&self, notes: Vec<Note>) -> Result<f64> {
        notes.into_iter().try_fold(0.0, |longest: f64, note| {
            let start = Instant::now();
            self.write(note).map(|()| longest.max(start.elapsed().as_secs_f64()))
        })
    }
}

fn share_of(writer: usize) -> Vec<Note> {
    (0..EACH).map(|number| note(HELD + writer * EACH + number)).collect()
}

fn rate_since(start: Instant) -> f64 {
    (WRITERS * EACH) as f64 / start.elapsed().as_secs_f64()
}

fn from_threads(peer: &str, location: &Path) -> Result<f64> {
    let (writer, shares) =
        (Writer::create(peer, location)?, (0..WRITERS).map(share_of).collect::<Vec<_>>());
    let start = Instant::now();
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            shares.into_iter().map(|share| scope.spawn(|| writer.write_all(share))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| "a writer panicked")?.map(drop))
    })?;
    Ok(rate_since(start))
}

/// Reads its notes, says that it is ready, starts when its input closes, and says its longest wait.
pub fn child(peer: &str, location: &Path) -> Result {
    let share = serde_json::from_str(&std::io::stdin().lines().next().ok_or("no notes")??)?;
    let writer = Writer::open(peer, location)?;
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new())?;
    println!("{}", writer.write_all(share)?);
    Ok(())
}

/// Gives the rate and the longest wait.
fn from_processes(peer: &str, location: &Path) -> Result<(f64, f64)> {
    Writer::create(peer, location)?;
    let (mut children, mut outputs) = (Vec::new(), Vec::new());
    for number in 0..WRITERS {
        let mut command = crate::child("write")?;
        let mut child =
            command.arg(peer).arg(location).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        writeln!(
            child.stdin.as_ref().ok_or("no input")?,
            "{}",
            serde_json::to_string(&share_of(number))?
        )?;
        let mut lines = BufReader::new(child.stdout.take().ok_or("no output")?).lines();
        lines.next().ok_or("a writer failed")??;
        children.push(child);
        outputs.push(lines);
    }
    let (start, mut longest) = (Instant::now(), 0.0f64);
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    for lines in &mut outputs {
        longest = longest.max(lines.next().ok_or("a writer failed")??.parse()?);
    }
    let rate = rate_since(start);
    children.iter_mut().try_for_each(|child| child.wait().map(drop))?;
    Ok((rate, longest))
}

pub fn run(folder: &Path) -> Result {
    let [mut threads, mut processes, mut waits] = [const { [Vec::new(), Vec::new()] }; 3];
    for round in 0..ROUNDS {
        for (side, peer) in ["memcore", "sqlite"].into_iter().enumerate() {
            threads[side]
                .push(from_threads(peer, &folder.join(format!("{peer}-threads-{round}")))?);
            let (rate, longest) =
                from_processes(peer, &folder.join(format!("{peer}-processes-{round}")))?;
            processes[side].push(rate);
            waits[side].push(longest);
        }
    }
    row(
        "Durable writes, 30 threads",
        "SQLite",
        threads.map(median),
        Unit::PerSecond,
        Reach::AtLeast(3.0),
    );
    row(
        "Durable writes, 30 processes",
        "SQLite",
        processes.map(median),
        Unit::PerSecond,
        Reach::AtLeast(0.7),
    );
    row("Their longest wait", "SQLite", waits.map(median), Unit::Seconds, Reach::AtMost(1.0));

    let (ours, theirs) = (
        Writer::create("memcore", &folder.join("memcore"))?,
        Writer::create("sqlite", &folder.join("sqlite"))?,
    );
    let times = race(
        200,
        [&mut |number| ours.write(note(HELD + number)), &mut |number| {
            theirs.write(note(HELD + number))
        }],
    )?;
    row("One durable write", "SQLite", times, Unit::Seconds, Reach::AtMost(4.0));
    Ok(())
}

//! The operator's commands, each run once as a process, with its connecting counted.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use memcore::{Identity, Location, Store};

use crate::site::Site;
use crate::{DISTANCE, Result};

const PAUSE: Duration = Duration::from_millis(2);

pub fn heading() {
    println!(
        "\n| Command | Store | Records | Time | Round trips | Peak memory | Beside it |\n\
         |---|---|--:|--:|--:|--:|---|"
    );
}

/// Runs the command to its end, and returns the most bytes that it was seen to have resident.
fn peak_memory(site: &Site, command: &mut Command) -> Result<f64> {
    let complaints = site.repository.path().join("complaints");
    let mut child = command.stdout(Stdio::null()).stderr(File::create(&complaints)?).spawn()?;
    let mut peak = f64::NAN;
    loop {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let field = status.split_once("VmHWM:").and_then(|(_, it)| it.split_whitespace().next());
        peak =
            field.and_then(|it| it.parse().ok()).map_or(peak, |kibibytes: f64| kibibytes * 1024.0);
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(peak),
            Some(_) => return Err(fs::read_to_string(complaints)?.into()),
            None => thread::sleep(PAUSE),
        }
    }
}

struct Run<'a> {
    site: &'a Site,
    store: &'a Location,
    distance: Duration,
}

impl Run<'_> {
    /// Returns the row of a command, but for its last column.
    fn measure(&self, name: &str, arguments: &[&str]) -> Result<String> {
        let Self { site, store, distance } = *self;
        let relay = site.relay(store, distance);
        let mut command = site.command(relay.as_ref().map_or(store, |it| &it.location), arguments);
        let (began, mut peak) = (Instant::now(), Ok(f64::NAN));
        let mut run = || peak = peak_memory(site, &mut command);
        let round_trips = relay.as_ref().map(|relay| relay.round_trips(&mut run).to_string());
        let round_trips = round_trips.unwrap_or_else(|| {
            run();
            String::new()
        });
        let (seconds, megabytes) = (began.elapsed().as_secs_f64(), peak? / 1e6);
        let (place, records) = (site.name(distance), site.records);
        Ok(format!(
            "| {name} | {place} | {records} | {seconds:.2} s | {round_trips} | {megabytes:.0} MB |"
        ))
    }

    fn plain(&self, arguments: &[&str]) -> Result {
        println!("{} |", self.measure(&format!("`{}`", arguments.join(" ")), arguments)?);
        Ok(())
    }

    /// Erases a record while an agent of another workspace keeps writing.
    fn erase(&self, whose: &str, id: &str) -> Result {
        let elsewhere = Identity::new().workspace("other").user("stranger").agent("writer");
        let memory = Store::open(self.store)?.memory(elsewhere)?;
        memory.remember(format!("Before {id}."))?;
        let is_done = AtomicBool::new(false);
        let write = || -> Result<Duration> {
            let mut longest = Duration::ZERO;
            for number in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let began = Instant::now();
                memory.remember(format!("Write {number} during {id}."))?;
                longest = longest.max(began.elapsed());
                thread::sleep(10 * PAUSE);
            }
            Ok(longest)
        };
        thread::scope(|scope| {
            let writer = scope.spawn(write);
            let row = self.measure(&format!("`erase`, {whose} note"), &["erase", "--yes", id]);
            is_done.store(true, Ordering::Relaxed);
            let longest = writer.join().map_err(|_| "the writer panicked")??.as_millis();
            println!("{} Another workspace's longest write: {longest} ms |", row?);
            Ok(())
        })
    }
}

/// The slowest commands are left out for the larger store on PostgreSQL, and at a distance, where
/// the round trips say what they would take.
pub fn run(site: &Site, is_small: bool) -> Result {
    let near = Run { site, store: &site.location, distance: Duration::ZERO };
    let all = (2 * site.records).to_string();
    near.plain(&["status"])?;
    if is_small {
        near.plain(&["status", "--json"])?;
    }
    near.plain(&["scopes"])?;
    near.plain(&["log", "--all", "-n", &all])?;
    near.plain(&["log", "-n", "100"])?;
    if site.is_remote() {
        let far = Run { distance: DISTANCE, ..near };
        far.plain(&["scopes"]).and_then(|()| far.plain(&["log", "-n", "100"]))?;
        if is_small {
            far.plain(&["status"])?;
        }
    }
    near.plain(&["verify"])?;
    near.plain(&["dump", "dump.jsonl"])?;
    if is_small || !site.is_remote() {
        let dump = fs::metadata(site.repository.path().join("dump.jsonl"))?.len() as f64 / 1e6;
        let mut copy = site.location.expose().to_owned();
        copy.push("_restored");
        let into = Run { store: &copy.into(), ..near };
        let row = into.measure("`restore`", &["restore", "dump.jsonl"])?;
        println!("{row} The dump: {dump:.0} MB |");
    }
    for (whose, id) in ["a session's", "a workspace's"].into_iter().zip(site.targets) {
        near.erase(whose, &id.to_string())?;
    }
    near.plain(&["gc"])
}

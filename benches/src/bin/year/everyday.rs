//! The calls that an agent makes all day, on the year's store beside the smaller one.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use memcore::{Feed, Location, Memory, RecordId, Store};

use crate::Result;
use crate::corpus::question;
use crate::fleet::{agent, draft};
use crate::relay::Relay;
use crate::site::Site;
use crate::table::{Reach, Unit, race, row};

/// The first agent in a new session, on the first of its branches.
struct Agent<'a> {
    site: &'a Site,
    location: Location,
    memory: Memory,
    feed: Feed,
    /// The number of its first note, which no record of the store has.
    first: usize,
    written: Vec<RecordId>,
    _relay: Option<Relay>,
}

type Call = fn(&mut Agent<'_>, usize) -> Result;

const CALLS: [(&str, Call); 6] = [
    ("`recall`", |it, number| Ok(it.memory.recall(it.prompt(number)).map(drop)?)),
    ("`surface`", |it, number| {
        let prompt = it.prompt(number);
        Ok(it.feed.surface(prompt).map(drop)?)
    }),
    ("`briefing`", |it, _| Ok(it.memory.feed().briefing().map(drop)?)),
    ("`remember`", |it, number| {
        it.written.push(it.memory.remember(draft(it.first + number, 1))?.id());
        Ok(())
    }),
    ("`supersede`", |it, number| {
        Ok(it.memory.supersede(it.written[number], draft(it.first + number, 2)).map(drop)?)
    }),
    ("`memcore hook` on a prompt", |it, number| it.hook("UserPromptSubmit", &it.prompt(number))),
];

impl<'a> Agent<'a> {
    fn new(site: &'a Site, distance: Duration) -> Result<Self> {
        let relay = site.relay(&site.location, distance).filter(|_| !distance.is_zero());
        let location = relay.as_ref().map_or(&site.location, |relay| &relay.location).clone();
        let memory =
            Store::open(&location)?.memory(agent(0).branch("branch-0").session("today"))?;
        let first = site.records + 1000 * distance.as_millis() as usize;
        Ok(Self {
            site,
            location,
            feed: memory.feed(),
            memory,
            first,
            written: Vec::new(),
            _relay: relay,
        })
    }

    fn prompt(&self, number: usize) -> String {
        question(number, self.site.records)
    }

    fn hook(&self, event: &str, prompt: &str) -> Result {
        let payload = serde_json::json!({
            "hook_event_name": event,
            "session_id": self.first.to_string(),
            "cwd": self.site.repository.path(),
            "source": "startup",
            "prompt": prompt,
        });
        let mut command = self.site.command(&self.location, &["hook"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        child.stdin.take().ok_or("no input")?.write_all(payload.to_string().as_bytes())?;
        // The hook always succeeds, and says here if it gave up.
        let complaint = String::from_utf8(child.wait_with_output()?.stderr)?;
        if complaint.is_empty() { Ok(()) } else { Err(complaint.trim().into()) }
    }
}

pub fn run(sites: &[Site], distance: Duration) -> Result {
    let [small, whole] = sites else { return Ok(()) };
    let (mut few, mut many) = (Agent::new(small, distance)?, Agent::new(whole, distance)?);
    let briefed = few.hook("SessionStart", "").and_then(|()| many.hook("SessionStart", ""));
    let calls = if distance.is_zero() { 5 } else { 1 };
    let beside = format!("{} records", small.records);
    for (name, call) in CALLS {
        let work = format!("{name}, {} records in {}", whole.records, whole.name(distance));
        match race(calls, [&mut |at| call(&mut many, at), &mut |at| call(&mut few, at)]) {
            Ok(times) => row(&work, &beside, times, Unit::Seconds, Reach::None),
            // A hook that runs out of time is a result too.
            Err(error) if name.contains("hook") => println!("| {work} | **{error}** | | | | |"),
            Err(error) => return Err(error),
        }
    }
    if let Err(error) = briefed {
        let work = format!("`memcore hook` at the start, in {}", whole.name(distance));
        println!("| {work} | **{error}** | | | | |");
    }
    Ok(())
}

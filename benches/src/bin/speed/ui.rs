//! Each page of `memcore ui` in a large store, beside a briefing.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use memcore::{Draft, Filter, Identity, Order, ScopeKind, Store, Timestamp};

use crate::Result;
use crate::corpus::{fill, note, question};
use crate::table::{Reach, Unit, race, row};

const WORKSPACES: usize = 40;
/// Each workspace has this many branches and agents, and so 100 scopes and 2,500 records.
const NARROW_SCOPES: usize = 99;
const NARROW_NOTES: usize = 20;
const SHARED_NOTES: usize = 520;
const SESSIONS: usize = 200;
const CORRECTIONS: usize = 10;
const CALLS: usize = 10;

/// The running command, and a browser's cookie for it.
struct Site {
    process: Child,
    address: String,
    root: String,
    cookie: String,
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn memcore(folder: &Path) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("memcore"));
    command.current_dir("/").env_clear().env("HOME", folder);
    command.env("MEMCORE_STORE", folder.join("store")).stdout(Stdio::piped());
    Ok(command)
}

fn between<'a>(text: &'a str, start: &str, end: char) -> Result<&'a str> {
    let rest = text.split_once(start).ok_or_else(|| format!("{start} is not in {text:.200}"))?.1;
    Ok(rest.split(end).next().unwrap_or_default())
}

impl Site {
    fn start(folder: &Path) -> Result<Self> {
        let process = memcore(folder)?.args(["ui", "--port=0", "--no-open"]).spawn()?;
        let (address, root, cookie) = Default::default();
        let (mut site, mut link) = (Self { process, address, root, cookie }, String::new());
        BufReader::new(site.process.stdout.as_mut().ok_or("no output")?).read_line(&mut link)?;
        site.address = between(&link, "//", '/')?.to_owned();
        let answer = site.request(&format!("/?{}", between(&link, "?", '\n')?))?;
        site.root = between(&answer, "location: ", '\r')?.to_owned();
        site.cookie = between(&answer, "set-cookie: ", ';')?.to_owned();
        Ok(site)
    }

    fn request(&self, path: &str) -> Result<String> {
        let Self { address, cookie, .. } = self;
        let (mut stream, mut answer) = (TcpStream::connect(address)?, String::new());
        let head = format!("Host: {address}\r\nCookie: {cookie}\r\nConnection: close");
        stream.write_all(format!("GET {path} HTTP/1.1\r\n{head}\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut answer)?;
        Ok(answer)
    }

    /// Gets a page, which must have the `expected` text.
    fn page(&self, link: &str, expected: &str) -> Result<String> {
        match self.request(&format!("{}{link}", self.root))? {
            page if page.starts_with("HTTP/1.1 200") && page.contains(expected) => Ok(page),
            page => Err(format!("{link} lacks {expected}: {page:.40}").into()),
        }
    }
}

fn workspace(number: usize) -> Identity {
    Identity::new().workspace(format!("w{number}"))
}

/// Returns how many notes it wrote.
fn fill_store(store: &Store) -> Result<usize> {
    let mut written = 0;
    for number in 0..WORKSPACES {
        let narrow = (0..NARROW_SCOPES).map(|at| match at % 3 {
            0 => workspace(number).branch(format!("b{at}")).home(ScopeKind::Branch),
            _ => workspace(number).agent(format!("a{at}")),
        });
        let shared = (workspace(number).home(ScopeKind::Workspace), SHARED_NOTES);
        for (identity, notes) in narrow.map(|it| (it, NARROW_NOTES)).chain([shared]) {
            fill(&store.memory(identity)?, written..written + notes)?;
            written += notes;
        }
    }
    Ok(written)
}

fn brief(folder: &Path, session: usize) -> Result {
    let flags = [format!("--workspace=w{}", session % WORKSPACES), "--agent=a1".to_owned()];
    let mut hook = memcore(folder)?.arg("hook").args(flags).stdin(Stdio::piped()).spawn()?;
    let event = serde_json::json!({
        "hook_event_name": "SessionStart",
        "session_id": format!("s{session}"),
        "cwd": "/",
        "source": "startup",
    });
    hook.stdin.take().ok_or("no input")?.write_all(event.to_string().as_bytes())?;
    Ok(hook.wait_with_output().map(drop)?)
}

pub fn run(folder: &Path) -> Result {
    let store = Store::open(folder.join("store"))?;
    let notes = fill_store(&store)?;
    (0..SESSIONS).try_for_each(|session| brief(folder, session))?;

    // A note that sessions were shown gets a history, and others are repeated, as concerns.
    let (agent, before) = (store.memory(workspace(0).agent("a1"))?, Timestamp::now());
    let latest = Filter::new().scope(ScopeKind::Workspace).order(Order::Newest).limit(11);
    let mut latest = agent.list(latest)?;
    let mut fact = latest.remove(0);
    for repeated in &latest {
        agent.remember(Draft::new(format!("{} Still so.", repeated.text())))?;
    }
    for number in 0..CORRECTIONS {
        fact = agent.supersede(&fact, format!("{}\n{}", note(0).text, question(number, notes)))?;
    }
    crate::warm(folder)?;

    let (began, site) = (Instant::now(), Site::start(folder)?);
    while !site.page("concerns", "")?.contains("data-kind") {
        std::thread::sleep(Duration::from_millis(100));
    }
    let first_scan = began.elapsed().as_secs_f64();
    let concern = between(&site.page("concerns", "")?, "href=\"concerns/", '"')?.to_owned();
    // WORDS stands for a new question each time, so that no answer can be reused.
    let view = "workspace=w0&branch=b0&agent=a1";
    let pages = [
        ("the overview", String::new(), "Not told yet"),
        ("a workspace", "?workspace=w0".into(), "Its view"),
        ("concerns", "concerns".into(), "<ins>"),
        ("one concern", format!("concerns/{concern}"), "Dismiss"),
        ("every scope's notes", "notes".into(), "headline"),
        ("a search of every scope", "notes?q=WORDS".into(), "Matches"),
        ("a search of a workspace", "notes?workspace=w0&q=WORDS".into(), "Matches"),
        ("an agent's view", format!("notes?as=1&{view}"), "headline"),
        ("its search", format!("notes?as=1&{view}&q=WORDS"), "Matches"),
        ("its view in the past", format!("notes?as=1&{view}&at={before}"), "headline"),
        ("its search in the past", format!("notes?as=1&{view}&at={before}&q=WORDS"), "Matches"),
        ("a fact", format!("facts/{}", fact.fact()), "not told yet"),
        ("sessions", "sessions".into(), "Briefed"),
        ("a session", "session?session=s0&user=me&agent=a1&workspace=w0".into(), "A briefing"),
        ("a trial", format!("try?{view}&prompt=WORDS"), "Would"),
    ];
    let briefed = store.memory(workspace(0).branch("b0").agent("a1"))?;
    let mut briefing = 0.0;
    for (name, link, expected) in pages {
        let words = |call| {
            let question = question(call, NARROW_SCOPES * NARROW_NOTES + SHARED_NOTES);
            question.replace(|c: char| !c.is_ascii_alphanumeric(), "+")
        };
        let mut page = |call| site.page(&link.replace("WORDS", &words(call)), expected).map(drop);
        let times = race(CALLS, [&mut page, &mut |_| Ok(briefed.feed().briefing().map(drop)?)])?;
        briefing = times[1];
        let work = format!("`memcore ui`, 4,000 scopes: {name}");
        row(&work, "A briefing", times, Unit::Seconds, Reach::AtMost(10.0));
    }
    let work = "`memcore ui`, 4,000 scopes: its start and first scan for concerns";
    row(work, "A briefing", [first_scan, briefing], Unit::Seconds, Reach::None);
    Ok(())
}

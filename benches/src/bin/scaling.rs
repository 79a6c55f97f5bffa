//! Whether cost stays linear: `cargo run --release -p memcore-benches --bin scaling [WORD]`.
//!
//! Each case runs at a large size and at a tenth of it, so a ratio near 10 is linear and one near
//! 100 is quadratic. It counts processor time, which other programs and the disk disturb little.

use std::error::Error;
use std::time::Duration;

use cpu_time::ProcessTime;
use memcore::{
    Cue, Draft, ErrorKind, Identity, Memory, Merge, Resolution, ScopeKind, Store, limits,
};
use serde_json::json;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
type Case = fn(&mut Run, usize) -> Result;
/// A text's name, its start, and its nth piece.
type Shape = (&'static str, &'static str, fn(usize) -> String);

const RECORDS: usize = 10_000;
const TRIES: usize = 3;

const SHAPES: [Shape; 13] = [
    ("prose", "", |n| format!("The broker {} restarts after deploy {}.\n", n % 97, n % 1009)),
    ("one line of distinct words", "", |n| format!("w{n}x ")),
    ("one word", "", |_| "a".into()),
    ("one identifier", "", |n| format!("aB{}/c_", n % 10)),
    ("blank lines", "a", |_| "\n".into()),
    ("CJK", "", |n| char::from_u32(0x4e00 + (n * n % 5003) as u32).into_iter().collect()),
    ("combining marks", "a", |_| "\u{301}\u{316}".into()),
    ("tags", "", |_| "<\u{200d}".into()),
    ("`pwd=` repeated", "", |_| "pwd=".into()),
    ("near secrets", "", |_| "-----BEGIN eyJ.sk-ghp_://a:".into()),
    ("frontmatter keys", "---\n", |n| format!("paths: [a{n}/*, \"b\"]\n")),
    ("frontmatter blocks", "", |_| "---\na: b\n---\n".into()),
    ("index links", "", |n| format!("- [a](gone{n}.md) — hook\n")),
];

const CASES: [(&str, Case); 5] = [
    ("versions of a fact", versions),
    ("literal triggers", |run, count| triggers(run, count, |n| format!("deploy service{n}"))),
    ("glob triggers", |run, count| triggers(run, count, |n| format!("*service{n}*"))),
    ("clashes in a merge", clashes),
    ("similar records", similar),
];

/// A new store, and the time that each step on it took.
struct Run {
    store: Store,
    memory: Memory,
    steps: Vec<(&'static str, Duration)>,
    folder: tempfile::TempDir,
}

impl Run {
    fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let store = Store::open(folder.path().join("store"))?;
        let memory = store.memory(Identity::new().workspace("shop").branch("fix").agent("a"))?;
        memory.remember("The broker restarts after a deploy.")?;
        Ok(Self { store, memory, steps: Vec::new(), folder })
    }

    fn time<T>(&mut self, step: &'static str, work: impl FnOnce(&Memory) -> T) -> T {
        let start = ProcessTime::now();
        let outcome = work(&self.memory);
        self.steps.push((step, start.elapsed()));
        outcome
    }
}

fn text_of((_, start, piece): Shape, bytes: usize) -> String {
    let mut text = start.to_owned();
    for number in 0.. {
        if text.len() + 100 > bytes {
            break;
        }
        text += &piece(number);
    }
    text + "\n---\nneedle"
}

/// One list item that is indented by half of the text, and the other half under it.
fn indented_list(bytes: usize) -> String {
    format!(
        "---\ntriggers:\n{}- a\n{}---\nneedle",
        " ".repeat(bytes / 2),
        "- b\n".repeat(bytes / 8 - 10)
    )
}

fn text(run: &mut Run, text: &str) -> Result {
    run.time("recall by it", |memory| memory.recall(text))?;
    run.time("surface by it", |memory| memory.feed().surface(text))?;
    let record =
        match run.time("remember", |memory| memory.remember(Draft::new(text).path("big.md"))) {
            Err(refusal) if refusal.kind() == ErrorKind::SecretDetected => return Ok(()),
            outcome => outcome?,
        };
    run.time("recall it", |memory| memory.recall("needle").map(|hits| memory.render(&hits)))?;
    run.time("advise", |memory| memory.advise(text))?;
    let mut feed = run.memory.feed();
    feed.mark_shown([&record])?;
    let edit = json!({
        "command": "str_replace",
        "path": "/memories/big.md",
        "old_str": "needle",
        "new_str": "pin",
    });
    let edited = run.time("edit", |memory| memory.tool().run(&edit));
    assert!(!edited.is_error, "{}", edited.text);
    run.time("report the edit", |_| feed.surface(""))?;
    let folder = run.folder.path().join("folder");
    std::fs::create_dir(&folder)?;
    std::fs::write(folder.join("MEMORY.md"), text)?;
    run.time("import", |memory| memory.import_dir(&folder, ScopeKind::User))?;
    Ok(())
}

fn versions(run: &mut Run, count: usize) -> Result {
    let first = run.memory.remember(Draft::new("The port is 0.").path("port.md"))?;
    let mut feed = run.memory.feed();
    feed.mark_shown([&first])?;
    let last = run.time("write", |memory| {
        (1..count).try_fold(first.clone(), |old, number| {
            memory.supersede(&old, format!("The port is {number}."))
        })
    })?;
    let admin = run.store.admin();
    run.time("history", |memory| memory.history(&last))?;
    run.time("read as of", |memory| memory.as_of(first.committed()).read("port.md", None))?;
    run.time("recall", |memory| memory.recall("port 17"))?;
    run.time("report the edit", |_| feed.surface(""))?;
    run.time("verify", |_| admin.verify())?;
    run.time("revert", |_| admin.revert(&last))?;
    run.time("erase", |_| admin.erase(&last))?;
    Ok(())
}

fn remember_all(
    memory: &Memory,
    drafts: impl Iterator<Item = Draft>,
) -> memcore::Result<Vec<memcore::Record>> {
    let mut transaction = memory.transaction()?;
    for draft in drafts {
        transaction.remember(draft)?;
    }
    transaction.commit()
}

fn triggers(run: &mut Run, count: usize, pattern: fn(usize) -> String) -> Result {
    let drafts =
        (0..count).map(|number| Draft::new(format!("Note {number}.")).triggers([pattern(number)]));
    run.time("write", |memory| remember_all(memory, drafts))?;
    let one = Cue::new("deploy service7").files(["src/service7.rs"]);
    let surfaced = run.time("surface one", |memory| memory.feed().surface(one))?;
    assert!(surfaced.text.contains("Note 7."));
    let all =
        Cue::new((0..count).map(|number| format!("deploy service{number}\n")).collect::<String>());
    let all = all.files((0..100).map(|number| format!("src/service{number}.rs")));
    run.time("surface many", |memory| memory.feed().surface(all))?;
    Ok(())
}

fn clashes(run: &mut Run, count: usize) -> Result {
    let drafts = |scope: ScopeKind| {
        (0..count)
            .map(move |number| Draft::new(scope.as_str()).path(format!("{number}.md")).scope(scope))
    };
    let theirs = remember_all(&run.memory, drafts(ScopeKind::Workspace))?;
    remember_all(&run.memory, drafts(ScopeKind::Branch))?;
    let merge =
        theirs.iter().fold(Merge::new(), |merge, record| merge.resolve(record, Resolution::Ours));
    run.time("merge", |memory| memory.merge(merge))?;
    Ok(())
}

fn similar(run: &mut Run, count: usize) -> Result {
    let name = |number: usize| {
        number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'k')).collect::<String>()
    };
    let note = |number| {
        Draft::new(format!("The staging broker restarts after the job z{}z.", name(number)))
    };
    let records = remember_all(&run.memory, (0..count).map(note))?;
    run.time("mark as shown", |memory| memory.feed().mark_shown(&records))?;
    let admin = run.store.admin();
    run.time("find duplicates", |_| admin.duplicates())?;
    Ok(())
}

/// Each step's least time. A slow case is not repeated, since noise matters little to it.
fn least(case: &dyn Fn(&mut Run) -> Result) -> Result<Vec<(&'static str, Duration)>> {
    let (mut best, start) = (Vec::new(), ProcessTime::now());
    for _ in (0..TRIES).take_while(|_| start.elapsed() < Duration::from_secs(2)) {
        let mut run = Run::new()?;
        case(&mut run)?;
        run.steps.iter_mut().zip(&best).for_each(|(step, before)| *step = (*step).min(*before));
        best = run.steps;
    }
    Ok(best)
}

fn compare(name: &str, size: usize, case: impl Fn(&mut Run, usize) -> Result) -> Result {
    if std::env::args().nth(1).is_some_and(|word| !name.contains(&word)) {
        return Ok(());
    }
    let (small, large) = (least(&|run| case(run, size / 10))?, least(&|run| case(run, size))?);
    for ((step, small), (_, large)) in small.into_iter().zip(large) {
        let ratio = large.div_duration_f64(small);
        let [small, large] = [small, large].map(|time| time.as_secs_f64() * 1000.0);
        println!("| {name} | {step} | {small:.1} | {large:.1} | {ratio:.1} |");
    }
    Ok(())
}

fn main() -> Result {
    println!("| Case | Step | A tenth, ms | Whole, ms | Ratio |\n|---|---|---|---|---|");
    for shape in SHAPES {
        compare(shape.0, limits::TEXT_BYTES, |run, bytes| text(run, &text_of(shape, bytes)))?;
    }
    compare("an indented list", limits::TEXT_BYTES, |run, bytes| text(run, &indented_list(bytes)))?;
    CASES.into_iter().try_for_each(|(name, case)| compare(name, RECORDS, case))
}

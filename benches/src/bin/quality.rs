//! Recall quality, beside SQLite FTS5: `cargo run --release -p memcore-benches --bin quality DATA`.
//!
//! `docs/benchmarks.md` gives the layout of the data folder.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use memcore::{Draft, Filter, Identity, Memory, Query, Record, Store, Timestamp};
use rusqlite::Connection;
use serde::Deserialize;
use serde::de::DeserializeOwned;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
struct Question {
    query: String,
    relevant: HashSet<String>,
}

#[derive(Deserialize)]
struct Turn {
    id: String,
    text: String,
    at: Timestamp,
}

#[derive(Default)]
struct Mean(Vec<f64>);

impl Mean {
    fn add(&mut self, value: impl Into<f64>) {
        self.0.push(value.into());
    }
}

impl std::fmt::Display for Mean {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.3}", self.0.iter().sum::<f64>() / self.0.len() as f64)
    }
}

/// FTS5 with the Porter stemmer, and the query's words ORed.
struct Fts5(Connection);

impl Fts5 {
    fn new(documents: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.execute(
            "CREATE VIRTUAL TABLE notes \
             USING fts5(name UNINDEXED, text, tokenize = 'porter unicode61')",
            [],
        )?;
        for document in documents {
            connection.execute("INSERT INTO notes VALUES (?, ?)", document)?;
        }
        Ok(Self(connection))
    }

    fn top(&self, query: &str, limit: u32) -> Result<Vec<String>> {
        let words: Vec<_> = query
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(|word| format!("\"{word}\""))
            .collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let mut statement = self
            .0
            .prepare_cached("SELECT name FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT ?")?;
        Ok(statement
            .query_map((words.join(" OR "), limit), |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?)
    }
}

fn lines<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let text = fs::read_to_string(file).map_err(|cause| format!("{}: {cause}", file.display()))?;
    Ok(text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(serde_json::from_str)
        .collect::<serde_json::Result<_>>()?)
}

/// The files in `folder` whose names end in `suffix`, each with the rest of its name.
fn sets(folder: &Path, suffix: &str) -> Vec<(String, PathBuf)> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut sets: Vec<_> = files
        .filter_map(|file| {
            Some((file.file_name().to_str()?.strip_suffix(suffix)?.to_owned(), file.path()))
        })
        .collect();
    sets.sort();
    sets
}

fn main() -> Result {
    let data = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: quality DATA_FOLDER")?);
    let folder = tempfile::tempdir()?;
    let store = Store::open(folder.path())?;
    let agent = |name: &str| store.memory(Identity::new().agent(name));
    let (prompt_sets, conversations) =
        (sets(&data.join("prompts"), ".jsonl"), sets(&data.join("locomo"), ".memories.jsonl"));
    if prompt_sets.is_empty() && conversations.is_empty() {
        return Err(format!("{} has no prompts or conversations", data.display()).into());
    }

    println!("| Measure | memcore | SQLite FTS5 |\n|---|---|---|");
    let mut prompts = Prompts::default();
    for (name, file) in &prompt_sets {
        let memory = agent(name)?;
        memory.import_dir(data.join("memories").join(name), None)?;
        prompts.measure(&memory, &lines(file)?)?;
    }
    if !prompt_sets.is_empty() {
        prompts.print();
    }
    let mut recall = <[Mean; 2]>::default();
    for (name, file) in &conversations {
        let questions = lines(&file.with_file_name(format!("{name}.queries.jsonl")))?;
        measure_conversation(&agent(name)?, &lines(file)?, &questions, &mut recall)?;
    }
    if !conversations.is_empty() {
        println!(
            "| Conversations: recall@10 ({} questions) | {} | {} |",
            recall[0].0.len(),
            recall[0],
            recall[1]
        );
    }
    Ok(())
}

/// Each pair is memcore's, then FTS5's. FTS5 surfaces its top three.
#[derive(Default)]
struct Prompts {
    hit_at_3: [Mean; 2],
    helped: [Mean; 2],
    shown: [Mean; 2],
    fired_for_nothing: [Mean; 2],
}

impl Prompts {
    fn measure(&mut self, memory: &Memory, prompts: &[Question]) -> Result {
        let path = |record: &Record| record.path().to_owned();
        let records = memory.list(Filter::new())?;
        let fts5 = Fts5::new(
            records
                .iter()
                .map(|record| (path(record), format!("{}\n{}", record.path(), record.text()))),
        )?;
        for Question { query, relevant } in prompts {
            let recalled: Vec<_> = memory
                .recall(Query::new(query).limit(3))?
                .iter()
                .map(|hit| path(&hit.record))
                .collect();
            let surfaced: Vec<_> =
                memory.feed().surface(query.as_str())?.records.iter().map(path).collect();
            let theirs = fts5.top(query, 3)?;
            let helps = |paths: &[String]| paths.iter().any(|path| relevant.contains(path));
            for (system, (recalled, surfaced)) in
                [(&recalled, &surfaced), (&theirs, &theirs)].into_iter().enumerate()
            {
                if relevant.is_empty() {
                    self.fired_for_nothing[system].add(!surfaced.is_empty());
                } else {
                    self.hit_at_3[system].add(helps(recalled));
                    self.helped[system].add(helps(surfaced));
                    self.shown[system].add(surfaced.len() as u32);
                }
            }
        }
        Ok(())
    }

    fn print(&self) {
        for (measure, [ours, theirs]) in [
            ("recall hit@3", &self.hit_at_3),
            ("surface includes a helpful record", &self.helped),
            ("records surfaced, on average", &self.shown),
            ("surface fires when nothing would help", &self.fired_for_nothing),
        ] {
            println!("| Prompts: {measure} ({} prompts) | {ours} | {theirs} |", ours.0.len());
        }
    }
}

fn measure_conversation(
    memory: &Memory,
    turns: &[Turn],
    questions: &[Question],
    recall: &mut [Mean; 2],
) -> Result {
    let mut transaction = memory.transaction()?;
    for turn in turns {
        transaction.remember(Draft::new(&turn.text).at(turn.at))?;
    }
    let ids: HashMap<_, _> = transaction
        .commit()?
        .iter()
        .map(Record::id)
        .zip(turns.iter().map(|turn| &turn.id))
        .collect();
    let fts5 = Fts5::new(turns.iter().map(|turn| (turn.id.clone(), turn.text.clone())))?;
    for Question { query, relevant } in
        questions.iter().filter(|question| !question.relevant.is_empty())
    {
        let ours = memory
            .recall(query.as_str())?
            .iter()
            .map(|hit| ids[&hit.record.id()].clone())
            .collect();
        for (mean, found) in recall.iter_mut().zip([ours, fts5.top(query, 10)?]) {
            mean.add(
                found.iter().filter(|id| relevant.contains(*id)).count() as f64
                    / relevant.len() as f64,
            );
        }
    }
    Ok(())
}

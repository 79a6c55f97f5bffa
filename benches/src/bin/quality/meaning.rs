//! What an embedder adds to recall and to advice, and what it lets in that words keep out.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use memcore::{Draft, Embed, Embedder, Filter, Identity, Memory, Store, StoreOptions};

use crate::data::{Question, lines, sets};
use crate::overlaps::{Pair, overlaps};
use crate::recall::{Turn, measure_conversation, measure_notes};
use crate::{Mean, Result};

const NONSENSE_QUERIES: usize = 100;
/// An embedder that ran out of time would be measured as words alone.
const PATIENCE: Duration = Duration::from_secs(3600);

/// The figures of one side, by their rows' names.
#[derive(Default)]
struct Table(Vec<(&'static str, Mean)>);

impl Table {
    fn row(&mut self, name: &'static str) -> &mut Mean {
        if self.0.iter().all(|(known, _)| *known != name) {
            self.0.push((name, Mean::default()));
        }
        &mut self.0.iter_mut().find(|(known, _)| *known == name).expect("it was added").1
    }
}

pub fn run(data: &Path, command: &[String]) -> Result {
    let embedder = Embedder::program(command).timeout(PATIENCE);
    let model = embedder.name()?;
    let (words, both) = (measure(data, None)?, measure(data, Some(&embedder))?);
    println!("| Meaning | Of | Words alone | With {model} |\n|---|--:|--:|--:|");
    for ((name, words), (_, both)) in words.0.iter().zip(&both.0) {
        println!("| {name} | {} | {words} | {both} |", words.count());
    }
    Ok(())
}

/// A store with one scope in use.
struct Scope {
    store: Store,
    memory: Memory,
    has_embedder: bool,
    _folder: tempfile::TempDir,
}

impl Scope {
    fn new(embedder: Option<&Embedder>) -> Result<Self> {
        let (folder, options) = (tempfile::tempdir()?, Store::options().timeout(PATIENCE));
        let options = embedder.cloned().into_iter().fold(options, StoreOptions::embedder);
        let store = options.open(folder.path().join("store"))?;
        let memory = store.memory(Identity::new().agent("reader"))?;
        Ok(Self { store, memory, has_embedder: embedder.is_some(), _folder: folder })
    }

    /// A failing embedder fails no write, so it would otherwise go unnoticed.
    fn check_embedded(&self) -> Result {
        let lacking = || self.store.admin().embed(Embed::new().dry_run(true));
        if self.has_embedder && lacking()?.remaining > 0 {
            return Err("some records were not embedded".into());
        }
        Ok(())
    }

    fn finds(&self, query: &str) -> Result<bool> {
        Ok(!self.memory.recall(query)?.is_empty())
    }
}

fn measure(data: &Path, embedder: Option<&Embedder>) -> Result<Table> {
    const NONSENSE: &str = "Nonsense finds anything";
    let (mut table, mut random) = (Table::default(), fastrand::Rng::with_seed(1));
    let mut try_nonsense = |scope: &Scope, table: &mut Table| -> Result {
        for _ in 0..NONSENSE_QUERIES {
            table.row(NONSENSE).add(scope.finds(&nonsense(&mut random))?);
        }
        scope.check_embedded()
    };
    for (name, file) in sets(&data.join("prompts"), ".jsonl") {
        let (scope, prompts) = (Scope::new(embedder)?, lines::<Question>(&file)?);
        scope.memory.import_dir(data.join("memories").join(&name), None)?;
        let mut hits = Default::default();
        measure_notes(&scope.memory, &prompts, &mut hits)?;
        table.row("A helpful note is in the top three").0.append(&mut hits[0].0);
        for prompt in prompts.iter().filter(|it| it.relevant.is_empty()) {
            table
                .row("A prompt that no note helps finds anything")
                .add(scope.finds(&prompt.query)?);
        }
        try_nonsense(&scope, &mut table)?;
    }
    for (name, file) in sets(&data.join("locomo"), ".memories.jsonl") {
        let (scope, mut recall) = (Scope::new(embedder)?, Default::default());
        let questions = lines(&file.with_file_name(format!("{name}.queries.jsonl")))?;
        measure_conversation(&scope.memory, &lines::<Turn>(&file)?, &questions, &mut recall)?;
        table.row("Conversations: recall@10").0.append(&mut recall[0].0);
        try_nonsense(&scope, &mut table)?;
    }
    let pairs = data.join("corrections/pairs-in-other-words.jsonl");
    if pairs.is_file() {
        measure_advice(data, &lines(&pairs)?, &Scope::new(embedder)?, &mut table)?;
    }
    Ok(table)
}

/// Hides the first note of each pair among all the real notes, and asks for advice on the second.
fn measure_advice(data: &Path, pairs: &[Pair], scope: &Scope, table: &mut Table) -> Result {
    let mut texts = HashSet::new();
    for (_, folder) in sets(&data.join("memories"), "") {
        let source = Store::in_memory().memory(Identity::new().agent("reader"))?;
        source.import_dir(&folder, None)?;
        for note in source.list(Filter::new())? {
            let path = format!("{}/{}", texts.len(), note.path());
            if texts.insert(note.text().to_owned()) {
                scope.memory.remember(Draft::new(note.text()).path(path))?;
            }
        }
    }
    for pair in pairs {
        scope.memory.remember(pair.a.as_str())?;
    }
    for pair in pairs.iter().filter(|pair| pair.label != "related") {
        let advice = scope.memory.advise(pair.b.as_str())?;
        let mut offered = advice.iter().filter_map(|it| it.record.as_ref());
        table
            .row("Advice offers the note that a draft restates or contradicts in other words")
            .add(offered.any(|note| note.text() == pair.a));
    }
    for pair in pairs {
        scope.memory.remember(pair.b.as_str())?;
    }
    let listed = overlaps(&scope.memory)?;
    for pair in pairs.iter().filter(|pair| pair.label != "related") {
        let is_listed = listed.contains(&vec![pair.a.clone(), pair.b.clone()]);
        table.row("Once both are stored, they are listed as an overlap").add(is_listed);
    }
    for text in &texts {
        let is_listed = listed.iter().any(|pair| pair.contains(text));
        table.row("A real note is listed in an overlap").add(is_listed);
    }
    scope.check_embedded()
}

/// Returns up to four made-up words: ones that can be said, or runs of any letters.
fn nonsense(random: &mut fastrand::Rng) -> String {
    let alphabets: [&[u8]; 2] = if random.bool() {
        [b"bdfgklmnprstvz", b"aeiou"]
    } else {
        [b"abcdefghijklmnopqrstuvwxyz"; 2]
    };
    let mut words = vec![String::new(); random.usize(1..=4)];
    for word in &mut words {
        for alphabet in alphabets.iter().cycle().take(random.usize(7..=10)) {
            word.push(alphabet[random.usize(..alphabet.len())].into());
        }
    }
    words.join(" ")
}

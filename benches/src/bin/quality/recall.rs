//! How well `recall` ranks, on notes and on conversations.

use std::collections::HashMap;
use std::path::Path;

use memcore::{Draft, Filter, Identity, Memory, Query, Record, Store, Timestamp};
use serde::Deserialize;

use crate::data::{Question, lines, sets};
use crate::fts5::Fts5;
use crate::{Mean, Result};

#[derive(Deserialize)]
pub struct Turn {
    id: String,
    text: String,
    at: Timestamp,
}

pub fn run(data: &Path) -> Result {
    let store = Store::in_memory();
    let agent = |name: &str| store.memory(Identity::new().agent(name));
    let row = |measure: &str, [ours, theirs]: &[Mean; 2]| {
        if ours.count() > 0 {
            println!("| {measure} | {} | {ours} | {theirs} |", ours.count());
        }
    };
    println!("| Recall | Questions | memcore | SQLite FTS5 |\n|---|--:|--:|--:|");
    let mut hits = Default::default();
    for (name, file) in sets(&data.join("prompts"), ".jsonl") {
        let memory = agent(&name)?;
        memory.import_dir(data.join("memories").join(&name), None)?;
        measure_notes(&memory, &lines(&file)?, &mut hits)?;
    }
    row("Notes: a helpful one is in the top three", &hits);

    let mut recall = Default::default();
    for (name, file) in sets(&data.join("locomo"), ".memories.jsonl") {
        let questions = lines(&file.with_file_name(format!("{name}.queries.jsonl")))?;
        measure_conversation(&agent(&name)?, &lines(&file)?, &questions, &mut recall)?;
    }
    row("Conversations: recall@10", &recall);
    Ok(())
}

pub fn measure_notes(memory: &Memory, prompts: &[Question], hits: &mut [Mean; 2]) -> Result {
    let path = |record: &Record| record.path().to_owned();
    let document =
        |record: &Record| (path(record), format!("{}\n{}", record.path(), record.text()));
    let fts5 = Fts5::new(memory.list(Filter::new())?.iter().map(document))?;
    for Question { query, relevant, .. } in prompts.iter().filter(|it| !it.relevant.is_empty()) {
        let ours = memory.recall(Query::new(query).limit(3))?;
        let ours = ours.iter().map(|hit| path(&hit.record)).collect();
        for (mean, found) in hits.iter_mut().zip([ours, fts5.top(query, 3)?]) {
            mean.add(found.iter().any(|path| relevant.contains(path)));
        }
    }
    Ok(())
}

pub fn measure_conversation(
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
    for Question { query, relevant, .. } in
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

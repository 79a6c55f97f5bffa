//! How many relapses are caught, and how many innocent texts are taken for one.

use std::collections::BTreeMap;

use std::path::Path;

use memcore::{Filter, Identity, Store};
use serde::Deserialize;

use crate::Result;
use crate::data::{lines, sets};

/// The corrections are stored among about this many real notes.
const REAL_NOTES: usize = 150;
const LEAST_SENTENCE_WORDS: usize = 5;

#[derive(Deserialize)]
struct Case {
    old: String,
    new: Option<String>,
    kind: String,
    texts: Vec<Text>,
}

#[derive(Deserialize)]
struct Text {
    text: String,
    relapse: bool,
    style: String,
}

/// A kind of text, in the order of the table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Verbatim,
    Reworded,
    Loose,
    Innocent,
    AfterHarmlessEdit,
    Unrelated,
}

impl Kind {
    fn of(case: &Case, text: &Text) -> Self {
        match text.style.as_str() {
            _ if case.kind == "harmless" => Self::AfterHarmlessEdit,
            _ if !text.relapse => Self::Innocent,
            "verbatim" => Self::Verbatim,
            "reworded" => Self::Reworded,
            _ => Self::Loose,
        }
    }

    /// Returns its name, and the least or the most of such texts that should fire, as a fraction.
    fn aim(self) -> (&'static str, Option<(&'static str, usize, usize)>) {
        match self {
            Self::Verbatim => ("Relapses, word for word", Some(("≥", 33, 34))),
            Self::Reworded => ("Relapses, reworded", Some(("≥", 28, 34))),
            Self::Loose => ("Relapses in other words altogether", None),
            Self::Innocent => ("Innocent texts on the same subject", Some(("≤", 5, 90))),
            Self::AfterHarmlessEdit => ("Texts after a harmless edit", Some(("≤", 4, 30))),
            Self::Unrelated => ("Unrelated real sentences", Some(("≤", 1, 1000))),
        }
    }
}

pub fn run(data: &Path) -> Result {
    let file = data.join("corrections/corrections.jsonl");
    if !file.is_file() {
        return Ok(());
    }
    let cases: Vec<Case> = lines(&file)?;
    let memory = Store::in_memory().memory(Identity::new().agent("builder"))?;
    let real = real_notes(data)?;
    for text in real.iter().step_by(real.len().div_ceil(REAL_NOTES).max(1)) {
        memory.remember(text.as_str())?;
    }
    for Case { old, new, .. } in &cases {
        let old = memory.remember(old.as_str())?;
        match new {
            Some(new) => memory.supersede(&old, new.as_str())?,
            None => memory.forget(&old, None)?,
        };
    }

    let mut counts = BTreeMap::<Kind, [usize; 2]>::new();
    let mut count = |kind, has_fired| {
        let [fired, all] = counts.entry(kind).or_default();
        (*fired, *all) = (*fired + usize::from(has_fired), *all + 1);
    };
    for (case, text) in cases.iter().flat_map(|case| case.texts.iter().map(move |it| (case, it))) {
        let found = memory.corrections_to(&text.text)?;
        // A relapse is caught only by its own correction.
        let has_fired = found.iter().any(|it| !text.relapse || it.old.text() == case.old);
        count(Kind::of(case, text), has_fired);
    }
    for sentence in
        real.iter().flat_map(|text| text.lines()).flat_map(|it| it.split_inclusive(". "))
    {
        if sentence.split_whitespace().count() >= LEAST_SENTENCE_WORDS {
            count(Kind::Unrelated, !memory.corrections_to(sentence)?.is_empty());
        }
    }

    println!("\n| Texts | Of | Run against a correction | Aim |\n|---|--:|--:|---|");
    for (kind, [fired, all]) in counts {
        let (name, aim) = kind.aim();
        let aim = aim.map(|(sign, part, whole)| {
            let (ours, bound) = (fired * whole, part * all);
            let is_reached = if sign == "≥" { ours >= bound } else { ours <= bound };
            format!("{sign} {part} in {whole}{}", if is_reached { "" } else { ": **missed**" })
        });
        println!("| {name} | {all} | {fired} | {} |", aim.unwrap_or_default());
    }
    Ok(())
}

/// Returns the texts of all the real folders, as an import reads them.
fn real_notes(data: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for (_, folder) in sets(&data.join("memories"), "") {
        if folder.is_dir() {
            let memory = Store::in_memory().memory(Identity::new().agent("reader"))?;
            memory.import_dir(&folder, None)?;
            texts.extend(memory.list(Filter::new())?.iter().map(|it| it.text().to_owned()));
        }
    }
    Ok(texts)
}

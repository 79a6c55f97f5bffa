//! What comes unasked, through the real hook: on single cues, and over whole sessions.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use crate::data::{Question, lines, sets};
use crate::hook::{Project, Session, Shown};
use crate::{Mean, Result};

#[derive(Deserialize)]
struct Step {
    event: String,
    text: String,
    #[serde(default)]
    file: String,
    #[serde(default)]
    command: String,
    needed: Vec<String>,
    acceptable: Vec<String>,
}

#[derive(Default)]
struct Sessions {
    on_time: Mean,
    whole_belongs: Mean,
    mention_belongs: Mean,
    bytes: Mean,
}

pub fn run(data: &Path, flags: &[String]) -> Result {
    // For each kind of cue, whether a note came whole, and whether one came at all.
    let mut cues: BTreeMap<String, [Mean; 2]> = BTreeMap::new();
    let mut sessions = Sessions::default();
    for (name, prompts) in sets(&data.join("prompts"), ".jsonl") {
        let project = Project::new(&data.join("memories").join(&name), flags)?;
        let mut questions: Vec<Question> = lines(&prompts)?;
        for (_, file) in sets(&data.join("negatives"), ".jsonl").iter().filter(|it| it.0 == name) {
            questions.extend(lines(file)?);
        }
        for question in questions {
            let Shown { whole, listed, .. } = ask(&project.start()?, &question)?;
            let Question { relevant, style, .. } = question;
            let kind = match relevant.len() {
                0 => format!("Any note comes for a `{style}` cue, which none would help"),
                _ => "A helpful note comes for a prompt".to_owned(),
            };
            let counts = |path: &String| relevant.is_empty() || relevant.contains(path);
            let [as_whole, at_all] = cues.entry(kind).or_default();
            as_whole.add(whole.iter().any(counts));
            at_all.add(whole.iter().chain(&listed).any(counts));
        }
        for (run, file) in sets(&data.join("sessions"), ".jsonl") {
            if run.rsplit_once('.').is_some_and(|(folder, _)| folder == name) {
                sessions.play(&project.start()?, &lines(&file)?)?;
            }
        }
    }
    println!("\n| Single cues | Cues | Whole | Whole or mentioned |\n|---|--:|--:|--:|");
    for (kind, [whole, at_all]) in cues {
        println!("| {kind} | {} | {whole} | {at_all} |", whole.count());
    }
    sessions.print();
    Ok(())
}

fn ask(session: &Session<'_>, Question { query, style, .. }: &Question) -> Result<Shown> {
    match style.as_str() {
        "tool" if !query.contains(' ') && query.contains(['/', '.']) => session.open("Read", query),
        "tool" => session.command(query),
        _ => session.prompt(query),
    }
}

impl Sessions {
    fn play(&mut self, session: &Session<'_>, steps: &[Step]) -> Result {
        let belong: HashSet<_> =
            steps.iter().flat_map(|step| step.needed.iter().chain(&step.acceptable)).collect();
        let (mut reached, mut total) = (HashSet::new(), 0);
        for step in steps {
            let Shown { whole, listed, bytes } = match step.event.as_str() {
                "prompt" => session.prompt(&step.text),
                "bash" => session.command(&step.text),
                "read" => session.open("Read", &step.file),
                "edit" => session.open("Edit", &step.file),
                "failure" => session.failure(&step.command, &step.text),
                other => Err(format!("{other:?} is no kind of step").into()),
            }?;
            whole.iter().for_each(|path| self.whole_belongs.add(belong.contains(path)));
            listed.iter().for_each(|path| self.mention_belongs.add(belong.contains(path)));
            reached.extend(whole.into_iter().chain(listed));
            step.needed.iter().for_each(|path| self.on_time.add(reached.contains(path)));
            total += bytes;
        }
        self.bytes.add(total as f64);
        Ok(())
    }

    fn print(&self) {
        if self.bytes.count() == 0 {
            return;
        }
        println!("\n| Sessions | Of | memcore |\n|---|--:|--:|");
        for (measure, mean) in [
            ("Needed notes that came on time, whole or mentioned", &self.on_time),
            ("Whole notes that belong", &self.whole_belongs),
            ("Mentions that belong", &self.mention_belongs),
        ] {
            println!("| {measure} | {} | {mean} |", mean.count());
        }
        println!(
            "| Bytes a session, after the briefing | {} | {:.0} |",
            self.bytes.count(),
            self.bytes
        );
    }
}

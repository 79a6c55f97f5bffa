//! Trying a prompt: what would come for it, to an agent that has been shown nothing.

use askama::Template;
use axum::response::Response;
use memcore::{Cue, Eagerness, Result};

use super::names::{self, Name};
use crate::ui::params::{NAMES, Params};
use crate::ui::parts::{Flag, Note, Problem, count};
use crate::ui::request::{Frame, Request, render};

const LEVELS: [Eagerness; 4] =
    [Eagerness::Triggers, Eagerness::Quiet, Eagerness::Normal, Eagerness::Eager];

#[derive(Template)]
#[template(path = "try.html")]
struct Page<'a> {
    frame: Frame,
    query: &'a Params,
    names: Vec<Name>,
    has_rare_field: bool,
    levels: [&'static str; 4],
    trial: Option<Trial>,
    problem: Option<Problem>,
}

struct Trial {
    is_briefing: bool,
    /// What the model would be given.
    text: String,
    bytes: String,
    coming: Vec<Note>,
    near: Vec<Note>,
}

pub fn show(request: &Request) -> Result<Response> {
    let query = &request.query;
    let is_asked = query.has("prompt") || NAMES.iter().any(|name| query.has(name));
    let (trial, error) = match is_asked.then(|| run(request)).transpose() {
        Ok(trial) => (trial, None),
        Err(error) => (None, Some(error)),
    };
    let names = names::fields(request);
    let page = Page {
        frame: request.frame("try", "Try a prompt"),
        query,
        has_rare_field: query.has("file")
            || query.has("eagerness")
            || names.iter().any(|name| name.is_given && !name.is_usual),
        names,
        levels: LEVELS.map(Eagerness::as_str),
        trial,
        problem: error.as_ref().map(Problem::of),
    };
    Ok(render(&page, error.as_ref()))
}

fn run(request: &Request) -> Result<Trial> {
    let (query, memory) = (&request.query, request.agents_view()?);
    let is_briefing = !query.has("prompt") && !query.has("file");
    let (delivery, explained) = if is_briefing {
        (memory.feed().briefing()?, Vec::new())
    } else {
        let eagerness = query.parsed("eagerness")?.map_or_else(|| request.app.eagerness(), Ok)?;
        let text = query.edit_of("prompt", "");
        let cue = Cue::new(&text).files(query.given("file")).eagerness(eagerness);
        memcore_host::why(&memory, &text, &cue, None)?
    };
    let (mut coming, mut near) = (Vec::new(), Vec::new());
    for one in explained {
        let mut note = Note { why: one.explanation, ..Note::of(&one.record) };
        note.flags.extend(one.surfaces.then(|| Flag::new("whole", "accent")));
        note.flags.extend(one.mentioned.then(|| Flag::new("mentioned", "muted")));
        if one.surfaces || one.mentioned { &mut coming } else { &mut near }.push(note);
    }
    let bytes = count(delivery.text.len(), "byte");
    Ok(Trial { is_briefing, text: delivery.text, bytes, coming, near })
}

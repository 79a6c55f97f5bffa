//! The sessions, and the timeline of one: what it was shown, why, and at what cost.

use std::collections::BTreeMap;

use askama::Template;
use axum::response::Response;
use memcore::internal::ShownAs;
use memcore::{Error, ErrorKind, Result, Status, Timestamp};
use memcore_host::sessions::{Entry, Session};

use super::readers::{self, Misled};
use crate::ui::params::{Exact, NAMES, Params, link};
use crate::ui::parts::{Flag, Note, Pager, Time, Who, count, number, sentence};
use crate::ui::request::{Frame, Request, render};

const SESSIONS: usize = 50;
const STEPS: usize = 25;
const WAYS: [ShownAs; 4] = [ShownAs::Briefed, ShownAs::Mentioned, ShownAs::Whole, ShownAs::Paused];

#[derive(Template)]
#[template(path = "sessions.html")]
struct List<'a> {
    frame: Frame,
    query: &'a Params,
    is_filtered: bool,
    rows: Vec<Row>,
    pager: Pager,
}

struct Row {
    who: Who,
    active: Option<Time>,
    /// How many notes it was shown in each of the [`WAYS`].
    counts: [String; 4],
    bytes: String,
}

#[derive(Template)]
#[template(path = "session.html")]
struct Timeline {
    frame: Frame,
    row: Row,
    names: Vec<(&'static str, Exact)>,
    view: String,
    misled: Vec<Misled>,
    steps: Vec<Step>,
    most_bytes: u64,
    left_out: Option<String>,
    pager: Pager,
}

struct Step {
    id: i64,
    time: Time,
    /// It is unknown for a step that an earlier version of memcore recorded.
    bytes: Option<(u64, String)>,
    briefed: Vec<Shown>,
    others: Vec<Shown>,
}

struct Shown {
    how: Flag,
    id: String,
    note: Option<Note>,
    why: String,
}

impl Row {
    fn of(session: &Session) -> Self {
        let shown = |how| session.entries.iter().filter(|it| it.showing.how == how).count();
        Self {
            who: Who::of(session),
            active: session.active.map(Time::of),
            counts: WAYS.map(|how| number(shown(how))),
            bytes: number(session.bytes),
        }
    }
}

pub fn list(request: &Request) -> Result<Response> {
    let (query, mut sessions) = (&request.query, request.app.sessions()?);
    let is = |key, name: &Option<String>| !query.has(key) || name.as_deref() == query.given(key);
    sessions.retain(|session| is("workspace", &session.workspace) && is("agent", &session.agent));
    let (shown, pager) = Pager::cut(&sessions, SESSIONS, "sessions", query);
    let page = List {
        frame: request.frame("sessions", "Sessions"),
        query,
        is_filtered: query.has("workspace") || query.has("agent"),
        rows: shown.iter().map(|session| Row::of(session)).collect(),
        pager,
    };
    Ok(render(&page, None))
}

pub fn show(request: &Request) -> Result<Response> {
    let (query, sessions) = (&request.query, request.app.sessions()?);
    let is_named = |it: &Session| Who::key(it).iter().all(|(key, name)| query.get(key) == *name);
    let session: &Session = sessions.iter().find(|it| is_named(it)).ok_or_else(|| {
        Error::new(ErrorKind::NotFound, "no session of that name is on record")
            .with_hint("this machine's hooks keep the latest 1,000, for 90 days")
    })?;
    let mut by_time = BTreeMap::<Timestamp, (Option<u64>, Vec<&Entry>)>::new();
    session.steps.iter().for_each(|it| by_time.entry(it.time).or_default().0 = Some(it.bytes));
    session.entries.iter().for_each(|it| by_time.entry(it.time).or_default().1.push(it));
    let newest_first: Vec<_> = by_time.into_iter().rev().collect();
    let (on_page, pager) = Pager::cut(&newest_first, STEPS, "session", query);

    let view = request.operator.admin.memory(session.identity())?;
    let workspace = session.workspace.as_deref();
    let near =
        request.catalogue.among.only(|it| it.workspace().is_none() || it.workspace() == workspace);
    let (mut steps, mut outdated) = (Vec::new(), Vec::new());
    for (time, (bytes, entries)) in on_page {
        let bytes = bytes.map(|bytes| (bytes, count(bytes, "byte")));
        let (id, time) = (time.as_micros(), Time::of(*time));
        let mut step = Step { id, time, bytes, briefed: Vec::new(), others: Vec::new() };
        for entry in entries {
            let (record, how) = (entry.version(&view, |id| near.get(id))?, entry.showing.how);
            outdated
                .extend(record.iter().filter(|it| it.status() != Status::Live).map(|it| it.fact()));
            let list = if how == ShownAs::Briefed { &mut step.briefed } else { &mut step.others };
            list.push(Shown {
                how: Flag::new(how.as_str(), tone(how)),
                id: entry.showing.record.clone(),
                note: record.as_ref().map(Note::of),
                why: sentence(&entry.showing.why(record.as_ref())),
            });
        }
        steps.push(step);
    }

    let Session { workspace, branch, dir, agent, fleet, .. } = session;
    let [workspace, branch, dir, agent, fleet] =
        [workspace, branch, dir, agent, fleet].map(|name| name.as_deref().unwrap_or_default());
    let names =
        NAMES.into_iter().zip([workspace, branch, dir, agent, &session.name, &session.user, fleet]);
    let row = Row::of(session);
    let page = Timeline {
        frame: request.frame("sessions", format!("A session of {}", row.who.agent)),
        row,
        view: link("notes", names.clone().chain([("as", "1")])),
        names: names.map(|(key, name)| (key, Exact::of(name))).collect(),
        misled: readers::misled(request, &[session], outdated)?,
        steps,
        most_bytes: session.steps.iter().map(|step| step.bytes).max().unwrap_or(1),
        left_out: (session.left_out > 0).then(|| count(session.left_out, "earlier showing")),
        pager,
    };
    Ok(render(&page, None))
}

fn tone(how: ShownAs) -> &'static str {
    match how {
        ShownAs::Paused => "bad",
        ShownAs::Retracted | ShownAs::Contested => "warn",
        ShownAs::Whole => "accent",
        ShownAs::Wrote => "good",
        _ => "muted",
    }
}

//! Concerns as an inbox: each with its notes side by side, and the calls that would settle it.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::response::Response;
use memcore::{Concern, ConcernKind, Error, ErrorKind, Origin, Record, Result, internal};

use crate::ui::calls::{self, Call};
use crate::ui::diff::{self, Run};
use crate::ui::params::Exact;
use crate::ui::parts::{self, Field, Note, Pager, Problem, clip, number, sentence};
use crate::ui::request::{Frame, Request, render};

const PAGE: usize = 10;
/// In the list, a longer text is cut short, and is edited on the concern's own page.
const LISTED_BYTES: usize = 8000;
const MOST_LISTED_NOTES: usize = 4;
const MOST_NOTES: usize = 200;

#[derive(Template)]
#[template(path = "concerns.html")]
struct Page {
    frame: Frame,
    /// Whether it is one concern's own page.
    is_single: bool,
    is_scanning: bool,
    is_current: bool,
    is_filtered: bool,
    /// It changes when the page's concerns do.
    version: String,
    tabs: Vec<Tab>,
    kind: Exact,
    workspaces: Vec<(Exact, String, bool)>,
    items: Vec<Item>,
    pager: Pager,
    back: String,
    problem: Option<Problem>,
    /// What the operator typed for a concern that is gone.
    typed: Option<Exact>,
}

/// A kind of concern, and how many there are.
pub struct Tab {
    pub name: &'static str,
    pub title: &'static str,
    pub tone: &'static str,
    pub count: String,
    pub link: String,
    pub is_chosen: bool,
}

impl Tab {
    pub fn new(kind: ConcernKind, count: usize, link: String) -> Self {
        let (title, tone) = match kind {
            ConcernKind::Relapse => ("Repeats an old claim", "bad"),
            ConcernKind::Divergent => ("Has competing versions", "bad"),
            ConcernKind::Stale => ("May no longer hold", "warn"),
            ConcernKind::Proposal => ("Waits for your review", "accent"),
            ConcernKind::Overlap => ("May repeat or conflict", "warn"),
            ConcernKind::Due => ("Is due for a check", "muted"),
            ConcernKind::Stranded => ("Was left behind", "muted"),
            other => (other.as_str(), "muted"),
        };
        Self { name: kind.as_str(), title, tone, count: number(count), link, is_chosen: false }
    }
}

struct Item {
    id: String,
    kind: Tab,
    reason: String,
    sides: Vec<Side>,
    /// The notes that are only listed, and how many more there are.
    notes: Vec<Note>,
    more: usize,
    choices: Vec<Choice>,
    editor: Option<Editor>,
    problem: Option<Problem>,
}

struct Side {
    letter: Option<char>,
    role: &'static str,
    note: Note,
    summary: Option<String>,
    text: Vec<Run>,
    is_cut: bool,
    /// Whether its own words are drawn as added, and not as removed.
    is_later: bool,
    fields: Vec<Field>,
}

struct Choice {
    key: String,
    label: String,
    hint: &'static str,
    /// The class of its button.
    style: &'static str,
}

struct Editor {
    key: String,
    label: &'static str,
    /// There is none if it is too long for the list.
    text: Option<Exact>,
    is_open: bool,
    is_minor: bool,
}

pub fn workspace_of(concern: &Concern) -> Option<&str> {
    concern.records.iter().find_map(|record| record.scope().workspace())
}

pub fn reason(concern: &Concern) -> String {
    match concern.kind {
        // It starts with a name, whose case must not change.
        ConcernKind::Proposal => format!("{}.", concern.reason),
        _ => sentence(&concern.reason),
    }
}

fn blank(request: &Request, title: &str) -> Page {
    let frame = request.frame("concerns", title);
    Page {
        back: frame.here.clone(),
        frame,
        is_single: false,
        is_scanning: false,
        is_current: true,
        is_filtered: false,
        version: String::new(),
        tabs: Vec::new(),
        kind: request.query.exact("kind"),
        workspaces: Vec::new(),
        items: Vec::new(),
        pager: Pager::default(),
        problem: None,
        typed: None,
    }
}

pub fn list(request: &Request) -> Result<Response> {
    let (concerns, query) = (request.concerns(), &request.query);
    let (workspace, kind) = (query.given("workspace"), query.given("kind"));
    let names: BTreeSet<_> = concerns.iter().filter_map(workspace_of).chain(workspace).collect();
    let mut all: Vec<_> =
        concerns.iter().filter(|it| workspace.is_none() || workspace_of(it) == workspace).collect();
    let mut counts = BTreeMap::<_, usize>::new();
    all.iter().for_each(|concern| *counts.entry(concern.kind).or_default() += 1);
    let link = |kind| query.link("concerns", &[("kind", kind), ("offset", "")]);
    let every = Tab {
        name: "all",
        is_chosen: kind.is_none(),
        ..Tab::new(ConcernKind::Due, all.len(), link(""))
    };
    let tabs = counts.into_iter().map(|(of, count)| Tab {
        is_chosen: kind == Some(of.as_str()),
        ..Tab::new(of, count, link(of.as_str()))
    });
    all.retain(|concern| kind.is_none_or(|kind| kind == concern.kind.as_str()));

    let (shown, pager) = Pager::cut(&all, PAGE, "concerns", query);
    let mut items = Vec::new();
    for concern in shown {
        if concerns.is_current || calls::still_stands(request, concern)? {
            items.push(item(request, concern, false)?);
        }
    }
    let ids: String =
        items.iter().map(|it| format!("{} {}", it.id, it.problem.is_some())).collect();
    let page = Page {
        is_scanning: !concerns.is_known,
        is_current: concerns.is_current,
        is_filtered: workspace.or(kind).is_some(),
        version: blake3::hash(ids.as_bytes()).to_string(),
        tabs: [every].into_iter().chain(tabs).collect(),
        workspaces: (names.into_iter())
            .map(|name| (Exact::of(name), name.to_owned(), Some(name) == workspace))
            .collect(),
        items,
        pager,
        problem: concerns.error.as_ref().map(Problem::of),
        ..blank(request, "Concerns")
    };
    Ok(render(&page, concerns.error.as_ref()))
}

pub fn show(request: &Request, id: &str) -> Result<Response> {
    single(request, id, None)
}

pub fn settle(request: &Request, id: &str) -> Result<Response> {
    let concerns = request.concerns();
    let concern = concerns.iter().find(|concern| concern.id == id).ok_or_else(calls::has_changed);
    let settled = concern.and_then(|concern| calls::settle(request, concern));
    settled.or_else(|error| single(request, id, Some(error)))
}

/// Shows one concern. After a failure it also has what the operator typed.
fn single(request: &Request, id: &str, failure: Option<Error>) -> Result<Response> {
    let (concerns, form) = (request.concerns(), &request.form);
    let concern = match concerns.iter().find(|concern| concern.id == id) {
        Some(concern) if calls::still_stands(request, concern)? => Some(concern),
        _ => None,
    };
    let mut page = Page {
        is_single: true,
        is_scanning: !concerns.is_known,
        version: concerns.is_known.to_string(),
        back: form.given("back").unwrap_or("concerns").to_owned(),
        typed: form.given("text").map(Exact::of),
        items: Vec::from_iter(concern.map(|it| item(request, it, true)).transpose()?),
        ..blank(request, "A concern")
    };
    if let Some(editor) = page.items.first_mut().and_then(|item| item.editor.as_mut())
        && page.typed.is_some()
    {
        (editor.text, editor.is_open, editor.is_minor) =
            (page.typed.take(), true, form.has("minor"));
    }
    let is_gone = concern.is_none() && concerns.is_known;
    let gone = || {
        Error::new(ErrorKind::NotFound, "this concern is no longer open")
            .with_hint("it has been settled, or its notes have changed")
    };
    let error = failure.or(concerns.error.clone()).or(is_gone.then(gone));
    page.problem = error.as_ref().map(Problem::of);
    Ok(render(&page, error.as_ref()))
}

fn item(request: &Request, concern: &Concern, is_single: bool) -> Result<Item> {
    let most = if is_single { MOST_NOTES } else { MOST_LISTED_NOTES };
    let bytes = if is_single { usize::MAX } else { LISTED_BYTES };
    let records = &concern.records[..concern.records.len().min(most)];
    let mut item = Item {
        id: concern.id.clone(),
        kind: Tab::new(concern.kind, 1, String::new()),
        reason: reason(concern),
        sides: Vec::new(),
        notes: Vec::new(),
        more: concern.records.len() - records.len(),
        choices: Vec::new(),
        editor: None,
        problem: request.app.outcomes.failure(&concern.id).as_ref().map(Problem::of),
    };
    match (concern.kind, records) {
        (ConcernKind::Stranded, _) => item.notes = records.iter().map(Note::of).collect(),
        (ConcernKind::Proposal, _) => {
            for record in records {
                let view = request.operator.admin.memory(record.scope().identity())?;
                let replaced = record.supersedes().iter().find_map(|id| view.get(*id).ok());
                let sides = replaced.iter().map(|it| (it, "Now")).chain([(record, "Proposed")]);
                item.sides.extend(compare(&sides.collect::<Vec<_>>(), concern.kind, bytes));
            }
        }
        (kind, _) => {
            let roles = match (kind, records.len()) {
                (ConcernKind::Relapse, 2) => &["Repeats the claim", "The correction"][..],
                (ConcernKind::Relapse, _) => &["The correction"],
                // An undo writes a note again, which says nothing of which was learned first.
                (ConcernKind::Overlap, 2) if records[1].origin() == Origin::Reverted => {
                    &["", "Restored"]
                }
                (ConcernKind::Overlap, 2) => &["Older", "Newer"],
                _ => &[],
            };
            let roles = roles.iter().copied().chain(std::iter::repeat(""));
            item.sides = compare(&records.iter().zip(roles).collect::<Vec<_>>(), kind, bytes);
            if records.len() > 1 {
                item.sides.iter_mut().zip('A'..='Z').for_each(|(side, it)| side.letter = Some(it));
            }
        }
    }
    for (key, call) in Call::all(concern) {
        if !matches!(call, Call::Supersede { .. }) {
            item.choices.push(choice(concern, key, &call));
            continue;
        }
        // Sent with no text, the call keeps that of the overlay.
        if concern.kind == ConcernKind::Divergent
            && matches!(records, [one, other] if one.has_content() && one.scope() != other.scope())
        {
            let (key, hint) = (key.clone(), "Keeps it in its own scope, despite the other");
            item.choices.push(Choice { key, label: "Keep A".into(), hint, style: "" });
        }
        item.editor = Some(editor(concern, key, &call, bytes));
    }
    if matches!(concern.kind, ConcernKind::Overlap | ConcernKind::Divergent) {
        item.choices.sort_by_key(|it| (!it.label.starts_with("Keep"), it.style, it.label.clone()));
    }
    Ok(item)
}

/// Returns the records as sides, with what each has that the first lacks, and the reverse.
fn compare(records: &[(&Record, &'static str)], kind: ConcernKind, bytes: usize) -> Vec<Side> {
    // Between versions of one fact the frontmatter may be all that differs.
    let is_whole = matches!(kind, ConcernKind::Proposal | ConcernKind::Divergent);
    let whole: Vec<_> = records
        .iter()
        .map(|(it, _)| if is_whole { it.text() } else { internal::body(it) }.trim())
        .collect();
    let texts: Vec<_> = whole.iter().map(|text| clip(text, bytes)).collect();
    let mut runs: Vec<_> = texts.iter().map(|text| diff::plain(text)).collect();
    for other in (1..texts.len()).rev().filter(|at| !texts[0].is_empty() && !texts[*at].is_empty())
    {
        let [first, own] = diff::words(texts[0], texts[other]);
        (runs[0], runs[other]) = (first, own);
    }
    let side = |(at, text): (usize, Vec<Run>)| {
        let (record, role) = records[at];
        let mut fields = parts::fields(record);
        fields.retain(|it| {
            is_whole || !matches!(it.name, "Summary" | "Kind" | "Situations" | "Metadata")
        });
        let (note, is_cut) = (Note::of(record), texts[at].len() < whole[at].len());
        let summary = record.summary().filter(|_| !is_whole).map(str::to_owned);
        Side { letter: None, role, note, summary, text, is_cut, is_later: at > 0, fields }
    };
    runs.into_iter().enumerate().map(side).collect()
}

fn editor(concern: &Concern, key: String, call: &Call, bytes: usize) -> Editor {
    let records = call.records(concern);
    let first = records.first().map_or("", |it| it.text());
    let mut text = first.to_owned();
    if concern.kind == ConcernKind::Overlap {
        for other in
            records.iter().map(|it| internal::body(it).trim()).filter(|it| !first.contains(it))
        {
            text = format!("{}\n\n{other}", text.trim_end());
        }
    }
    let label = match (records.len(), concern.records.len()) {
        (2.., _) => "Merge",
        (_, 2..) => "Correct A",
        _ => "Correct",
    };
    let text = (text.len() <= bytes).then(|| Exact::of(text));
    Editor { key, label, text, is_open: false, is_minor: false }
}

fn choice(concern: &Concern, key: String, call: &Call) -> Choice {
    let own = call.records(concern).first().map(|record| record.id());
    let at = concern.records.iter().position(|record| Some(record.id()) == own).unwrap_or(0);
    let letter = |at| ('A'..='Z').nth(at).unwrap_or('?');
    let is_pair = concern.records.len() == 2
        && matches!(concern.kind, ConcernKind::Overlap | ConcernKind::Divergent);
    let which = match concern.records.get(at) {
        _ if concern.records.len() == 1 => String::new(),
        Some(record) if concern.kind == ConcernKind::Stranded => {
            format!(" “{}”", record.headline(24))
        }
        _ => format!(" {}", letter(at)),
    };
    let (label, hint, style) = match call {
        Call::Forget { .. } if is_pair => {
            (format!("Keep {}", letter(1 - at)), "Forgets the other", "")
        }
        Call::Withdraw { .. } if is_pair => {
            (format!("Keep {}", letter(1 - at)), "Withdraws the overlay", "")
        }
        Call::Forget { .. } => (format!("Forget{which}"), "It stays in the history", ""),
        Call::Withdraw { .. } => (format!("Withdraw{which}"), "What it hid is seen again", ""),
        Call::Promote { to, .. } => (format!("Promote{which} to {to}"), "Moves it there", ""),
        Call::Confirm { .. } => {
            ("Confirm".into(), "Says that you have checked it, and it holds", "")
        }
        Call::Approve { .. } => ("Approve".into(), "Writes the change", "primary"),
        Call::Reject { .. } => ("Reject".into(), "Discards the change", ""),
        Call::Merge { .. } => {
            ("Merge into workspace".into(), "Promotes all of its notes", "primary")
        }
        Call::DropScope { scope } => (
            format!("Delete the {}", scope.kind()),
            "Deletes its notes and their history",
            "danger",
        ),
        _ => ("Dismiss".into(), "Closes this until one of its notes changes", "quiet"),
    };
    Choice { key, label, hint, style }
}

//! A fact's page: one version of it, its history, and its readers.

use askama::Template;
use axum::response::Response;
use memcore::internal::{self, Outline};
use memcore::{
    Error, ErrorKind, FreshnessState, Origin, Record, Result, Status, TriggerKind, limits,
};

use super::readers::{self, Reading};
use crate::ui::diff::{self, Block};
use crate::ui::graph;
use crate::ui::params::Exact;
use crate::ui::parts::{self, Field, Flag, Note, Pager, Problem, Time, count, sentence};
use crate::ui::request::{Frame, Request, render};

const VERSIONS: usize = 20;
const MOST_READERS: usize = 50;
const LONG: usize = 400;
const BLANK_TRIGGERS: usize = 2;

#[derive(Template)]
#[template(path = "fact.html")]
struct Page {
    frame: Frame,
    /// Where its forms go.
    action: String,
    note: Note,
    id: String,
    fact: String,
    front: String,
    body: String,
    has_content: bool,
    is_live: bool,
    is_pinned: bool,
    learned: Time,
    fields: Vec<Field>,
    freshness: Option<(Flag, String)>,
    /// The fact's other versions that are live somewhere.
    others: Vec<Note>,
    concerns: Vec<(String, String)>,
    versions: Vec<Version>,
    width: usize,
    pager: Pager,
    readers: Vec<Reading>,
    readers_summary: String,
    forms: Forms,
    problem: Option<Problem>,
    /// What someone else changed while the operator was typing.
    meanwhile: Vec<Block>,
}

struct Version {
    note: Note,
    row: graph::Row,
    did: String,
    is_live: bool,
    is_shown: bool,
    /// Whether its diff is only a long text, added or removed whole.
    is_folded: bool,
    changes: Vec<String>,
    diff: Vec<Block>,
}

/// What the forms hold.
struct Forms {
    /// The action whose form is open.
    open: String,
    text: Exact,
    summary: Exact,
    is_minor: bool,
    triggers: Vec<TriggerRow>,
}

#[derive(Clone, Default)]
struct TriggerRow {
    pattern: Exact,
    kind: String,
    intercepts: bool,
}

pub fn is_live(record: &Record) -> bool {
    matches!(record.status(), Status::Live | Status::Overlaid)
}

/// Returns the version whose id starts so.
pub fn version(history: &Outline, id: &str) -> Result<Option<Record>> {
    history.position(id).map(|at| history.load_one(at)).transpose()
}

/// Returns the versions that are live somewhere, oldest first.
fn live(history: &Outline) -> Result<Vec<Record>> {
    let heads = (0..history.versions.len()).filter(|at| history.versions[*at].is_head);
    Ok(history.load(&heads.collect::<Vec<_>>())?.into_iter().filter(is_live).collect())
}

pub fn show(request: &Request, id: &str) -> Result<Response> {
    let history = request.catalogue.among.outline(id)?;
    let named = request.query.given("version");
    let mut shown = version(&history, named.unwrap_or(id))?;
    if shown.is_none() && named.is_none() {
        let last = || history.versions.len().checked_sub(1).map(|at| history.load_one(at));
        let widest = live(&history)?.into_iter().max_by_key(|it| it.scope().kind());
        shown = widest.map(Ok).or_else(last).transpose()?;
    }
    page(request, &history, &shown.ok_or_else(no_version)?, None)
}

pub fn no_version() -> Error {
    Error::new(ErrorKind::NotFound, "this fact has no such version")
        .with_hint("its scope may have been dropped")
}

/// Shows a version. After a `failure` to change a version, the forms hold what was typed.
pub fn page(
    request: &Request,
    history: &Outline,
    record: &Record,
    failure: Option<(&Record, Error)>,
) -> Result<Response> {
    let action = format!("facts/{}", record.fact());
    let sessions = request.app.sessions()?;
    let readers = readers::of(request, sessions.iter().map(|it| &**it), history)?;
    let misled = readers.iter().filter(|it| readers::is_misled(it)).count();
    let parents: Vec<_> = history.versions.iter().map(|it| it.parents.clone()).collect();
    let (mut rows, width) = graph::lay_out(&parents);
    let newest_first: Vec<_> = (0..parents.len()).rev().collect();
    let (positions, pager) = Pager::cut(&newest_first, VERSIONS, &action, &request.query);
    let loaded = history.load_with_parents(positions)?;
    let versions = positions.iter().zip(&loaded).map(|(&at, (version, parent))| {
        let parent = parent.as_ref();
        Version {
            note: Note::of(version),
            row: std::mem::take(&mut rows[parents.len() - 1 - at]),
            did: did(version, parent, parents[at].len()),
            is_live: is_live(version),
            is_shown: version.id() == record.id(),
            is_folded: matches!(
                (parent.map_or(0, |it| it.text().len()), version.text().len()),
                (0, LONG..) | (LONG.., 0)
            ),
            changes: parent.map(|parent| changes(parent, version)).unwrap_or_default(),
            diff: match version.status() {
                Status::Erased => Vec::new(),
                _ => diff::lines(parent.map_or("", Record::text), version.text()),
            },
        }
    });
    let concerns = request.concerns();
    let concerns =
        concerns.iter().filter(|it| it.records.iter().any(|it| it.fact() == record.fact()));
    let reason = |concern: &memcore::Concern| match (concern.kind, &concern.records[..]) {
        (memcore::ConcernKind::Relapse, [copy, _]) if copy.fact() != record.fact() => {
            format!("Another note repeats what this one corrected: “{}”", Note::of(copy).headline)
        }
        _ => super::concerns::reason(concern),
    };
    let live = live(history)?;
    let others = live.iter().filter(|it| it.id() != record.id());
    let (note, body) = (Note::of(record), internal::body(record));
    let page = Page {
        frame: request.frame("notes", &note.headline),
        note,
        id: record.id().to_string(),
        fact: record.fact().to_string(),
        front: record.text().strip_suffix(body).unwrap_or_default().trim().to_owned(),
        body: body.trim_matches(['\r', '\n']).to_owned(),
        has_content: record.has_content(),
        is_live: is_live(record),
        is_pinned: record.pinned(),
        learned: Time::of(record.at()),
        fields: parts::fields(record),
        freshness: is_live(record).then(|| freshness(request, record)).transpose()?,
        others: others.take(10).map(Note::of).collect(),
        concerns: (concerns.take(5))
            .map(|it| (format!("concerns/{}", it.id), reason(it)))
            .collect(),
        versions: versions.collect(),
        width,
        pager,
        readers_summary: match (readers.len(), misled) {
            (0, _) => String::new(),
            (all, 0) => count(all, "showing"),
            (all, misled) => format!("{}, {misled} not told", count(all, "showing")),
        },
        readers: readers.iter().take(MOST_READERS).map(Reading::of).collect(),
        forms: forms(request, record),
        problem: failure.as_ref().map(|(_, error)| Problem::of(error)),
        meanwhile: (failure.as_ref())
            .map(|(seen, _)| diff::lines(seen.text(), record.text()))
            .unwrap_or_default(),
        action,
    };
    Ok(render(&page, failure.as_ref().map(|(_, error)| error)))
}

fn freshness(request: &Request, record: &Record) -> Result<(Flag, String)> {
    let freshness = request.memory_over(&[record.scope()])?.freshness(record)?;
    let tone = match freshness.state {
        FreshnessState::Fresh => "good",
        FreshnessState::Unchecked => "muted",
        _ => "warn",
    };
    Ok((Flag::new(freshness.state, tone), sentence(&freshness.reason)))
}

fn did(version: &Record, parent: Option<&Record>, parents: usize) -> String {
    match (version.origin(), parent) {
        (Origin::Promoted(kind), _) => return format!("Promoted from {kind}"),
        (Origin::Imported, _) => "Imported",
        (Origin::Reverted, _) => "Reverted",
        _ if version.status() == Status::Forgotten && !version.has_content() => "Forgotten",
        (_, None) => "Remembered",
        _ if parents > 1 => "Merged",
        (_, Some(parent)) if parent.scope() != version.scope() => "Overlaid",
        (_, Some(parent)) if parent.text() == version.text() => "Updated",
        _ => "Corrected",
    }
    .to_owned()
}

/// Says what changed besides the text.
fn changes(old: &Record, new: &Record) -> Vec<String> {
    if !old.has_content() || !new.has_content() {
        return Vec::new();
    }
    let (before, after) = (parts::fields(old), parts::fields(new));
    let is_new =
        |it: &&Field| !before.iter().any(|old| old.name == it.name && old.values == it.values);
    let set =
        after.iter().filter(is_new).map(|it| format!("{}: {}", it.name, it.values.join(", ")));
    let gone = before.iter().filter(|old| after.iter().all(|new| new.name != old.name));
    let pin = if new.pinned() { "Pinned" } else { "Unpinned" };
    (old.pinned() != new.pinned())
        .then(|| pin.to_owned())
        .into_iter()
        .chain((old.path() != new.path()).then(|| format!("Moved to {}", new.path())))
        .chain(set)
        .chain(gone.map(|it| format!("{} removed", it.name)))
        .collect()
}

fn forms(request: &Request, record: &Record) -> Forms {
    let form = &request.form;
    let open = form.get("action");
    let row = |(pattern, kind, intercepts): (&str, &str, bool)| TriggerRow {
        pattern: Exact::of(pattern),
        kind: kind.to_owned(),
        intercepts,
    };
    let mut triggers: Vec<_> = match open {
        "triggers" => typed_triggers(request).map(row).collect(),
        _ => (record.triggers().iter())
            .map(|it| {
                let kind = if it.kind == TriggerKind::Glob { "glob" } else { "literal" };
                row((&it.pattern, kind, it.intercept))
            })
            .collect(),
    };
    triggers.resize(triggers.len() + BLANK_TRIGGERS, TriggerRow::default());
    Forms {
        open: open.to_owned(),
        text: Exact::of(if open == "correct" { form.get("text") } else { record.text() }),
        summary: form.exact("summary"),
        is_minor: form.has("minor"),
        triggers,
    }
}

/// Returns the form's triggers: each one's pattern, kind, and whether it intercepts.
pub fn typed_triggers(request: &Request) -> impl Iterator<Item = (&str, &str, bool)> {
    let form = &request.form;
    (0..limits::TRIGGERS + 2 * BLANK_TRIGGERS).filter_map(|at| {
        let pattern = form.given(&format!("pattern{at}")).filter(|it| !it.trim().is_empty())?;
        Some((pattern, form.get(&format!("kind{at}")), form.has(&format!("pauses{at}"))))
    })
}

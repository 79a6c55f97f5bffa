//! Searching and browsing: across scopes, or as one agent sees the store, now or at a past time.

use askama::Template;
use axum::response::Response;
use memcore::{
    Error, ErrorKind, Filter, FreshnessState, Hit, Id, Order, Query, Record, Result, Scope,
    ScopeKind, Timestamp, internal,
};

use super::names::{self, Name};
use crate::ui::catalogue;
use crate::ui::params::{NAMES, Params, link, names_of};
use crate::ui::parts::{Flag, Note, Pager, Place, Problem, Time, count, link_to, sentence};
use crate::ui::request::{Frame, Request, redirect, render};

const LISTED: usize = 50;
const HITS: usize = 20;
/// A page looks through this many scopes for notes that pass its filter, and then offers to go on.
const MOST_SCOPES: usize = 100;

#[derive(Template)]
#[template(path = "notes.html")]
struct Page<'a> {
    frame: Frame,
    query: &'a Params,
    names: Vec<Name>,
    kinds: Vec<&'static str>,
    has_rare_filter: bool,
    is_filtered: bool,
    /// The link that tries a prompt as the same agent.
    trial: String,
    unfiltered: String,
    found: Found,
    problem: Option<Problem>,
}

#[derive(Default)]
struct Found {
    /// The scopes that the chosen agent sees, and when.
    view: Vec<Place>,
    time: Option<Time>,
    groups: Vec<Group>,
    pager: Pager,
}

struct Group {
    /// The notes' scope and its size, if they are listed by scope.
    heading: Option<(Place, String)>,
    notes: Vec<Note>,
}

pub fn show(request: &Request) -> Result<Response> {
    let query = &request.query;
    let words = query.get("q").trim();
    if words.len() >= 12
        && !words.contains(' ')
        && let Ok(record) = request.catalogue.among.get(words)
    {
        return Ok(redirect(&request.app.access.root, &link_to(&record)));
    }
    let (found, error) = match find(request, words) {
        Ok(found) => (found, None),
        Err(error) => (Found::default(), Some(error)),
    };
    let names = names::fields(request);
    let filters = ["scope", "kind", "prefix", "since", "until", "order"];
    let has_rare_filter = filters.iter().any(|name| query.has(name))
        || names.iter().any(|name| name.is_given && !name.is_usual);
    let kinds = ScopeKind::ALL.iter().chain([&ScopeKind::Fleet]).rev();
    let page = Page {
        frame: request.frame("notes", if words.is_empty() { "Notes" } else { "Search" }),
        query,
        kinds: kinds.map(|kind| kind.as_str()).collect(),
        is_filtered: has_rare_filter || query.has("at") || names.iter().any(|name| name.is_given),
        has_rare_filter,
        names,
        trial: link("try", NAMES.map(|name| (name, query.get(name)))),
        unfiltered: link("notes", [("q", words)]),
        found,
        problem: error.as_ref().map(Problem::of),
    };
    Ok(render(&page, error.as_ref()))
}

fn find(request: &Request, words: &str) -> Result<Found> {
    let query = &request.query;
    let mut filter = query.given("kind").into_iter().fold(Filter::new(), Filter::kind);
    filter = query.given("prefix").into_iter().fold(filter, Filter::prefix);
    filter = query.parsed::<Timestamp>("since")?.into_iter().fold(filter, Filter::since);
    let until = query.given("until").map(internal::end_of).transpose()?;
    filter = until.into_iter().fold(filter, Filter::until);
    let kind: Option<ScopeKind> = query.parsed("scope")?;
    let search = |filter| Query::new(words).filter(filter).limit(HITS).offset(query.offset());
    let order = query.parsed("order")?.unwrap_or(Order::Newest);

    if !query.has("as") {
        let wanted = NAMES.map(|name| query.given(name));
        let picks = |scope: &Scope| {
            kind.is_none_or(|kind| kind == scope.kind())
                && wanted.iter().zip(names_of(scope)).all(|(it, name)| it.is_none() || *it == name)
        };
        if words.is_empty() {
            return by_scope(request, picks, &filter.order(order));
        }
        request.app.follower.prepare_for_searches();
        let among = &request.catalogue.among;
        let is_every = kind.is_none() && wanted.iter().all(Option::is_none);
        let among = if is_every { among.clone() } else { among.only(picks) };
        return Ok(ranked(query, &among.recall(search(filter))?));
    }

    let (memory, filter) = (request.agents_view()?, filter.scope(kind));
    let time: Option<Timestamp> = query.parsed("at")?;
    let past = time.map(|time| memory.as_of(time));
    let found = if words.is_empty() {
        let after = query.given("after").map(Id::from);
        let filter = after.into_iter().fold(filter.order(order).limit(LISTED + 1), Filter::after);
        let mut records =
            past.map_or_else(|| memory.list(filter.clone()), |it| it.list(filter.clone()))?;
        let has_more = records.len() > LISTED;
        records.truncate(LISTED);
        let next = records.last().filter(|_| has_more).map(|last| (None, Some(last)));
        Found {
            pager: after_pager(query, next),
            groups: ungrouped(records.iter().map(Note::of)),
            ..Found::default()
        }
    } else {
        let search = search(filter);
        ranked(
            query,
            &past.map_or_else(|| memory.recall(search.clone()), |it| it.recall(search.clone()))?,
        )
    };
    let view = memory.scopes().iter().map(|it| Place { within: String::new(), ..Place::of(it) });
    Ok(Found { view: view.collect(), time: time.map(Time::of), ..found })
}

fn ungrouped(notes: impl Iterator<Item = Note>) -> Vec<Group> {
    let notes: Vec<_> = notes.collect();
    if notes.is_empty() { Vec::new() } else { vec![Group { heading: None, notes }] }
}

fn ranked(query: &Params, hits: &[Hit]) -> Found {
    let note = |hit: &Hit| {
        let mut note = Note { why: sentence(&hit.why), ..Note::of(&hit.record) };
        let state = hit.freshness.state;
        note.flags.extend((state >= FreshnessState::Due).then(|| Flag::new(state, "warn")));
        note.passage = passage(hit, &note.headline);
        note
    };
    let offset = query.offset();
    let at = |offset: usize| query.link("notes", &[("offset", &offset.to_string())]);
    let pager = Pager {
        first: None,
        previous: (offset > 0).then(|| at(offset.saturating_sub(HITS))),
        next: (hits.len() >= HITS).then(|| at(offset + hits.len())),
        label: format!("From result {}", offset + 1),
    };
    Found { groups: ungrouped(hits.iter().map(note)), pager, ..Found::default() }
}

/// Returns the part of a hit that matched, unless its headline says as much.
fn passage(hit: &Hit, headline: &str) -> String {
    let passage = hit.passage.split_whitespace().take(80).collect::<Vec<_>>().join(" ");
    if headline.contains(&passage) { String::new() } else { passage }
}

/// Returns the links of a list that goes on in a scope, after a record, or both.
fn after_pager(query: &Params, next: Option<(Option<&Scope>, Option<&Record>)>) -> Pager {
    let at = |scope: Option<&Scope>, last: Option<&Record>| {
        let scope = scope.and_then(|it| serde_json::to_string(it).ok()).unwrap_or_default();
        let after = last.map(|it| it.id().short()).unwrap_or_default();
        query.link("notes", &[("in", &scope), ("after", &after)])
    };
    Pager {
        first: (query.has("in") || query.has("after")).then(|| at(None, None)),
        next: next.map(|(scope, last)| at(scope, last)),
        ..Pager::default()
    }
}

fn by_scope(request: &Request, picks: impl Fn(&Scope) -> bool, filter: &Filter) -> Result<Found> {
    let (query, all) = (&request.query, &request.catalogue.scopes);
    let start: Option<Scope> =
        query.given("in").map(serde_json::from_str).transpose().map_err(|_| {
            Error::new(ErrorKind::InvalidInput, "the link names no scope to go on from")
                .with_hint("search again")
        })?;
    let is_before =
        |it: &Scope| start.as_ref().is_some_and(|start| catalogue::order(it, start).is_lt());
    let rest = &all[all.partition_point(|info| is_before(&info.scope))..];
    let (mut found, mut room) = (Found::default(), LISTED);
    found.pager = after_pager(query, None);
    for (done, info) in rest.iter().filter(|it| it.records > 0 && picks(&it.scope)).enumerate() {
        if room == 0 || done == MOST_SCOPES {
            found.pager = after_pager(query, Some((Some(&info.scope), None)));
            break;
        }
        let after = query.given("after").filter(|_| start.as_ref() == Some(&info.scope));
        let filter = after.map(Id::from).into_iter().fold(filter.clone(), Filter::after);
        let mut records = request.operator.admin.list(&info.scope, filter.limit(room + 1))?;
        let has_more = records.len() > room;
        records.truncate(room);
        room -= records.len();
        if !records.is_empty() {
            let heading = (Place::of(&info.scope), count(info.records, "note"));
            found.groups.push(Group {
                heading: Some(heading),
                notes: records.iter().map(Note::of).collect(),
            });
        }
        if has_more {
            found.pager = after_pager(query, Some((Some(&info.scope), records.last())));
            break;
        }
    }
    Ok(found)
}

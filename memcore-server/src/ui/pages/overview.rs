//! The fleet at a glance, or one workspace of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use askama::Template;
use axum::response::Response;
use memcore::{
    ConcernKind, Error, ErrorKind, LogEntry, LogFilter, Mode, Result, Scope, ScopeInfo, Timestamp,
};
use memcore_host::sessions::Session;

use super::concerns::{Tab, workspace_of};
use super::readers::{self, Misled};
use crate::ui::params::{NAMES, link, names_of};
use crate::ui::parts::{Note, Pager, Place, Problem, Time, count, number};
use crate::ui::request::{Frame, Request, render};

const CARDS: usize = 12;
const SCOPES: usize = 40;
const EVENTS: usize = 10;
/// How many of the latest entries are searched for corrections, and whose readers are looked for.
const ENTRIES: usize = 100;
const SESSIONS: usize = 50;
const DAY: Duration = Duration::from_secs(86_400);
const MOST_NAMED: usize = 5;

#[derive(Template)]
#[template(path = "overview.html")]
struct Page {
    frame: Frame,
    workspace: Option<String>,
    summary: String,
    /// The links to this workspace's notes, concerns and sessions.
    links: [String; 3],
    is_empty: bool,
    is_scanning: bool,
    problem: Option<Problem>,
    kinds: Vec<Tab>,
    misled: Vec<Misled>,
    cards: Vec<Card>,
    scopes: Vec<Row>,
    pager: Pager,
    events: Vec<Event>,
}

/// A workspace, a fleet or a user.
struct Card {
    kind: &'static str,
    name: String,
    link: String,
    notes: String,
    updated: Time,
    concerns: Option<(String, String)>,
    lists: Vec<List>,
}

/// Some branches or agents, each with the link to its view.
struct List {
    title: &'static str,
    names: Vec<(String, String)>,
    more: usize,
}

struct Row {
    place: Place,
    notes: String,
    updated: Time,
    mode: Option<String>,
    view: String,
}

struct Event {
    actor: String,
    did: String,
    subject: Option<(String, String)>,
    place: Place,
    time: Time,
}

pub fn show(request: &Request) -> Result<Response> {
    let workspace = request.query.given("workspace");
    let is_here = |name: Option<&str>| workspace.is_none() || name == workspace;
    let all = request.catalogue.scopes.iter();
    let scopes: Vec<_> = all.filter(|info| is_here(info.scope.workspace())).collect();
    let sessions = request.app.sessions()?;
    let sessions: Vec<_> =
        sessions.iter().map(|it| &**it).filter(|it| is_here(it.workspace.as_deref())).collect();
    if workspace.is_some() && scopes.is_empty() && sessions.is_empty() {
        return Err(Error::new(ErrorKind::NotFound, "no workspace of that name holds anything")
            .with_hint("the overview lists them all"));
    }

    let concerns = request.concerns();
    let (mut kinds, mut by_workspace) = (BTreeMap::<ConcernKind, usize>::new(), BTreeMap::new());
    for concern in concerns.iter().filter(|concern| is_here(workspace_of(concern))) {
        *kinds.entry(concern.kind).or_default() += 1;
        *by_workspace.entry(workspace_of(concern)).or_default() += 1;
    }
    let entries = latest(request, &scopes)?;
    let corrections = entries.iter().filter(|it| !matches!(it.action, "remember" | "confirm"));
    let since = Some(Timestamp::now() - DAY);
    let active = &sessions[..sessions.iter().take_while(|it| it.active >= since).count()];
    let facts = corrections.filter_map(|entry| entry.fact);

    let name = workspace.unwrap_or_default();
    let notes = count(scopes.iter().map(|info| info.records).sum::<u64>(), "note");
    let mut page = Page {
        frame: request.frame("overview", workspace.unwrap_or("Overview")),
        workspace: workspace.map(str::to_owned),
        summary: format!(
            "{notes} in {}, and {} in the last day",
            count(scopes.len(), "scope"),
            count(active.len(), "session")
        ),
        links: ["notes", "concerns", "sessions"].map(|page| link(page, [("workspace", name)])),
        is_empty: scopes.is_empty() && workspace.is_none(),
        is_scanning: !concerns.is_known,
        problem: concerns.error.as_ref().map(Problem::of),
        kinds: (kinds.into_iter())
            .map(|(kind, n)| {
                Tab::new(kind, n, link("concerns", [("workspace", name), ("kind", kind.as_str())]))
            })
            .collect(),
        misled: readers::misled(request, &active[..active.len().min(SESSIONS)], facts)?,
        cards: Vec::new(),
        scopes: Vec::new(),
        pager: Pager::default(),
        events: entries.iter().take(EVENTS).map(|it| event(request, it)).collect::<Result<_>>()?,
    };
    if workspace.is_some() {
        let mut scopes = scopes;
        scopes.sort_by_key(|info| Reverse((info.scope.kind(), info.updated)));
        let (shown, pager) = Pager::cut(&scopes, SCOPES, "./", &request.query);
        (page.scopes, page.pager) = (shown.iter().copied().map(row).collect(), pager);
    } else {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for same in scopes.chunk_by(|one, other| owner(&one.scope) == owner(&other.scope)) {
            groups.entry(owner(&same[0].scope)).or_default().extend_from_slice(same);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_cached_key(|same| {
            (same[0].scope.workspace().is_none(), Reverse(same.iter().map(|it| it.updated).max()))
        });
        let (shown, pager) = Pager::cut(&groups, CARDS, "./", &request.query);
        let card = |same: &Vec<_>| card(same, &sessions, &entries, &by_workspace);
        (page.cards, page.pager) = (shown.iter().map(card).collect(), pager);
    }
    Ok(render(&page, None))
}

fn owner(scope: &Scope) -> (&'static str, &str) {
    match (scope.workspace(), scope.fleet()) {
        (Some(name), _) => ("workspace", name),
        (_, Some(name)) => ("fleet", name),
        _ => ("user", scope.user().unwrap_or_default()),
    }
}

fn card(
    scopes: &[&ScopeInfo],
    sessions: &[&Session],
    entries: &[LogEntry],
    concerns: &BTreeMap<Option<&str>, usize>,
) -> Card {
    let (kind, name) = owner(&scopes[0].scope);
    let workspace = scopes[0].scope.workspace();
    let mut latest = scopes.to_vec();
    latest.sort_by_key(|info| Reverse(info.updated));
    let sessions =
        sessions.iter().filter(|it| workspace.is_some() && it.workspace.as_deref() == workspace);
    let list = |title, key: &str, names: Vec<&str>| {
        let mut seen = BTreeSet::new();
        let names: Vec<_> = names.into_iter().filter(|name| seen.insert(*name)).collect();
        let chip =
            |it: &&str| ((*it).to_owned(), link("notes", [("as", "1"), (kind, name), (key, *it)]));
        let chips: Vec<_> = names.iter().take(MOST_NAMED).map(chip).collect();
        (!names.is_empty()).then_some(List {
            title,
            names: chips,
            more: names.len().saturating_sub(MOST_NAMED),
        })
    };
    let in_use = latest.iter().filter(|info| info.records > 0);
    // An agent that writes only to shared scopes has none of its own.
    let entries =
        entries.iter().filter(|it| workspace.is_some() && it.scope.workspace() == workspace);
    let writers = entries.filter_map(|it| it.actor.agent.as_deref());
    let agents = sessions.filter_map(|it| it.agent.as_deref()).chain(writers);
    let lists = [
        list("Branches", "branch", in_use.filter_map(|it| it.scope.branch()).collect()),
        list(
            "Agents",
            "agent",
            agents.chain(latest.iter().filter_map(|it| it.scope.agent())).collect(),
        ),
    ];
    Card {
        kind,
        name: name.to_owned(),
        link: link(if workspace.is_some() { "./" } else { "notes" }, [(kind, name)]),
        notes: count(scopes.iter().map(|info| info.records).sum::<u64>(), "note"),
        updated: Time::of(latest[0].updated),
        concerns: (concerns.get(&workspace).filter(|_| workspace.is_some()))
            .map(|n| (count(n, "concern"), link("concerns", [(kind, name)]))),
        lists: lists.into_iter().flatten().collect(),
    }
}

fn row(info: &ScopeInfo) -> Row {
    let names = names_of(&info.scope).map(Option::unwrap_or_default);
    Row {
        view: link("notes", NAMES.into_iter().zip(names).chain([("as", "1")])),
        place: Place::of(&info.scope),
        notes: number(info.records),
        updated: Time::of(info.updated),
        mode: (info.policy.mode != Mode::Open).then(|| info.policy.mode.to_string()),
    }
}

/// Returns the latest entries of these scopes' logs, newest first. It reads only the scopes that
/// were written to late enough to have one.
fn latest(request: &Request, scopes: &[&ScopeInfo]) -> Result<Vec<LogEntry>> {
    let mut scopes = scopes.to_vec();
    scopes.sort_unstable_by_key(|info| Reverse(info.updated));
    let mut floor = scopes.get(ENTRIES).map(|info| info.updated);
    let mut entries: Vec<LogEntry> = Vec::new();
    for info in scopes.into_iter().take(ENTRIES) {
        if Some(info.updated) < floor {
            break;
        }
        let filter = LogFilter::new().scope(info.scope.clone()).limit(ENTRIES);
        entries
            .extend(request.operator.admin.log(floor.into_iter().fold(filter, LogFilter::since))?);
        entries.sort_by_key(|entry| Reverse((entry.time, entry.seq)));
        entries.truncate(ENTRIES);
        floor = floor.max(entries.get(ENTRIES - 1).map(|entry| entry.time));
    }
    Ok(entries)
}

fn event(request: &Request, entry: &LogEntry) -> Result<Event> {
    let did = match entry.action {
        "remember" => "remembered",
        "supersede" => "revised",
        "forget" => "forgot",
        "withdraw" => "withdrew",
        "dismiss" => "dismissed a concern about",
        "propose" => "proposed",
        "approve" => "approved",
        "reject" => "rejected a proposal",
        "retract" => "took back a proposal",
        "policy" => "set a policy",
        "gc" => "erased old versions",
        "erase" => "erased a fact",
        "grant" | "invite" => "made a grant",
        "revoke" => "revoked a grant",
        verb => &format!("{}ed", verb.trim_end_matches('e')),
    };
    let view = request.operator.admin.memory(entry.scope.identity())?;
    let subject = match entry.record.map(|id| view.get(id)) {
        Some(Ok(record)) => {
            let Note { link, headline, .. } = Note::of(&record);
            let path = entry.path.clone().filter(|_| !record.has_content());
            Some((
                link.unwrap_or_else(|| "concerns?kind=proposal".into()),
                path.unwrap_or(headline),
            ))
        }
        Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => None,
    };
    let did = match (entry.action, &subject) {
        ("propose", None) => "made a proposal",
        _ => did,
    };
    Ok(Event {
        actor: entry.actor.to_string(),
        did: did.to_owned(),
        subject,
        place: Place::of(&entry.scope),
        time: Time::of(entry.time),
    })
}

//! The fleet's sessions, and what each was shown.

use std::io::Write;

use clap::Args;
use memcore::internal::ShownAs;
use memcore::{Admin, Error, ErrorKind, Record, Result, ScopeKind, Timestamp};
use memcore_host::Access;
use memcore_host::sessions::{self, Entry, Session};
use serde::Serialize;

use crate::context::Context;
use crate::display;
use crate::failure::{Outcome, invalid};
use crate::output::{FAINT, HEADING, ID, NOTE, count, emit, line, paint};

/// List the agents' sessions, or say what one was shown and why (the operator only)
#[derive(Args)]
pub struct Sessions {
    /// A session's name, or the start of it
    #[arg(id = "name", value_name = "SESSION")]
    name: Option<String>,
    /// Those of every workspace [default outside a repository]
    #[arg(long)]
    all: bool,
    /// Only the latest so many
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
}

/// Who a session is.
#[derive(Serialize)]
pub struct Named<'a> {
    session: &'a str,
    user: &'a str,
    agent: Option<&'a str>,
    workspace: Option<&'a str>,
    branch: Option<&'a str>,
    active: Option<Timestamp>,
    /// How much memcore has added to its context.
    bytes: u64,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    named: Named<'a>,
    briefed: usize,
    mentioned: usize,
    whole: usize,
    paused: usize,
}

#[derive(Serialize)]
struct Account<'a> {
    #[serde(flatten)]
    named: Named<'a>,
    shown: Vec<Explained<'a>>,
    left_out: u64,
}

#[derive(Serialize)]
struct Explained<'a> {
    time: Timestamp,
    how: ShownAs,
    id: &'a str,
    why: String,
    /// The version as it stands for that session, unless its scope has been dropped.
    record: Option<Record>,
}

impl<'a> Named<'a> {
    pub fn of(session: &'a Session) -> Self {
        Self {
            session: &session.name,
            user: &session.user,
            agent: session.agent.as_deref(),
            workspace: session.workspace.as_deref(),
            branch: session.branch.as_deref(),
            active: session.active,
            bytes: session.bytes,
        }
    }

    pub fn label(&self) -> String {
        let names = [
            ("user", Some(self.user)),
            ("agent", self.agent),
            ("workspace", self.workspace),
            ("branch", self.branch),
        ];
        let names: Vec<_> =
            names.iter().filter_map(|(key, name)| Some(format!("{key} {}", (*name)?))).collect();
        let active = self.active.map(display::ago).unwrap_or_default();
        format!("{} {}, active {active}", paint(ID, self.session), paint(NOTE, names.join(", ")))
    }
}

/// Returns the sessions of this workspace, or of all if that is asked for or this is none.
pub fn in_reach(context: &Context, all: bool) -> Result<Vec<Session>> {
    let mut sessions = sessions::all(&context.options.store_location()?)?;
    if !all && let Ok(here) = context.identity(Access::Read)?.scope(ScopeKind::Workspace) {
        sessions.retain(|session| session.workspace.as_deref() == here.workspace());
    }
    Ok(sessions)
}

impl Sessions {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let sessions = in_reach(context, self.all || self.name.is_some())?;
        match &self.name {
            Some(name) => explain(context, &admin, &named(&sessions, name)?),
            None => list(context, &sessions, self.limit),
        }
    }
}

/// Returns the accounts of one session. It has one for each workspace that it has been in.
fn named<'a>(sessions: &'a [Session], start: &str) -> Result<Vec<&'a Session>> {
    let names = || sessions.iter().map(|it| it.name.as_str()).filter(|it| it.starts_with(start));
    let name = names().min_by_key(|name| name.len()).ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("no session's name starts with {start:?}"))
            .with_hint("`memcore sessions --all` lists them")
    })?;
    // A subagent's name starts with its parent's, which is the one that is meant.
    let is_other = |other: &str| other != name && !other.starts_with(&format!("{name}/"));
    if name != start && names().any(is_other) {
        return Err(invalid(format!("several sessions' names start with {start:?}"))
            .with_hint("give more of the name"));
    }
    Ok(sessions.iter().filter(|session| session.name == name).collect())
}

fn list(context: &Context, sessions: &[Session], limit: usize) -> Outcome {
    let summaries: Vec<_> = sessions
        .iter()
        .take(limit)
        .map(|session| {
            let count = |how| session.entries.iter().filter(|it| it.showing.how == how).count();
            Summary {
                named: Named::of(session),
                briefed: count(ShownAs::Briefed),
                mentioned: count(ShownAs::Mentioned),
                whole: count(ShownAs::Whole),
                paused: count(ShownAs::Paused),
            }
        })
        .collect();
    emit(context.options.json, &summaries, |out, summaries| {
        if sessions.is_empty() {
            return writeln!(
                out,
                "No session is on record. Hooks on this machine keep the record."
            );
        }
        writeln!(out, "{}", paint(HEADING, "briefed mentioned whole paused  session"))?;
        for Summary { named, briefed, mentioned, whole, paused } in summaries {
            writeln!(out, "{briefed:>7} {mentioned:>9} {whole:>5} {paused:>6}  {}", named.label())?;
        }
        match sessions.len() - summaries.len() {
            0 => Ok(()),
            more => writeln!(out, "And {}; raise --limit.", count(more, "earlier session")),
        }
    })
}

fn account<'a>(admin: &Admin, session: &'a Session) -> Result<Account<'a>> {
    let view = admin.memory(session.identity())?;
    let explained = |entry: &'a Entry| {
        let Entry { time, showing, .. } = entry;
        let record = entry.version(&view, |id| admin.get(id))?;
        let why = showing.why(record.as_ref());
        Ok(Explained { time: *time, how: showing.how, id: &showing.record, why, record })
    };
    let shown = session.entries.iter().map(explained).collect::<Result<_>>()?;
    Ok(Account { named: Named::of(session), shown, left_out: session.left_out })
}

fn explain(context: &Context, admin: &Admin, sessions: &[&Session]) -> Outcome {
    let accounts = sessions.iter().map(|it| account(admin, it)).collect::<Result<Vec<_>>>()?;
    emit(context.options.json, &accounts, |out, accounts| {
        for Account { named, shown, left_out } in accounts {
            writeln!(out, "{}", named.label())?;
            if *left_out > 0 {
                writeln!(out, "{} had to make room.", count(*left_out, "earlier showing"))?;
            } else if shown.is_empty() {
                writeln!(out, "It was shown nothing.")?;
            }
            for one in shown {
                let what = one.record.as_ref().map_or_else(
                    || format!("{} (its scope was dropped)", paint(ID, one.id)),
                    display::row,
                );
                let when = paint(FAINT, display::utc_time(one.time));
                writeln!(out, "{when} {:<9} {what}", one.how.as_str())?;
                if one.how != ShownAs::Briefed {
                    writeln!(out, "    {}", line(&one.why))?;
                }
            }
        }
        Ok(())
    })
}

//! Which notes always come up, and which never do.

use std::collections::{BTreeSet, HashMap};

use memcore::internal::ShownAs;
use memcore::{Admin, FactId, Filter, Record, Result, Scope, ScopeKind};
use serde::Serialize;

use super::Session;

/// Fewer sessions than this say nothing about a note.
const LEAST_SESSIONS: usize = 3;

/// How often one live note came up, in any of its versions.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// The note.
    pub record: Record,
    /// The sessions that could have been shown it.
    pub sessions: usize,
    /// Those in which it came unasked, or would have if the context had not had it already.
    pub surfaced: usize,
    /// Those whose briefing listed it.
    pub briefed: usize,
    /// Those in which a memory tool gave it.
    pub read: usize,
}

impl Tally {
    /// Returns true if it came unasked in at least four sessions of five.
    pub fn is_always(&self) -> bool {
        self.sessions >= LEAST_SESSIONS && self.surfaced * 5 >= self.sessions * 4
    }

    /// Returns true if nothing but a briefing has shown it. A pinned note needs nothing else.
    pub fn is_never(&self) -> bool {
        self.sessions >= LEAST_SESSIONS && self.surfaced + self.read == 0 && !self.record.pinned()
    }
}

/// Counts the showings of each note that the sessions see, leaving out those of session scopes.
///
/// # Errors
/// Only if the store cannot be read.
pub fn tally(admin: &Admin, sessions: &[Session]) -> Result<Vec<Tally>> {
    let mut audiences: HashMap<Scope, Vec<usize>> = HashMap::new();
    let mut showings: HashMap<FactId, Vec<(usize, ShownAs)>> = HashMap::new();
    for (at, session) in sessions.iter().enumerate() {
        for scope in admin.memory(session.identity())?.scopes() {
            if scope.kind() != ScopeKind::Session {
                audiences.entry(scope.clone()).or_default().push(at);
            }
        }
        for showing in session.entries.iter().map(|entry| &entry.showing) {
            if let Some(fact) = showing.fact {
                showings.entry(fact).or_default().push((at, showing.how));
            }
        }
    }
    let mut tallies = Vec::new();
    for (scope, audience) in &audiences {
        for record in admin.list(scope, Filter::new())? {
            let own = showings.get(&record.fact()).map_or(&[][..], Vec::as_slice);
            let shown_as = |ways: &[ShownAs]| {
                let shown = own.iter().filter(|(_, how)| ways.contains(how)).map(|(at, _)| *at);
                shown.filter(|at| audience.binary_search(at).is_ok()).collect::<BTreeSet<_>>()
            };
            let surfaced =
                shown_as(&[ShownAs::Mentioned, ShownAs::Whole, ShownAs::Paused, ShownAs::Known]);
            let (briefed, read) = (shown_as(&[ShownAs::Briefed]), shown_as(&[ShownAs::Read]));
            // A session that was over before the note was written had no chance to meet it.
            let could_meet = |at: &&usize| {
                sessions[**at].active >= Some(record.committed())
                    || [&surfaced, &briefed, &read].iter().any(|shown| shown.contains(*at))
            };
            tallies.push(Tally {
                sessions: audience.iter().filter(could_meet).count(),
                surfaced: surfaced.len(),
                briefed: briefed.len(),
                read: read.len(),
                record,
            });
        }
    }
    tallies.sort_by_key(|it| (std::cmp::Reverse((it.surfaced, it.sessions)), it.record.id()));
    Ok(tallies)
}

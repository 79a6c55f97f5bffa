//! Who was shown a fact, and who is still acting on a version that no longer holds.

use std::collections::{BTreeSet, HashSet};

use memcore::internal::Outline;
use memcore::{ErrorKind, FactId, Result};
use memcore_host::sessions::{self, Reader, Session, Standing};

use crate::ui::parts::{Flag, Note, Time, Who, link_to, sentence};
use crate::ui::request::Request;

/// Each costs a look-up in every scope that could hold it.
const MOST_FACTS: usize = 4;

/// A session, and a version that it was shown.
pub struct Reading {
    pub who: Who,
    pub version: String,
    pub link: String,
    pub how: &'static str,
    pub why: String,
    pub time: Time,
    pub standing: Flag,
    pub told: Option<Time>,
}

impl Reading {
    pub fn of(reader: &Reader<'_>) -> Self {
        Self {
            who: Who::of(reader.session),
            version: reader.version.id().short(),
            link: link_to(&reader.version),
            how: reader.entry.showing.how.as_str(),
            why: sentence(&reader.entry.showing.why(Some(&reader.version))),
            time: Time::of(reader.entry.time),
            standing: match reader.standing {
                Standing::Owed => Flag::new("not told yet", "bad"),
                Standing::Compacted => Flag::new("compacted, not told", "warn"),
                Standing::Told => Flag::new("told", "good"),
                _ => Flag::new("up to date", "muted"),
            },
            told: reader.told.map(Time::of),
        }
    }
}

pub fn is_misled(reader: &Reader<'_>) -> bool {
    matches!(reader.standing, Standing::Owed | Standing::Compacted)
}

/// Returns the readers of every version in a history, most urgent first.
pub fn of<'a>(
    request: &Request,
    sessions: impl IntoIterator<Item = &'a Session>,
    history: &Outline,
) -> Result<Vec<Reader<'a>>> {
    sessions::readers(&request.operator.admin, sessions, history, history.versions.len())
}

/// A version that no longer holds, and the sessions that have not been told.
pub struct Misled {
    pub note: Note,
    pub sessions: Vec<Who>,
    pub more: usize,
}

/// Returns which of these sessions are acting on an outdated version of one of the first few facts.
pub fn misled(
    request: &Request,
    sessions: &[&Session],
    facts: impl IntoIterator<Item = FactId>,
) -> Result<Vec<Misled>> {
    const MOST_NAMED: usize = 4;
    let entries = sessions.iter().flat_map(|session| &session.entries);
    let facts: Vec<_> = facts.into_iter().collect();
    let wanted: BTreeSet<_> = facts.iter().copied().collect();
    let mut shown: HashSet<_> =
        entries.filter_map(|it| it.showing.fact).filter(|it| wanted.contains(it)).collect();
    let mut all = Vec::new();
    for fact in facts.into_iter().filter(|fact| shown.remove(fact)).take(MOST_FACTS) {
        let history = match request.catalogue.among.outline(fact) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            history => history?,
        };
        let mut readers = of(request, sessions.iter().copied(), &history)?;
        readers.retain(is_misled);
        readers.sort_by_key(|reader| std::cmp::Reverse(reader.version.committed()));
        for same in readers.chunk_by(|one, other| one.version.id() == other.version.id()) {
            all.push(Misled {
                note: Note::of(&same[0].version),
                sessions: same.iter().take(MOST_NAMED).map(|it| Who::of(it.session)).collect(),
                more: same.len().saturating_sub(MOST_NAMED),
            });
        }
    }
    Ok(all)
}

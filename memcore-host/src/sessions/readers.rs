//! Who was shown a version of a note, and who has had its correction.

use std::collections::{BTreeSet, HashMap};

use memcore::internal::{Outline, ShownAs};
use memcore::{Admin, ErrorKind, Memory, Record, Result, Status, Timestamp};
use serde::Serialize;

use super::{Entry, Session};

/// A session that was shown one version.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reader<'a> {
    /// The session.
    pub session: &'a Session,
    /// The version.
    pub version: Record,
    /// The last time that it was shown.
    pub entry: &'a Entry,
    /// Whether the session has had a correction.
    pub standing: Standing,
    /// When it had it.
    pub told: Option<Timestamp>,
}

/// Where a reader stands towards what it was shown. The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// The version no longer holds, and the session will be told at its next event.
    Owed,
    /// It no longer holds, but the context has begun afresh since, so no notice is due. A summary
    /// may still carry the old claim.
    Compacted,
    /// The session has had the correction.
    Told,
    /// In the session's view, the note still says the same.
    Current,
}

/// Returns the readers of a version, given by its position in its fact's `outline`, and of the
/// versions before it, most urgent first.
///
/// # Errors
/// Only if the store cannot be read.
pub fn readers<'a>(
    admin: &Admin,
    sessions: impl IntoIterator<Item = &'a Session>,
    outline: &Outline,
    last: usize,
) -> Result<Vec<Reader<'a>>> {
    let sessions: Vec<_> = sessions.into_iter().collect();
    // A history may be long, so only the versions that a session has met are read.
    let all: HashMap<_, _> = outline.versions.iter().map(|it| it.id.short()).zip(0..).collect();
    let entries = sessions.iter().flat_map(|session| &session.entries);
    let met: BTreeSet<usize> =
        entries.filter_map(|it| all.get(&it.showing.record)).copied().collect();
    let earlier = met.range(..=last).count();
    let history = outline.load(&Vec::from_iter(met))?;
    let ids: Vec<_> = history.iter().map(|version| version.id().short()).collect();
    let mut readers = Vec::new();
    for session in sessions {
        let position = |entry: &Entry| ids.iter().position(|id| *id == entry.showing.record);
        let seen: Vec<_> =
            session.entries.iter().filter_map(|entry| Some((position(entry)?, entry))).collect();
        for (at, version) in history.iter().enumerate().take(earlier) {
            let showing = seen.iter().rfind(|(of, entry)| *of == at && gave_text(entry));
            let is_forgetting = version.status() == Status::Forgotten && !version.has_content();
            let Some(&(_, entry)) = showing.filter(|_| !is_forgetting) else { continue };
            let is_lost = session.begun.is_some_and(|begun| entry.time < begun);
            let corrects = |(of, other): &&(usize, &Entry)| {
                let is_same = *of == at || says_the_same(&history[*of], version);
                match other.showing.how {
                    ShownAs::Retracted => is_same && other.time >= entry.time,
                    ShownAs::Contested => false,
                    // One line may leave out the change, so the feed still owes a notice.
                    ShownAs::Briefed | ShownAs::Mentioned if !is_lost => false,
                    _ => *of > at && !is_same,
                }
            };
            let holds = still_holds(&admin.memory(session.identity())?, version)?;
            let told = seen.iter().find(corrects).map(|(_, other)| other.time).filter(|_| !holds);
            let standing = match told {
                Some(_) => Standing::Told,
                None if holds => Standing::Current,
                None if is_lost => Standing::Compacted,
                None => Standing::Owed,
            };
            readers.push(Reader { session, version: version.clone(), entry, standing, told });
        }
    }
    readers.sort_by_key(|reader| reader.standing);
    Ok(readers)
}

fn gave_text(entry: &Entry) -> bool {
    !matches!(entry.showing.how, ShownAs::Retracted | ShownAs::Contested | ShownAs::Known)
}

fn says_the_same(one: &Record, other: &Record) -> bool {
    one.has_content()
        && other.has_content()
        && one.text() == other.text()
        && one.summary().zip(other.summary()).is_none_or(|(one, other)| one == other)
}

/// A correction on a branch or in a private scope corrects nothing in other views.
fn still_holds(view: &Memory, version: &Record) -> Result<bool> {
    let live = |found: Result<Record>| match found {
        // The session has left the version's scope, so only that scope can say.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(version.status() == Status::Live),
        found => found.map(|it| it.status() == Status::Live && says_the_same(&it, version)),
    };
    Ok(live(view.get(version))? || live(view.get(version.fact()))?)
}

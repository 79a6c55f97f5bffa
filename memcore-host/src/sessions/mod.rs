//! The operator's account of the fleet: what each session was shown, and why.
//!
//! Hooks keep it beside their other state, so reading never writes to the store. It holds names,
//! ids, times, positions and sizes, and no word of a note or a prompt. Never show it to a model,
//! since it tells of every agent's private notes.

mod cache;
mod readers;
mod tally;

use std::time::{Duration, SystemTime};

use memcore::internal::{Showing, ShownAs};
use memcore::{ErrorKind, Identity, Location, Memory, Record, Result, Scope, ScopeKind, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::cache::Cache;
pub use self::readers::{Reader, Standing, readers};
pub use self::tally::{Tally, tally};
use crate::context::ModelContext;
use crate::state::{Folder, SHOWN, Slot};

const MOST_ENTRIES: usize = 1000;
/// Only the operator's reading can hold the file, and a reply must not wait for that.
const LOCK_WAIT: Duration = Duration::from_millis(25);

/// A session's main thread or one of its subagents, in one workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Session {
    /// The name of its session scope.
    pub name: String,
    /// Its user.
    pub user: String,
    /// Its agent.
    pub agent: Option<String>,
    /// Its workspace.
    pub workspace: Option<String>,
    /// Its branch, when it was last shown something.
    pub branch: Option<String>,
    /// Its directory, at that time.
    pub dir: Option<String>,
    /// Its fleet, at that time.
    pub fleet: Option<String>,
    /// When it last had an event.
    #[serde(skip)]
    pub active: Option<Timestamp>,
    /// When its context last began afresh, having lost what it was shown before.
    pub begun: Option<Timestamp>,
    /// What it was shown, oldest first. A version is there once for each way that it was shown.
    pub entries: Vec<Entry>,
    /// How many entries have been dropped to make room.
    pub left_out: u64,
    /// The latest steps at which memcore added to its context, oldest first.
    pub steps: Vec<Step>,
    /// The bytes that all its steps added.
    pub bytes: u64,
}

/// One reply of a hook or a tool. Its entries are those that have its time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// When.
    pub time: Timestamp,
    /// The length of the text that the model was given.
    pub bytes: u64,
}

/// The latest time that a session was shown a version in one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// When.
    pub time: Timestamp,
    /// What, how and why.
    pub showing: Showing,
}

impl Session {
    /// Returns the identity whose view it has.
    pub fn identity(&self) -> Identity {
        type Setter = fn(Identity, String) -> Identity;
        let names: [(&Option<String>, Setter); 5] = [
            (&self.agent, Identity::agent),
            (&self.workspace, Identity::workspace),
            (&self.branch, Identity::branch),
            (&self.dir, Identity::dir),
            (&self.fleet, Identity::fleet),
        ];
        let own = Identity::new().user(&self.user).session(&self.name);
        names
            .into_iter()
            .fold(own, |identity, (name, set)| name.iter().cloned().fold(identity, set))
    }

    /// Returns true if this is the account of a private scope, and so goes when that is dropped.
    pub fn owns(&self, scope: &Scope) -> bool {
        !scope.kind().is_shared()
            && self.identity().scope(scope.kind()).is_ok_and(|it| it == *scope)
    }

    fn add_step(&mut self, step: Step) {
        self.bytes += step.bytes;
        self.steps.extend((step.bytes > 0).then_some(step));
        self.steps.drain(..self.steps.len().saturating_sub(MOST_ENTRIES));
    }

    fn add(&mut self, showings: &[Showing], time: Timestamp) {
        for showing in showings {
            self.entries
                .retain(|it| it.showing.how != showing.how || it.showing.record != showing.record);
            self.entries.push(Entry { time, showing: showing.clone() });
        }
        while self.entries.len() > MOST_ENTRIES {
            // The lines of an earlier briefing say the least.
            let is_spare = |it: &Entry| it.showing.how == ShownAs::Briefed && it.time < time;
            self.entries.remove(self.entries.iter().position(is_spare).unwrap_or(0));
            self.left_out += 1;
        }
    }
}

impl Entry {
    /// Returns the version as it stands in the session's `view`, or else as `elsewhere` finds it by
    /// its id. It is `None` if its scope has been dropped.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub fn version(
        &self,
        view: &Memory,
        elsewhere: impl FnOnce(&str) -> Result<Record>,
    ) -> Result<Option<Record>> {
        match view.get(&self.showing.record).or_else(|_| elsewhere(&self.showing.record)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }
}

/// Adds to a context's account. A step that shows nothing, as most do, only marks the file as used.
pub(crate) fn record(
    context: &ModelContext,
    memory: &Memory,
    showings: &[Showing],
    text: &str,
    is_afresh: bool,
) -> Result<()> {
    let scope = |kind| memory.scopes().iter().find(|scope| scope.kind() == kind);
    let Some(own) = scope(ScopeKind::Session) else { return Ok(()) };
    let names = [own.session(), own.user(), own.agent(), own.workspace()];
    let slot = context.folder.slot::<Session>(SHOWN, &names.map(Option::unwrap_or_default));
    if showings.is_empty() && text.is_empty() && !is_afresh && slot.exists() {
        slot.touch();
        return Ok(());
    }
    slot.waiting(LOCK_WAIT).update(|session| {
        let now = Timestamp::now();
        let [name, user, agent, workspace] = names.map(|name| name.map(str::to_owned));
        (session.name, session.user) = (name.unwrap_or_default(), user.unwrap_or_default());
        (session.agent, session.workspace) = (agent, workspace);
        session.branch = scope(ScopeKind::Branch).and_then(|it| it.branch()).map(str::to_owned);
        session.dir = scope(ScopeKind::Dir).and_then(|it| it.dir()).map(str::to_owned);
        session.fleet = scope(ScopeKind::Fleet).and_then(|it| it.fleet()).map(str::to_owned);
        if is_afresh || showings.iter().any(|showing| showing.how == ShownAs::Briefed) {
            session.begun = Some(now);
        }
        session.add(showings, now);
        session.add_step(Step { time: now, bytes: text.len() as u64 });
        Ok(())
    })
}

/// Returns the sessions that this machine's hooks have served from a store, latest first. One whose
/// account is damaged is left out, until its next showing begins another.
///
/// # Errors
/// `Storage` or `Busy` if the state cannot be read.
pub fn all(store: &Location) -> Result<Vec<Session>> {
    let slots = Folder::of(store)?.slots(SHOWN)?;
    slots.iter().filter_map(|(slot, used)| read(slot, *used).transpose()).collect()
}

fn read(slot: &Slot<Session>, used: SystemTime) -> Result<Option<Session>> {
    let session = match slot.get() {
        Err(error) if error.kind() == ErrorKind::Corrupt => None,
        session => session?.filter(|session| !session.name.is_empty()),
    };
    Ok(session.map(|session| {
        // A file's time is coarser than an entry's.
        let last = session.entries.last().map(|entry| entry.time);
        Session { active: last.max(Some(timestamp(used))), ..session }
    }))
}

/// Deletes the accounts of the sessions that `is_unwanted` picks, and any that is damaged.
///
/// # Errors
/// `Storage` or `Busy` if one cannot be read or removed.
pub fn remove(store: &Location, is_unwanted: impl Fn(&Session) -> bool) -> Result<()> {
    for (slot, _) in Folder::of(store)?.slots::<Session>(SHOWN)? {
        let goes = match slot.get() {
            Err(error) if error.kind() == ErrorKind::Corrupt => true,
            session => session?.is_some_and(|session| is_unwanted(&session)),
        };
        if goes {
            slot.delete()?;
        }
    }
    Ok(())
}

fn timestamp(time: SystemTime) -> Timestamp {
    let micros = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros();
    Timestamp::from_micros(micros.try_into().unwrap_or(i64::MAX))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn showings(how: &str, ids: std::ops::Range<usize>) -> Vec<Showing> {
        let showing = |id| json!({"record": format!("{id:012x}"), "how": how});
        ids.map(|id| serde_json::from_value(showing(id)).unwrap()).collect()
    }

    #[test]
    fn an_account_is_bounded_and_gives_up_old_briefings_first() {
        let mut session = Session::default();
        session.add(&showings("paused", 0..1), Timestamp::from_micros(0));
        for round in 1..=10 {
            let briefing = showings("briefed", round * 200..(round + 1) * 200);
            session.add(&briefing, Timestamp::from_micros(round as i64));
            session.add(&briefing, Timestamp::from_micros(round as i64));
        }
        assert_eq!((session.entries.len(), session.left_out), (MOST_ENTRIES, 1001));
        assert_eq!(session.entries[0].showing.how, ShownAs::Paused);
    }

    #[test]
    fn only_the_latest_accounts_are_kept() {
        let store = tempfile::tempdir().unwrap();
        let location = Location::from(store.path());
        let folder = Folder::of(&location).unwrap();
        for name in (0..1010).map(|number| number.to_string()) {
            let slot = folder.slot(SHOWN, &[&name]);
            slot.put(&Session { name, ..Session::default() }).unwrap();
        }
        folder.prune();
        assert_eq!(all(&location).unwrap().len(), 1000);
    }
}

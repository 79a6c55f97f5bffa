//! What 30 agents of six users write in one workspace in a year.
//!
//! A session writes 25 records, and a branch lasts for eight sessions. Of the records, 30% are the
//! workspace's, 30% an agent's, 20% a branch's and 20% a session's. Two in five are corrections,
//! each of which changes a figure. Once in each session, the branch corrects a workspace's note.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use fastrand::Rng;
use memcore::ScopeKind::{Agent, Branch, Session, Workspace};
use memcore::{Draft, Identity, Memory, RecordId, ScopeKind, Store, Timestamp};

use crate::Result;
use crate::corpus::{Note, content_words, note};

const AGENTS: usize = 30;
const AGENTS_EACH: usize = 5;
const SESSION_RECORDS: usize = 25;
const BRANCH_SESSIONS: usize = 8;
pub const FEWEST_RECORDS: usize = SESSION_RECORDS;

/// A note of a session and one of the workspace, to erase.
pub type Targets = [RecordId; 2];

pub fn agent(number: usize) -> Identity {
    let user = format!("user-{}", number / AGENTS_EACH);
    Identity::new().workspace("shop").user(user).agent(format!("agent-{number}"))
}

/// A note of the corpus that ends with a figure, which a correction changes.
pub fn draft(number: usize, figure: usize) -> Draft {
    let Note { path, text } = note(number);
    let subject: Vec<_> = content_words(&text).take(3).collect();
    Draft::new(format!("{text}The {} is {figure}.", subject.join(" "))).path(path)
}

/// Notes that may be corrected: the number of each, and its latest version.
type Notes = Vec<(usize, RecordId)>;

struct Writer {
    random: Rng,
    /// The number of the next record.
    next: usize,
}

impl Writer {
    fn remember(&mut self, memory: &Memory, scope: ScopeKind, notes: &mut Notes) -> Result {
        notes.push((self.next, memory.remember(draft(self.next, self.next).scope(scope))?.id()));
        self.next += 1;
        Ok(())
    }

    /// Takes one of the notes, and returns it corrected.
    fn correct(
        &mut self,
        memory: &Memory,
        scope: ScopeKind,
        notes: &mut Notes,
    ) -> Result<(usize, RecordId)> {
        let (number, old) = notes.swap_remove(self.random.usize(..notes.len()));
        let new = memory.supersede(old, draft(number, self.next).scope(scope))?;
        self.next += 1;
        Ok((number, new.id()))
    }
}

/// Plays one agent's sessions. It corrects only its own notes, so no two agents conflict.
fn play(store: &Store, number: usize, sessions: usize, tick: impl Fn()) -> Result<Option<Targets>> {
    let mut writer = Writer { random: Rng::with_seed(number as u64), next: 0 };
    // The workspace's, the agent's, the branch's and the session's.
    let mut notes = [const { Notes::new() }; 4];
    for session in (0..sessions).filter(|it| it / BRANCH_SESSIONS % AGENTS == number) {
        let branch = format!("branch-{}", session / BRANCH_SESSIONS);
        let memory = store.memory(agent(number).branch(branch).session(session.to_string()))?;
        if session.is_multiple_of(BRANCH_SESSIONS) {
            notes[2].clear();
        }
        notes[3].clear();
        writer.next = session * SESSION_RECORDS;
        for at in [0, 1, 2, 3, session % 2] {
            let scope = [Workspace, Agent, Branch, Session][at];
            for corrected in [at, if scope == Branch { 0 } else { at }] {
                writer.remember(&memory, scope, &mut notes[at])?;
                let new = writer.correct(&memory, scope, &mut notes[corrected])?;
                notes[at].push(new);
            }
            writer.remember(&memory, scope, &mut notes[at])?;
        }
        tick();
    }
    Ok(notes[3].first().zip(notes[0].first()).map(|(private, shared)| [private.1, shared.1]))
}

/// Makes the store, with its writes spread over the year that ends now.
pub fn fill(folder: &Path, records: usize) -> Result<Targets> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    static ENDED: AtomicU32 = AtomicU32::new(0);
    let sessions = records / SESSION_RECORDS;
    let step = YEAR / sessions as u32;
    ENDED.store(0, Ordering::Relaxed);
    let clock = move || Timestamp::now() - (YEAR - step * ENDED.load(Ordering::Relaxed));
    let store = &Store::options().clock(clock).open(folder)?;
    let tick = || _ = ENDED.fetch_add(1, Ordering::Relaxed);
    std::thread::scope(|scope| {
        let start = |number| scope.spawn(move || play(store, number, sessions, tick));
        let mut targets = None;
        for thread in (0..AGENTS).map(start).collect::<Vec<_>>() {
            targets = targets.or(thread.join().map_err(|_| "an agent panicked")??);
        }
        Ok(targets.ok_or("no agent wrote anything")?)
    })
}

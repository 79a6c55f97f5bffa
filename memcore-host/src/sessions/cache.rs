//! The sessions' accounts, for a process that asks for them again and again.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use memcore::{Location, Result};

use super::{Session, read};
use crate::state::{Folder, SHOWN};

/// Two writes this close together may leave a file with one time.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// The accounts as they were last read, each with its file's time.
#[derive(Debug, Default)]
pub struct Cache(HashMap<PathBuf, (SystemTime, Arc<Session>)>);

impl Cache {
    /// Returns what [`all`](super::all) does, and reads only the files that have changed.
    ///
    /// # Errors
    /// As for [`all`](super::all).
    pub fn all(&mut self, store: &Location) -> Result<Vec<Arc<Session>>> {
        let (mut sessions, mut kept) = (Vec::new(), HashMap::new());
        for (slot, used) in Folder::of(store)?.slots(SHOWN)? {
            let is_settled = used.elapsed().is_ok_and(|age| age > CLOCK_TICK);
            let session = match self.0.remove(slot.path()).filter(|(then, _)| *then == used) {
                Some((_, session)) => Some(session),
                None => read(&slot, used)?.map(Arc::new),
            };
            let Some(session) = session else { continue };
            if is_settled {
                kept.insert(slot.path().to_owned(), (used, session.clone()));
            }
            sessions.push(session);
        }
        self.0 = kept;
        Ok(sessions)
    }
}

//! Following what is committed, in every scope.

use std::time::{Duration, Instant};

use super::Admin;
use crate::ledger::changes::{self, Changes, Follow};
use crate::model::{Error, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

impl Admin {
    /// Returns the log entries after a cursor, and the cursor to go on from. Following it gives
    /// every committed change once, each scope's in order, whoever writes meanwhile.
    ///
    /// The first call on a store is a write: it starts the journal that later commits add to.
    ///
    /// ```
    /// use memcore::{Follow, Identity, Store};
    ///
    /// let store = Store::in_memory();
    /// let cursor = store.admin().changes(Follow::new())?.cursor;
    /// store.memory(Identity::new().agent("a"))?.remember("Brokers survive a restart.")?;
    /// let page = store.admin().changes(Follow::new().after(cursor))?;
    /// assert_eq!(page.entries[0].action, "remember");
    /// # Ok::<(), memcore::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if the cursor is of another store, or has missed a drop that
    /// [`gc`](Self::gc) has since removed. `UnsupportedFormat` on PostgreSQL before an
    /// [`upgrade`](Self::upgrade).
    pub fn changes(&self, mut follow: Follow) -> Result<Changes> {
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let page = match self.page(&follow)? {
                Some(page) => page,
                None => {
                    self.store.write(|commit| changes::start(commit, false))?;
                    self.page(&follow)?.ok_or_else(|| {
                        Error::storage("the journal of changes did not start").with_hint("retry")
                    })?
                }
            };
            let left = follow.wait.saturating_sub(began.elapsed());
            if !page.entries.is_empty() || follow.limit == 0 || left.is_zero() {
                return Ok(page);
            }
            follow.after = Some(page.cursor);
            self.store.pause(pause.min(left), "changes")?;
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }

    fn page(&self, follow: &Follow) -> Result<Option<Changes>> {
        let read = || self.store.read(|rows| changes::read(rows, follow));
        match read() {
            // A snapshot ends with its connection. A new one waits for the server to come back.
            Err(error) if error.kind() == ErrorKind::Storage && self.store.is_on_server() => read(),
            page => page,
        }
    }

    /// Starts the journal afresh if it does not match the logs.
    pub(super) fn mend_journal(&self) -> Result<()> {
        match self.store.read(changes::check) {
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                self.store.write(|commit| changes::start(commit, true))
            }
            outcome => outcome,
        }
    }
}

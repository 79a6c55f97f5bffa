//! Deadlines. Every wait has one.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{Error, ErrorKind, Result};

/// How long one call may wait, and what may end its wait early.
#[derive(Clone)]
pub(crate) struct Patience {
    pub(crate) timeout: Duration,
    pub(crate) interrupted: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Default for Patience {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), interrupted: None }
    }
}

impl fmt::Debug for Patience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timeout.fmt(f)
    }
}

impl Patience {
    pub(super) fn start(&self) -> Deadline {
        Deadline { patience: self.clone(), started: Instant::now() }
    }

    #[cfg(feature = "postgres")]
    pub(super) fn plus(&self, more: Duration) -> Self {
        Self { timeout: self.timeout.saturating_add(more), ..self.clone() }
    }

    /// For closing the file. Giving up leaves it as a crash would, which the next open mends.
    pub(super) fn start_closing(&self) -> Deadline {
        Self { timeout: self.timeout.min(Duration::from_millis(200)), interrupted: None }.start()
    }

    /// For a step that must not be given up lightly, because stopping leaves its outcome unknown.
    pub(super) fn start_insistently(&self, at_least: Duration) -> Deadline {
        Self { timeout: self.timeout.max(at_least), interrupted: None }.start()
    }
}

#[derive(Clone)]
pub(super) struct Deadline {
    patience: Patience,
    started: Instant,
}

thread_local! {
    static CURRENT: RefCell<Option<Deadline>> = const { RefCell::new(None) };
}

impl Deadline {
    /// The longest sleep between two calls of [`Self::check`].
    pub(super) const LONGEST_NAP: Duration = Duration::from_millis(20);

    /// For one step, which ends after `longest` or when this does.
    #[cfg(feature = "postgres")]
    pub(super) fn at_most(&self, longest: Duration) -> Self {
        let timeout = self.patience.timeout.min(self.started.elapsed().saturating_add(longest));
        Self { patience: Patience { timeout, ..self.patience.clone() }, started: self.started }
    }

    #[cfg(feature = "postgres")]
    pub(super) fn has_passed(&self) -> bool {
        self.started.elapsed() >= self.patience.timeout
    }

    /// `Busy` once the wait for `what` should end.
    pub(super) fn check(&self, what: &str) -> Result<()> {
        let waited = self.started.elapsed();
        let message = if waited >= self.patience.timeout {
            format!(
                "gave up after {:?} waiting for {what}, and nothing was written; retry, or look for a suspended process that uses the store",
                self.patience.timeout
            )
        } else if waited > Self::LONGEST_NAP
            && self.patience.interrupted.as_ref().is_some_and(|interrupted| interrupted())
        {
            format!(
                "interrupted while waiting for {what}, and nothing was written; retry when ready"
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Busy, message))
    }

    /// Repeats `attempt` until it succeeds, sleeping longer as the wait grows.
    pub(super) fn poll(&self, what: &str, mut attempt: impl FnMut() -> Result<bool>) -> Result<()> {
        let began = Instant::now();
        while !attempt()? {
            self.check(what)?;
            std::thread::sleep(Self::nap_after(began.elapsed()));
        }
        Ok(())
    }

    pub(super) fn nap_after(waited: Duration) -> Duration {
        (waited / 16).clamp(Duration::from_micros(20), Self::LONGEST_NAP)
    }

    /// Makes this the deadline of waits in `work` that cannot be handed one, such as redb's.
    pub(super) fn govern<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Deadline>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    pub(super) fn governing() -> Option<Self> {
        // A store kept in a thread-local is closed after this one is gone.
        CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
    }
}

//! Timeouts and deadlines. Every wait in the storage layer has a deadline.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{Error, ErrorKind, Result};

/// How long one call may wait, and what may end its wait early.
#[derive(Clone)]
pub(crate) struct WaitOptions {
    pub(crate) timeout: Duration,
    pub(crate) interrupted: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Default for WaitOptions {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), interrupted: None }
    }
}

impl fmt::Debug for WaitOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timeout.fmt(f)
    }
}

impl WaitOptions {
    pub(super) fn start(&self) -> Deadline {
        Deadline { wait_options: self.clone(), started: Instant::now() }
    }

    #[cfg(feature = "postgres")]
    pub(super) fn plus(&self, more: Duration) -> Self {
        Self { timeout: self.timeout.saturating_add(more), ..self.clone() }
    }

    /// Sleeps for `span` while waiting for `what`, unless the wait has been interrupted.
    pub(crate) fn pause(&self, span: Duration, what: &str) -> Result<()> {
        if self.interrupted.as_ref().is_some_and(|interrupted| interrupted()) {
            let cause = format!("interrupted while waiting for {what}");
            return Err(Error::new(ErrorKind::Busy, cause).with_hint("retry when ready"));
        }
        std::thread::sleep(span);
        Ok(())
    }

    /// Starts a short deadline for closing the file. A timeout is safe: it leaves the file as a
    /// crash would, and the next open recovers it.
    pub(super) fn start_closing(&self) -> Deadline {
        Self { timeout: self.timeout.min(Duration::from_millis(200)), interrupted: None }.start()
    }

    /// Starts a deadline that cannot be interrupted and lasts `at_least` or longer. It is for steps
    /// such as a commit, where giving up leaves the outcome unknown.
    pub(super) fn start_uninterruptible(&self, at_least: Duration) -> Deadline {
        Self { timeout: self.timeout.max(at_least), interrupted: None }.start()
    }
}

#[derive(Clone)]
pub(super) struct Deadline {
    wait_options: WaitOptions,
    started: Instant,
}

/// The `lock_wait` span, which lasts until this is dropped and then records how long that was.
pub(super) struct LockWait {
    span: tracing::span::EnteredSpan,
    began: Instant,
}

impl LockWait {
    /// `what` is static, so that it cannot hold a note's text or a location.
    pub(super) fn begin(what: &'static str) -> Self {
        let span = tracing::debug_span!("lock_wait", what, waited_us = tracing::field::Empty);
        Self { span: span.entered(), began: Instant::now() }
    }
}

impl Drop for LockWait {
    fn drop(&mut self) {
        self.span.record("waited_us", self.began.elapsed().as_micros() as u64);
    }
}

thread_local! {
    static CURRENT: RefCell<Option<Deadline>> = const { RefCell::new(None) };
}

impl Deadline {
    /// The longest sleep between two calls of [`Self::check`].
    pub(super) const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

    /// Returns a deadline for one step: `longest` from now, or this deadline if that is sooner.
    #[cfg(feature = "postgres")]
    pub(super) fn at_most(&self, longest: Duration) -> Self {
        let timeout = self.wait_options.timeout.min(self.started.elapsed().saturating_add(longest));
        Self {
            wait_options: WaitOptions { timeout, ..self.wait_options.clone() },
            started: self.started,
        }
    }

    pub(super) fn has_passed(&self) -> bool {
        self.started.elapsed() >= self.wait_options.timeout
    }

    /// Fails with `Busy` if the wait for `what` has timed out or been interrupted.
    pub(super) fn check(&self, what: &str) -> Result<()> {
        let waited = self.started.elapsed();
        if waited >= self.wait_options.timeout {
            let timeout = self.wait_options.timeout;
            let cause =
                format!("gave up after {timeout:?} waiting for {what}, and nothing was written");
            return Err(Error::new(ErrorKind::Busy, cause)
                .with_hint("retry, or look for a suspended process that uses the store"));
        }
        if waited > Self::MAX_POLL_INTERVAL
            && self.wait_options.interrupted.as_ref().is_some_and(|interrupted| interrupted())
        {
            let cause = format!("interrupted while waiting for {what}, and nothing was written");
            return Err(Error::new(ErrorKind::Busy, cause).with_hint("retry when ready"));
        }
        Ok(())
    }

    /// Repeats `attempt` until it succeeds, sleeping longer as the wait grows.
    pub(super) fn poll(
        &self,
        what: &'static str,
        mut attempt: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        let began = Instant::now();
        let mut wait = None;
        while !attempt()? {
            wait.get_or_insert_with(|| LockWait::begin(what));
            self.check(what)?;
            std::thread::sleep(Self::poll_interval_after(began.elapsed()));
        }
        Ok(())
    }

    pub(super) fn poll_interval_after(waited: Duration) -> Duration {
        (waited / 16).clamp(Duration::from_micros(20), Self::MAX_POLL_INTERVAL)
    }

    /// Runs `work` with this as the thread's current deadline. Waits that cannot take a deadline as
    /// an argument, such as redb's locks, use the current one.
    pub(super) fn run_as_current<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Deadline>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    pub(super) fn current() -> Option<Self> {
        // `CURRENT` may already be destroyed, if a store kept in another thread-local is being
        // closed at thread exit.
        CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
    }
}

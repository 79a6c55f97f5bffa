//! A bounded pool of connections. Callers are served in turn, and idle connections are closed.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::connection::Connection;
use crate::model::Result;
use crate::storage::lock;
use crate::storage::os::ProcessLocal;
use crate::storage::wait::{Deadline, LockWait};

/// A server takes few connections, so a store that is not using one leaves it to others.
const LONGEST_IDLE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Pool {
    state: Mutex<State>,
    turn_has_passed: Condvar,
    closed: Condvar,
}

#[derive(Default)]
struct State {
    /// Oldest first. The newest is used next, so that those left from a burst grow old.
    idle: Vec<(Connection, Instant)>,
    leased: usize,
    /// The tickets of the callers who wait. Without an order, newcomers could starve a commit.
    queue: VecDeque<u64>,
    next_ticket: u64,
    /// The thread that closes idle connections. It ends when the pool is empty.
    closer: Option<JoinHandle<()>>,
    is_closed: bool,
}

impl State {
    fn close_old(&mut self) {
        self.idle.retain(|(_, since)| since.elapsed() < LONGEST_IDLE);
    }
}

/// A place in the queue, which is given up when this is dropped.
struct Ticket<'a>(&'a Pool, u64);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.state().queue.retain(|ticket| *ticket != self.1);
        self.0.turn_has_passed.notify_all();
    }
}

impl Pool {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn join_queue(&self) -> Ticket<'_> {
        let mut state = self.state();
        let number = state.next_ticket;
        state.next_ticket += 1;
        state.queue.push_back(number);
        Ticket(self, number)
    }

    /// Waits for one of `size` slots and reserves it. Returns an idle connection if there is one.
    pub(super) fn reserve(&self, size: usize, deadline: &Deadline) -> Result<Option<Connection>> {
        let ticket = self.join_queue();
        let is_served = |state: &State| {
            let free = size.saturating_sub(state.leased);
            state.queue.iter().take(free).any(|waiting| *waiting == ticket.1)
        };
        let mut wait = None;
        loop {
            let waited = self.turn_has_passed.wait_timeout_while(
                self.state(),
                Deadline::MAX_POLL_INTERVAL,
                |state| !is_served(state),
            );
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if is_served(&state) {
                state.leased += 1;
                state.queue.retain(|waiting| *waiting != ticket.1);
                state.close_old();
                return Ok(state.idle.pop().map(|(connection, _)| connection));
            }
            // The check may run the host's interrupt callback, which must not run under the lock.
            drop(state);
            wait.get_or_insert_with(|| LockWait::begin("a connection to PostgreSQL"));
            let what = format!("one of the {size} connections to PostgreSQL");
            let hint = "each open transaction or waiting write holds one, so end some, or raise \
                        pool_size in the URL";
            deadline.check(&what).map_err(|error| error.with_hint(hint))?;
        }
    }

    /// Frees a slot of the pool in `handle`, and keeps its connection for a while.
    pub(super) fn release(handle: &Arc<ProcessLocal<Self>>, connection: Option<Connection>) {
        let Some(pool) = handle.get() else { return std::mem::forget(connection) };
        let mut state = pool.state();
        state.leased -= 1;
        if let Some(connection) = connection.filter(|_| !state.is_closed) {
            if state.closer.is_none() {
                let handle = handle.clone();
                let close = move || handle.get().map_or((), Self::close_idle_until_empty);
                state.closer = thread::Builder::new().name("memcore-pool".into()).spawn(close).ok();
            }
            // With no thread to close it later, it is closed at once.
            if state.closer.is_some() {
                state.idle.push((connection, Instant::now()));
            }
        }
        pool.turn_has_passed.notify_all();
    }

    fn close_idle_until_empty(&self) {
        let mut state = self.state();
        // While a connection is in use it will soon be idle, so the thread stays.
        while !state.is_closed && (state.leased > 0 || !state.idle.is_empty()) {
            let age = state.idle.first().map_or(Duration::ZERO, |(_, since)| since.elapsed());
            let waited = self.closed.wait_timeout(state, LONGEST_IDLE.saturating_sub(age));
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.close_old();
        }
        state.closer = None;
    }

    pub(super) fn close_idle(&self) {
        self.state().idle.clear();
    }

    /// Closes the idle connections and ends the thread, so that a host can unload the library.
    pub(super) fn close(&self) {
        let mut state = self.state();
        state.is_closed = true;
        state.idle.clear();
        let closer = state.closer.take();
        drop(state);
        self.closed.notify_all();
        drop(closer.map(JoinHandle::join));
    }
}

//! A bounded connection pool, with retries while the server is unavailable.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio_postgres::Row;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{Connection, Statement};
use super::fault::Fault;
use super::schema::Sql;
use super::settings::Settings;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::os::{PerProcess, ProcessLocal};
use crate::storage::wait::{Deadline, LockWait};
use crate::storage::{WaitOptions, lock, outcome_unknown};

/// Load balancers silently drop idle connections, some after four minutes.
const LONGEST_IDLE: Duration = Duration::from_secs(180);
/// Extra time for a response to cross the network. The configured timeout covers only waiting for
/// other clients.
const NETWORK_ALLOWANCE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Server {
    pub(super) settings: Settings,
    pub(super) sql: Sql,
    pub(super) wait_options: WaitOptions,
    tls: MakeRustlsConnect,
    pool: PerProcess<Pool>,
}

#[derive(Default)]
struct Pool {
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<(Connection, Instant)>,
    leased: usize,
}

impl Pool {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// A slot in the pool. Dropping it rolls back any open transaction. To be safe across a fork, it
/// must not outlive a call unless it is inside a [`ProcessLocal`].
pub(super) struct Lease {
    pool: Arc<ProcessLocal<Pool>>,
    connection: Option<Connection>,
    wait_options: WaitOptions,
    pub(super) is_in_transaction: bool,
}

impl Server {
    pub(super) fn new(settings: Settings, wait_options: WaitOptions) -> Result<Self> {
        let sql = Sql::new(&settings.schema, wait_options.timeout);
        let tls = settings.tls.connector()?;
        Ok(Self { settings, sql, wait_options, tls, pool: PerProcess::default() })
    }

    /// Runs `work` on a connection, and retries on another after a transient fault. `work` must not
    /// report a transient fault once it has sent `COMMIT`, or it could be applied twice.
    pub(super) fn retrying<T>(&self, mut work: impl FnMut(Lease) -> Result<T, Fault>) -> Result<T> {
        let deadline = self.wait_options.start();
        let mut pause = Duration::ZERO;
        loop {
            let cause = match self.lease().and_then(&mut work) {
                Ok(done) => return Ok(done),
                Err(fault @ (Fault::Locked | Fault::Permanent(_))) => {
                    return Err(fault.into_error());
                }
                Err(Fault::Unreachable(cause) | Fault::Transient(cause)) => cause,
            };
            // The idle connections are probably dead too. Finding a dead connection is not waiting,
            // so the first retry skips the deadline check and the pause.
            self.pool.with(|pool, _| pool.state().idle.clear());
            if !pause.is_zero() {
                Fault::check(&deadline, &format!("PostgreSQL ({cause})"))
                    .map_err(Fault::into_error)?;
            }
            std::thread::sleep(pause);
            pause = (pause * 2).clamp(Duration::from_millis(10), LONGEST_PAUSE);
        }
    }

    pub(super) fn lease(&self) -> Result<Lease, Fault> {
        let wait_options = self.wait_options.plus(NETWORK_ALLOWANCE);
        let mut lease = self.pool.with(|pool, handle| -> Result<Lease> {
            let connection = self.reserve_slot(pool, &self.wait_options.start())?;
            Ok(Lease {
                pool: handle.clone(),
                connection,
                wait_options: wait_options.clone(),
                is_in_transaction: false,
            })
        })?;
        if lease.connection.is_none() {
            lease.connection =
                Some(Connection::open(&self.settings, &self.tls, &wait_options.start())?);
        }
        Ok(lease)
    }

    /// Waits for a free slot and reserves it. Returns an idle connection if there is one.
    fn reserve_slot(&self, pool: &Pool, deadline: &Deadline) -> Result<Option<Connection>> {
        let size = self.settings.pool_size;
        let mut wait = None;
        loop {
            let waited = pool.returned.wait_timeout_while(
                pool.state(),
                Deadline::MAX_POLL_INTERVAL,
                |state| state.leased >= size,
            );
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if state.leased < size {
                state.leased += 1;
                state.idle.retain(|(_, since)| since.elapsed() < LONGEST_IDLE);
                return Ok(state.idle.pop().map(|(connection, _)| connection));
            }
            // The check may run the host's interrupt callback, which must not run under the lock.
            drop(state);
            wait.get_or_insert_with(|| LockWait::begin("a connection to PostgreSQL"));
            let what = format!("one of the {size} connections to PostgreSQL");
            let hint =
                "each open transaction holds one, so end some, or raise pool_size in the URL";
            deadline.check(&what).map_err(|error| error.with_hint(hint))?;
        }
    }
}

impl Lease {
    pub(super) fn exchange(
        &mut self,
        statements: &[Statement<'_>],
    ) -> Result<Vec<Vec<Row>>, Fault> {
        self.exchange_by(&self.wait_options.start(), statements)
    }

    pub(super) fn exchange_by(
        &mut self,
        deadline: &Deadline,
        statements: &[Statement<'_>],
    ) -> Result<Vec<Vec<Row>>, Fault> {
        let connection = self.connection.as_mut().filter(|connection| connection.is_healthy);
        connection
            .ok_or_else(|| Fault::Unreachable("it was lost earlier".to_owned()))?
            .exchange(deadline, statements)
    }

    /// Sends `COMMIT`. No interruption cuts the wait short, since that would leave the outcome
    /// unknown.
    pub(super) fn commit(mut self) -> Result<()> {
        self.is_in_transaction = false;
        let outcome = self.exchange_by(
            &self.wait_options.start_uninterruptible(NETWORK_ALLOWANCE),
            &[Statement::script("COMMIT")],
        );
        outcome.map(drop).map_err(|fault| {
            let cause = match fault {
                Fault::Permanent(error) if error.kind() == ErrorKind::Busy => {
                    Error::storage("PostgreSQL did not answer in time")
                }
                fault => fault.into_error(),
            };
            outcome_unknown(&cause)
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(pool) = self.pool.get() else { return std::mem::forget(self.connection.take()) };
        if let Some(connection) = self
            .connection
            .as_mut()
            .filter(|connection| connection.is_healthy && self.is_in_transaction)
        {
            connection.roll_back();
        }
        let sound = self.connection.take().filter(|connection| connection.is_healthy);
        let mut state = pool.state();
        state.leased -= 1;
        state.idle.extend(sound.map(|connection| (connection, Instant::now())));
        pool.returned.notify_one();
    }
}

//! Leases of connections, with retries while the server is unavailable.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio_postgres::Row;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{Connection, Statement};
use super::fault::Fault;
use super::locks::Locks;
use super::pool::Pool;
use super::schema::Sql;
use super::settings::Settings;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::os::{PerProcess, ProcessLocal};
use crate::storage::wait::Deadline;
use crate::storage::{WaitOptions, outcome_unknown};

/// Extra time for a response to cross the network. The configured timeout covers only waiting for
/// other clients.
const NETWORK_ALLOWANCE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// A round trip of this many milliseconds is worth a mention when a call runs out of time.
const DISTANT_MILLIS: u64 = 25;
/// Below this many milliseconds a round trip costs less than evaluating a write twice.
const NEAR_MILLIS: u64 = 3;
/// How long a call that has failed may wait for a connection on which to ask why.
const LONGEST_INQUIRY: Duration = Duration::from_millis(200);

pub(super) struct Server {
    pub(super) settings: Settings,
    pub(super) sql: Sql,
    pub(super) wait_options: WaitOptions,
    tls: MakeRustlsConnect,
    pool: PerProcess<Pool>,
    /// The quickest round trip so far, in milliseconds, or `u64::MAX` before the first.
    quickest: Arc<AtomicU64>,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.pool.with(|pool, _| pool.close());
    }
}

/// A slot in the pool. Dropping it rolls back any open transaction. To be safe across a fork, it
/// must not outlive a call unless it is inside a [`ProcessLocal`].
pub(super) struct Lease {
    pool: Arc<ProcessLocal<Pool>>,
    connection: Option<Connection>,
    wait_options: WaitOptions,
    quickest: Arc<AtomicU64>,
    pub(super) is_in_transaction: bool,
}

impl Server {
    pub(super) fn new(settings: Settings, wait_options: WaitOptions) -> Result<Self> {
        let sql = Sql::new(&settings.schema, wait_options.timeout);
        let tls = settings.tls.connector()?;
        let quickest = Arc::new(AtomicU64::new(u64::MAX));
        Ok(Self { settings, sql, wait_options, tls, pool: PerProcess::default(), quickest })
    }

    pub(super) fn is_near(&self) -> bool {
        self.quickest.load(Ordering::Relaxed) < NEAR_MILLIS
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
                    return Err(self.explain(fault, &deadline));
                }
                Err(Fault::Unreachable(cause) | Fault::Slow(cause) | Fault::Transient(cause)) => {
                    cause
                }
            };
            // The idle connections are probably dead too. Finding a dead connection is not waiting,
            // so the first retry skips the deadline check and the pause.
            self.pool.with(|pool, _| pool.close_idle());
            if !pause.is_zero() {
                Fault::check(&deadline, &format!("PostgreSQL ({cause})"))
                    .map_err(Fault::into_error)?;
            }
            std::thread::sleep(pause);
            pause = (pause * 2).clamp(Duration::from_millis(10), LONGEST_PAUSE);
        }
    }

    /// Returns the error for a fault, with what is known of why the call ran out of time.
    fn explain(&self, fault: Fault, deadline: &Deadline) -> Error {
        let holder = matches!(fault, Fault::Locked).then(|| self.oldest_writer()).flatten();
        let mut error = fault.into_error();
        if let Some((process, description)) = holder {
            error = error
                .map_cause(|cause| format!("{cause}: the oldest open write is {description}"))
                .with_hint(format!(
                    "retry, or if its client is suspended, resume it or run \
                     pg_terminate_backend({process})"
                ));
        }
        let millis = self.quickest.load(Ordering::Relaxed);
        let is_distant = (DISTANT_MILLIS..u64::MAX).contains(&millis);
        if is_distant && error.kind() == ErrorKind::Busy && deadline.has_passed() {
            return error.map_cause(|cause| {
                format!("{cause} (the server is distant: a round trip takes {millis} ms or more)")
            });
        }
        error
    }

    /// Returns the server process of the write that has been open longest, and its description.
    fn oldest_writer(&self) -> Option<(i32, String)> {
        let mut lease = self.lease_by(&self.wait_options.start().at_most(LONGEST_INQUIRY)).ok()?;
        let answers = lease.exchange(&[Locks::new(&self.settings.schema).oldest_holder()]).ok()?;
        let row = answers[0].first()?;
        row.try_get(0).ok().zip(row.try_get(1).ok())
    }

    pub(super) fn lease(&self) -> Result<Lease, Fault> {
        self.lease_by(&self.wait_options.start())
    }

    /// Waits until `deadline` for a slot, and connects if the slot has no connection.
    fn lease_by(&self, deadline: &Deadline) -> Result<Lease, Fault> {
        let wait_options = self.wait_options.plus(NETWORK_ALLOWANCE);
        let mut lease = self.pool.with(|pool, handle| -> Result<Lease> {
            let connection = pool.reserve(self.settings.pool_size, deadline)?;
            Ok(Lease {
                pool: handle.clone(),
                connection,
                wait_options: wait_options.clone(),
                quickest: self.quickest.clone(),
                is_in_transaction: false,
            })
        })?;
        if lease.connection.is_none() {
            lease.connection =
                Some(Connection::open(&self.settings, &self.tls, &wait_options.start())?);
        }
        Ok(lease)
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
        let connection =
            connection.ok_or_else(|| Fault::Unreachable("it was lost earlier".to_owned()))?;
        let began = Instant::now();
        let answers = connection.exchange(deadline, statements)?;
        self.quickest.fetch_min(began.elapsed().as_millis() as u64, Ordering::Relaxed);
        Ok(answers)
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
        if self.pool.get().is_none() {
            return std::mem::forget(self.connection.take());
        }
        if let Some(connection) = self
            .connection
            .as_mut()
            .filter(|connection| connection.is_healthy && self.is_in_transaction)
        {
            connection.roll_back();
        }
        let sound = self.connection.take().filter(|connection| connection.is_healthy);
        Pool::release(&self.pool, sound);
    }
}

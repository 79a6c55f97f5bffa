//! One connection, on which several statements share a round trip.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use futures_util::future::try_join_all;
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::fault::Fault;
use super::passfile;
use super::settings::{Address, Settings};
use super::socket::Socket;
use crate::model::ErrorKind;
use crate::storage::wait::Deadline;

/// An SQL statement and its parameters. Statements are never prepared by name, so they work through
/// a connection pooler.
pub(super) struct Statement<'a> {
    sql: &'a str,
    parameters: Vec<(Box<dyn ToSql + Sync + 'a>, Type)>,
    has_rows: bool,
}

impl<'a> Statement<'a> {
    pub(super) fn query(sql: &'a str) -> Self {
        Self { sql, parameters: Vec::new(), has_rows: true }
    }

    /// Makes a statement of any number of commands, whose rows are discarded.
    pub(super) fn script(sql: &'a str) -> Self {
        Self { has_rows: false, ..Self::query(sql) }
    }

    pub(super) fn with(mut self, value: impl ToSql + Sync + 'a, kind: Type) -> Self {
        self.parameters.push((Box::new(value), kind));
        self
    }

    async fn run(&self, client: &Client) -> Result<Vec<Row>, tokio_postgres::Error> {
        if !self.has_rows {
            return client.batch_execute(self.sql).await.map(|()| Vec::new());
        }
        let parameters: Vec<_> =
            self.parameters.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect();
        client.query_typed(self.sql, &parameters).await
    }
}

type Driver = Pin<Box<dyn Future<Output = Result<(), tokio_postgres::Error>> + Send>>;

pub(super) struct Connection {
    // The client is dropped first, so that dropping the next field sends the Terminate message.
    client: Client,
    task: DriverTask,
    socket: Socket,
    /// False after any failure, because the connection's state is then unknown.
    pub(super) is_healthy: bool,
}

/// The future that moves the client's messages over the socket, and its error once it has ended.
struct DriverTask {
    driver: Option<Driver>,
    failure: Option<tokio_postgres::Error>,
}

impl DriverTask {
    fn drive(&mut self, context: &mut Context<'_>) {
        if let Some(Poll::Ready(outcome)) =
            self.driver.as_mut().map(|driver| driver.as_mut().poll(context))
        {
            (self.driver, self.failure) = (None, outcome.err());
        }
    }
}

impl Drop for DriverTask {
    fn drop(&mut self) {
        self.drive(&mut Context::from_waker(Waker::noop()));
    }
}

impl Connection {
    /// Connects to the first suitable host.
    pub(super) fn open(
        settings: &Settings,
        tls: &MakeRustlsConnect,
        deadline: &Deadline,
    ) -> Result<Self, Fault> {
        let mut causes = Vec::new();
        let (mut is_reachable, mut is_slow) = (false, false);
        for address in &settings.addresses {
            let own_deadline = deadline.at_most(settings.connect_timeout);
            match Self::negotiate(settings, tls, address, &own_deadline) {
                Ok(connection) => return Ok(connection),
                Err(Fault::Permanent(error))
                    if error.kind() == ErrorKind::Busy && own_deadline.has_passed() =>
                {
                    is_slow = true;
                    causes.push(format!("{address}: no answer in time"));
                }
                Err(Fault::Unreachable(cause)) => causes.push(format!("{address}: {cause}")),
                Err(Fault::Transient(cause)) => {
                    is_reachable = true;
                    causes.push(format!("{address}: {cause}"));
                }
                Err(permanent) => return Err(permanent),
            }
        }
        let causes = causes.join(", ");
        Err(match (is_reachable, is_slow) {
            (true, _) => Fault::Transient(causes),
            (false, true) => Fault::Slow(causes),
            (false, false) => Fault::Unreachable(causes),
        })
    }

    fn negotiate(
        settings: &Settings,
        tls: &MakeRustlsConnect,
        address: &Address,
        deadline: &Deadline,
    ) -> Result<Self, Fault> {
        let attempts = if address.unix_socket().is_some() {
            &[Negotiation::Disable]
        } else {
            settings.tls.mode.attempts()
        };
        let attempt = |negotiation| Self::start(settings, tls, address, negotiation, deadline);
        match (attempt(attempts[0]), attempts.get(1)) {
            (Err(Fault::Permanent(refusal)), Some(second))
                if refusal.kind() == ErrorKind::Storage =>
            {
                attempt(*second).map_err(|_| refusal.into())
            }
            (outcome, _) => outcome,
        }
    }

    fn start(
        settings: &Settings,
        tls: &MakeRustlsConnect,
        address: &Address,
        negotiation: Negotiation,
        deadline: &Deadline,
    ) -> Result<Self, Fault> {
        let mut config = Config::new();
        config
            .user(&settings.user)
            .dbname(&settings.database)
            .application_name(&settings.application_name);
        config.ssl_mode(negotiation).channel_binding(settings.channel_binding);
        if let Some(password) =
            settings.password.clone().or_else(|| passfile::password(settings, address))
        {
            config.password(password);
        }
        if let Some(options) = &settings.options {
            config.options(options);
        }
        let socket = Socket::connect(address, deadline)?;
        let Ok(tls) = MakeTlsConnect::<Socket>::make_tls_connect(&mut tls.clone(), &address.host);
        let (client, driver) =
            socket.block_on(deadline, config.connect_raw(socket.clone(), tls))??;
        let is_on = |name| driver.parameter(name) == Some("on");
        if settings.needs_primary
            && (is_on("in_hot_standby") || is_on("default_transaction_read_only"))
        {
            return Err(Fault::Transient("it takes no writes".to_owned()));
        }
        Ok(Self {
            client,
            task: DriverTask { driver: Some(Box::pin(driver)), failure: None },
            socket,
            is_healthy: true,
        })
    }

    /// Sends all the statements at once, and returns the rows of each.
    pub(super) fn exchange(
        &mut self,
        deadline: &Deadline,
        statements: &[Statement<'_>],
    ) -> Result<Vec<Vec<Row>>, Fault> {
        self.is_healthy = false;
        let mut answers =
            pin!(try_join_all(statements.iter().map(|statement| statement.run(&self.client))));
        let driven = poll_fn(|context| {
            let answers = answers.as_mut().poll(context);
            if answers.is_pending() {
                self.task.drive(context);
            }
            answers
        });
        let answers = self.socket.block_on(deadline, driven)?.map_err(|error| {
            match self.task.failure.take() {
                // The server closed the connection. Whatever its reason, a new connection may work.
                Some(cause) if error.is_closed() => {
                    Fault::Unreachable(cause.as_db_error().map_or_else(
                        || cause.to_string(),
                        |db_error| db_error.message().to_owned(),
                    ))
                }
                _ => error.into(),
            }
        })?;
        self.is_healthy = true;
        Ok(answers)
    }

    /// Sends `ROLLBACK` without waiting for the response, which the next exchange skips.
    pub(super) fn roll_back(&mut self) {
        let context = &mut Context::from_waker(Waker::noop());
        let is_queued = pin!(self.client.batch_execute("ROLLBACK")).poll(context).is_pending();
        self.task.drive(context);
        self.is_healthy &= is_queued && self.task.driver.is_some();
    }
}

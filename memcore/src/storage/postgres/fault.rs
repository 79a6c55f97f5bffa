//! Classifies PostgreSQL failures as transient or permanent.

use std::error::Error as _;
use std::io;

use tokio_postgres::error::SqlState;

use crate::model::{Error, ErrorKind};
use crate::storage::wait::Deadline;

#[derive(Clone, Debug)]
pub(super) enum Fault {
    /// The connection is lost, or could not be made.
    Unreachable(String),
    /// Connecting took too long.
    Slow(String),
    /// The server is reachable, and may accept the same work shortly.
    Transient(String),
    /// Another client held a lock past the timeout.
    Locked,
    Permanent(Error),
}

impl Fault {
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Permanent(error) => error,
            Self::Locked => Error::new(
                ErrorKind::Busy,
                "gave up waiting for another client to finish, and nothing was written",
            )
            .with_hint("retry, or look in pg_stat_activity for one that is stuck"),
            Self::Slow(cause) => Error::storage(format!(
                "connecting to PostgreSQL took too long ({cause})"
            ))
            .with_hint(
                "the server is distant, overloaded or behind a firewall, so use a nearer one, \
                     or allow a longer timeout and connect_timeout",
            ),
            Self::Unreachable(cause) | Self::Transient(cause) => {
                Error::storage(format!("the connection to PostgreSQL failed ({cause})"))
                    .with_hint("check the URL and that the server is running, and retry")
            }
        }
    }

    pub(super) fn check(deadline: &Deadline, what: &str) -> Result<(), Self> {
        Ok(deadline.check(what).map_err(|error| {
            error.with_hint("retry, or check for a distant or overloaded server")
        })?)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Unreachable(cause.to_string())
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(db_error) = error.as_db_error() else { return classify_client_error(error) };
        // The error's detail can quote a row, so it is left out, and the error is not kept as a
        // source.
        let (state, message) = (db_error.code(), db_error.message());
        let permanent = |kind, hint: &str| {
            Self::Permanent(Error::new(kind, format!("PostgreSQL says: {message}")).with_hint(hint))
        };
        match *state {
            SqlState::LOCK_NOT_AVAILABLE => Self::Locked,
            SqlState::QUERY_CANCELED => permanent(ErrorKind::Busy, "nothing was written, so retry"),
            SqlState::UNDEFINED_TABLE | SqlState::INVALID_SCHEMA_NAME => {
                permanent(ErrorKind::NotFound, "check the location, or create a store there")
            }
            SqlState::INVALID_CATALOG_NAME => {
                permanent(ErrorKind::Storage, "check the URL, or create that database")
            }
            SqlState::INSUFFICIENT_PRIVILEGE => {
                permanent(ErrorKind::Storage, "grant the role what it lacks")
            }
            SqlState::READ_ONLY_SQL_TRANSACTION => permanent(
                ErrorKind::Storage,
                "connect to the primary, or find why default_transaction_read_only is on",
            ),
            SqlState::DISK_FULL => permanent(ErrorKind::Storage, "free some of the server's disk"),
            SqlState::DATA_CORRUPTED | SqlState::INDEX_CORRUPTED => {
                Self::Permanent(Error::corrupt(message))
            }
            SqlState::TOO_MANY_CONNECTIONS | SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT => {
                Self::Transient(message.to_owned())
            }
            // These classes cover a failed connection, a rollback to break a deadlock, and a server
            // that is stopping or starting.
            _ if ["08", "40", "57P"].iter().any(|class| state.code().starts_with(class)) => {
                Self::Transient(message.to_owned())
            }
            _ if state.code().starts_with("28") => {
                permanent(ErrorKind::Storage, "check the user, password and sslmode")
            }
            _ => permanent(ErrorKind::Storage, "see the server's log"),
        }
    }
}

fn classify_client_error(error: tokio_postgres::Error) -> Fault {
    let cause =
        error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"));
    // rustls reports a certificate that it refuses as invalid data.
    let is_network = |cause: &io::Error| {
        !matches!(cause.kind(), io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput)
    };
    if error.is_closed()
        || error.source().and_then(|source| source.downcast_ref()).is_some_and(is_network)
    {
        return Fault::Unreachable(cause);
    }
    let tls_failure = error
        .source()
        .and_then(|source| source.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref());
    let hint = match tls_failure {
        Some(rustls::Error::AlertReceived(rustls::AlertDescription::HandshakeFailure)) => {
            "the server's key must be RSA, P-256, P-384 or Ed25519, so not P-521"
        }
        Some(_) => "check the server's certificate, and the URL's TLS settings",
        None => "check the URL, its password and its TLS settings",
    };
    Error::storage(format!("PostgreSQL cannot be used: {cause}"))
        .with_hint(hint)
        .with_source(error)
        .into()
}

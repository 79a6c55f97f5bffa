//! Why a run did not succeed.

use std::io;

use memcore::{Error, ErrorKind};

pub enum Failure {
    Error(Error),
    /// The output has said why. The exit code is that of this kind.
    Reported(ErrorKind),
    /// The reader has gone, as `head` does.
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Error::new(ErrorKind::Storage, format!("input or output failed: {cause}")).into(),
        }
    }
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

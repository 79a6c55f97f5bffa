//! The operation that follows what is committed.

use std::time::Duration;

use super::table::family;
use crate::ledger::changes::{Changes, Follow};
use crate::model::{Error, Result};

family! {
    /// Returns the log entries after a cursor, and the cursor to go on from. If there is none yet,
    /// it waits up to `wait` seconds.
    fn changes(after: Option<String>, limit: Option<usize>, wait: Option<f64>) -> Changes,
    on [Admin], needs Operator + Served + Repeatable,
    |admin| admin.changes(follow(after, limit, wait)?);
}

fn follow(after: Option<String>, limit: Option<usize>, wait: Option<f64>) -> Result<Follow> {
    let wait = Duration::try_from_secs_f64(wait.unwrap_or_default()).map_err(|_| {
        Error::invalid("wait is negative or endless").with_hint("give zero or more seconds")
    })?;
    Ok(limit.into_iter().fold(Follow { after, wait, ..Follow::new() }, Follow::limit))
}

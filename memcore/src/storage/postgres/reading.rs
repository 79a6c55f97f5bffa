//! A snapshot: a read-only transaction, begun in the same round trip as its first read.

use super::connection::Statement;
use super::fault::Fault;
use super::rows::{ReadSet, ResultSets, Session};
use super::schema::{About, check_about};
use super::server::{Lease, Server};
use crate::model::Result;

#[derive(Default)]
pub(super) struct Reading {
    lease: Option<Lease>,
    about: Option<About>,
}

impl Session for Reading {
    fn about(&self) -> Option<&About> {
        self.about.as_ref()
    }

    fn run_reads<'a>(
        &mut self,
        server: &'a Server,
        _: ReadSet,
        make: &dyn Fn() -> Vec<Statement<'a>>,
    ) -> Result<ResultSets> {
        // Another connection would see another snapshot, so only the first read can be retried.
        if let Some(lease) = &mut self.lease {
            return lease.exchange(&make()).map_err(Fault::into_error);
        }
        server.retrying(|mut lease| {
            lease.is_in_transaction = true;
            let opening =
                [Statement::script(&server.sql.begin_read), Statement::query(&server.sql.format)];
            let mut answers =
                lease.exchange(&opening.into_iter().chain(make()).collect::<Vec<_>>())?;
            self.about = Some(check_about(&answers[1])?);
            self.lease = Some(lease);
            Ok(answers.split_off(2))
        })
    }
}

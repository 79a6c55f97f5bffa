//! The back end for several machines: one table of rows in a PostgreSQL schema.

mod bulk;
mod cache;
mod connection;
mod fault;
mod fetch;
mod foresight;
mod locks;
mod open_transactions;
mod passfile;
mod pool;
mod preloaded;
mod purge;
mod reading;
mod rows;
mod schema;
mod server;
mod settings;
mod socket;
mod tls;
mod writing;

use std::sync::Arc;

use self::reading::Reading;
use self::rows::Rows;
use self::server::Server;
use self::settings::Settings;
use super::{
    Evaluate, FORMAT, OpenTransaction, Reader, Snapshot, Storage, WaitOptions, WriteParts,
};
use crate::model::{Result, Timestamp, Url};

pub(super) struct PostgresStorage(Arc<Server>);

impl PostgresStorage {
    pub(super) fn open(url: &Url<'_>, wait_options: WaitOptions, create: bool) -> Result<Self> {
        Self::open_or_create(url, wait_options, create.then_some(FORMAT))
    }

    /// Opens the store. A missing one is created with the format `new`, if that is given.
    fn open_or_create(url: &Url<'_>, wait_options: WaitOptions, new: Option<u64>) -> Result<Self> {
        // A value that is not UTF-8 must fail where it is used, and not count as unset.
        let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        let settings = Settings::read(url, variable)?;
        let server = Arc::new(Server::new(settings, wait_options)?);
        schema::prepare(&server, new)?;
        Ok(Self(server))
    }

    /// Fills a new or empty store with a copy of `rows`. Returns false if the store has rows.
    pub(super) fn create_from(
        url: &Url<'_>,
        wait_options: WaitOptions,
        rows: &dyn Reader,
    ) -> Result<bool> {
        writing::fill(&Self::open_or_create(url, wait_options, Some(rows.format()?))?.0, rows)
    }
}

impl Storage for PostgresStorage {
    fn snapshot(&self) -> Result<Snapshot> {
        Ok(Box::new(Rows::new(self.0.clone(), Reading::default())))
    }

    fn write(&self, evaluate: &mut Evaluate<'_>) -> Result<()> {
        writing::write(&self.0, evaluate)
    }

    fn write_in_parts(&self, work: &mut WriteParts<'_>) -> Result<()> {
        writing::write_in_parts(&self.0, work)
    }

    fn upgrade(&self) -> Result<u64> {
        schema::upgrade(&self.0)
    }

    fn purge(&self) -> Result<()> {
        purge::rewrite(&self.0)
    }

    fn open_transactions(&self, _now: Timestamp) -> Result<Vec<OpenTransaction>> {
        open_transactions::list(&self.0)
    }
}

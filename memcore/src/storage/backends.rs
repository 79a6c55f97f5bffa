//! Selects and opens the back end for a location.

use std::path::Path;

#[cfg(feature = "postgres")]
use super::postgres::PostgresStorage;
use super::redb::RedbStorage;
use super::{Reader, Staged, Storage, Table, WaitOptions, journal};
use crate::model::{Error, ErrorKind, Location, Result};

/// The location that a store in memory reports. Nothing can be opened there.
pub(crate) const IN_MEMORY: &str = "memory:///";

enum Backend<'a> {
    Redb(&'a Path),
    #[cfg(feature = "postgres")]
    Postgres(crate::model::Url<'a>),
}

impl<'a> Backend<'a> {
    fn of(location: &'a Location) -> Result<Self> {
        let Some(url) = location.url()? else {
            if location.expose().is_empty() {
                return Err(
                    Error::invalid("the store's location is empty").with_hint("name a folder")
                );
            }
            return Ok(Self::Redb(location.expose().as_ref()));
        };
        match url.scheme {
            #[cfg(feature = "postgres")]
            "postgres" | "postgresql" => Ok(Self::Postgres(url)),
            #[cfg(not(feature = "postgres"))]
            "postgres" | "postgresql" => {
                Err(Error::invalid("this build of memcore cannot open PostgreSQL")
                    .with_hint("turn on its cargo feature `postgres`"))
            }
            "http" | "https" => {
                Err(Error::invalid("that is a server's address, and this needs the store itself")
                    .with_hint("do it where the store is, or use the server's API"))
            }
            "memory" => Err(Error::invalid("a store in memory cannot be reached by its location")
                .with_hint("share the open store, or name a folder or a postgres:// URL")),
            scheme => Err(Error::invalid(format!(
                "memcore cannot open a {}:// location",
                scheme.escape_debug()
            ))
            .with_hint("name a folder or a postgres:// URL")),
        }
    }
}

pub(crate) fn open(
    location: &Location,
    wait_options: WaitOptions,
    cache_bytes: usize,
    create: bool,
) -> Result<Box<dyn Storage>> {
    Ok(match Backend::of(location)? {
        Backend::Redb(folder) => {
            Box::new(RedbStorage::open(folder, wait_options, cache_bytes, create)?)
        }
        #[cfg(feature = "postgres")]
        Backend::Postgres(url) => Box::new(PostgresStorage::open(&url, wait_options, create)?),
    })
}

/// Creates a store that holds a copy of `rows`, atomically.
pub(crate) fn create_from(
    location: &Location,
    wait_options: WaitOptions,
    rows: &dyn Reader,
) -> Result<()> {
    // The copy goes its own way, so it must not honour the original's cursors. Nor does it
    // take the tokens, since going back to it would bring back those that were revoked.
    let mut copied = Staged::new(rows);
    copied.delete_span(journal::start_span())?;
    Table::OF_ACCESS.iter().try_for_each(|table| copied.delete_span(table.access_span(&[])))?;
    let rows = if copied.has_changes() { copied.reader() } else { rows };
    let is_made = match Backend::of(location)? {
        Backend::Redb(folder) => RedbStorage::create_from(folder, wait_options, rows)?,
        #[cfg(feature = "postgres")]
        Backend::Postgres(url) => PostgresStorage::create_from(&url, wait_options, rows)?,
    };
    if is_made {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Exists, format!("there is already a store in {location:?}"))
        .with_hint("name a new location"))
}

//! The table that holds the format's version. It is separate from the rows, so that a later version
//! can change their layout and still leave the version readable.

use redb::{ReadableTable, TableDefinition, WriteTransaction};

use super::errors::translate;
use crate::model::Result;
use crate::storage::check_format;

pub(super) const TABLE: TableDefinition<&str, u64> = TableDefinition::new("memcore");
const KEY: &str = "format";

/// Returns the format, if this version reads it.
pub(super) fn read(about: &impl ReadableTable<&'static str, u64>) -> Result<u64> {
    check_format(about.get(KEY).map_err(translate)?.map_or(0, |format| format.value()))
}

pub(super) fn write(transaction: &WriteTransaction, format: u64) -> Result<()> {
    let mut about = transaction.open_table(TABLE).map_err(translate)?;
    about.insert(KEY, format).map(drop).map_err(translate)
}

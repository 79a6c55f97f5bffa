//! The calls on which durability rests. The crate's own tests put `faults/disk.rs` in its place.

use std::fs::File;
pub(super) use std::fs::rename;
use std::path::Path;

pub(super) use redb::backends::FileBackend as DataFile;

pub(super) use crate::storage::files::sync_folder;

pub(super) fn data_file(file: File, _path: &Path) -> DataFile {
    DataFile::new(file)
}

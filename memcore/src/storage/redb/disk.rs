//! The file system calls that durability depends on. Unit tests replace this module with
//! `faults/disk.rs`.

use std::fs::File;
pub(super) use std::fs::rename;
use std::path::Path;

pub(super) use redb::backends::FileBackend as DataFile;

pub(super) use crate::storage::files::sync_folder;

pub(super) fn data_file(file: File, _path: &Path) -> DataFile {
    DataFile::new(file)
}

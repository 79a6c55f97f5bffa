//! Files and folders that are private and durable.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;

/// Returns options that create a file readable only by its owner.
pub(crate) fn private_file() -> OpenOptions {
    #[allow(unused_mut)]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Creates the folder and its parents, accessible only to their owner. An existing folder is made
/// private if it is empty, and is left alone otherwise.
pub(crate) fn make_private_folder(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|level| !level.exists()).count();
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    #[cfg(unix)]
    if fs::read_dir(folder)?.next().is_none() {
        // This fails if another user owns the folder, as with a mounted volume. The failure is safe
        // to ignore, because the files themselves are private.
        let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    folder.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}

/// Makes a change to the folder's entries durable.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) && !folder.as_os_str().is_empty() {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

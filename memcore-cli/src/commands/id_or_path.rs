//! An argument that may be an id or a path.

use memcore::{Error, ErrorKind, Result};

/// Tries `name` as an id and then as a path, and fails as the one that it looks like.
pub fn by_id_or_path<T>(
    name: &str,
    by_id: impl FnOnce() -> Result<T>,
    by_path: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let is_miss =
        |error: &Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput);
    by_id().or_else(|as_id| match by_path() {
        _ if !is_miss(&as_id) => Err(as_id),
        Err(as_path) if is_miss(&as_path) && name.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            Err(as_id)
        }
        as_path => as_path,
    })
}

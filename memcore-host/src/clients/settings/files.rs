//! Reads and replaces the user's files.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use memcore::{Error, ErrorKind, Result};

use crate::client::FileChange;
use crate::failure::invalid;

const MAX_SYMLINKS: usize = 40;
/// A lock that has not been touched for this long was left by a process that died.
const STALE_LOCK_AGE: Duration = Duration::from_secs(10);

pub fn unusable_file(file: &Path, cause: &str) -> Error {
    invalid(format!("{file:?} cannot be used: {cause}")).with_hint("mend it and try again")
}

pub fn as_text(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| {
        invalid(format!("{path:?} is not Unicode, so settings cannot name it"))
            .with_hint("rename it")
    })
}

fn io_error(verb: &str, file: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot {verb} {file:?}: {cause}"))
        .with_hint("check it and its permissions")
}

/// Reads a UTF-8 file. Returns `None` if there is no such file.
pub fn read(file: &Path) -> Result<Option<String>> {
    match fs::read(file) {
        Ok(bytes) => String::from_utf8(bytes)
            .map(Some)
            .map_err(|_| unusable_file(file, "it is not saved as UTF-8")),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(io_error("read", file, &cause)),
    }
}

/// Replaces or removes a file atomically. A symbolic link to the file stays a link, and the file
/// keeps its permissions. A new file is accessible only to its owner.
fn replace(file: &Path, text: Option<&str>) -> io::Result<()> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let target = std::iter::successors(Some(file.to_owned()), follow)
        .take(MAX_SYMLINKS)
        .last()
        .unwrap_or_default();
    let Some(text) = text else { return fs::remove_file(target) };
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&target) {
        if old.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            // A failure is ignored: only root can change a file's owner, and only root needs to.
            let _ =
                std::os::unix::fs::fchown(temporary.as_file(), Some(old.uid()), Some(old.gid()));
        }
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().sync_all()?;
    temporary.persist(target).map(drop).map_err(|failure| failure.error)
}

/// A file's text before and after a change. `None` means that the file does not exist.
pub struct Rewrite {
    pub file: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Rewrite {
    pub fn describe(&self, purpose: &'static str) -> FileChange {
        let change = match (&self.before, &self.after) {
            (before, after) if before == after => "unchanged",
            (None, _) => "created",
            (_, None) => "removed",
            _ => "changed",
        };
        FileChange { file: self.file.clone(), change, purpose }
    }
}

/// Makes all the changes, or none.
pub fn apply(rewrites: &[Rewrite]) -> Result<()> {
    let changes: Vec<_> =
        rewrites.iter().filter(|rewrite| rewrite.before != rewrite.after).collect();
    for (done, Rewrite { file, before, after }) in changes.iter().enumerate() {
        let outcome = read(file).and_then(|now| {
            if now != *before {
                return Err(Error::new(ErrorKind::Conflict, format!("{file:?} changed just now"))
                    .with_hint("try again"));
            }
            replace(file, after.as_deref()).map_err(|cause| io_error("write", file, &cause))
        });
        if outcome.is_err() {
            for made in changes[..done].iter().rev() {
                replace(&made.file, made.before.as_deref())
                    .map_err(|cause| io_error("put back", &made.file, &cause))?;
            }
            return outcome;
        }
    }
    Ok(())
}

/// The lock that running clients take before they rewrite their state: a folder beside the file.
pub struct Lock(PathBuf);

impl Lock {
    /// Takes the lock for `file`. Returns `None` if the file's folder does not exist, because then
    /// no client is using the file.
    pub fn take(file: &Path) -> Result<Option<Self>> {
        let mut folder = file.as_os_str().to_owned();
        folder.push(".lock");
        let folder = PathBuf::from(folder);
        let started = Instant::now();
        loop {
            match fs::create_dir(&folder) {
                Ok(()) => return Ok(Some(Self(folder))),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(io_error("lock", file, &cause));
                }
                Err(_) if started.elapsed() > 2 * STALE_LOCK_AGE => {
                    return Err(Error::new(
                        ErrorKind::Busy,
                        format!("another program is holding {folder:?}"),
                    )
                    .with_hint("try again"));
                }
                Err(_) => {}
            }
            let age = fs::metadata(&folder)
                .and_then(|lock| lock.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.is_none_or(|age| age < STALE_LOCK_AGE) || fs::remove_dir(&folder).is_err() {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A failure is ignored: a lock that is left behind is soon treated as abandoned.
        let _ = fs::remove_dir(&self.0);
    }
}

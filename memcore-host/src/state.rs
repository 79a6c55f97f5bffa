//! The small private files that carry a context from one hook to the next. None holds a record's
//! content.
//!
//! A session outlives an upgrade, so two versions of memcore may share a file. Give a new field a
//! default, and never rename one.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use memcore::{Error, ErrorKind, Location, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const LOCK_TIMEOUT: Duration = Duration::from_millis(600);
const DAY: Duration = Duration::from_secs(86_400);
/// Longer than the client keeps a conversation to resume.
const KEPT: Duration = Duration::from_secs(90 * 86_400);
/// The kind of file that is of no use once its tool call is over.
pub const CALL: &str = "call";
/// The kind of file that tells the operator what a session was shown.
pub const SHOWN: &str = "shown";
/// Only so many of those are kept.
const MOST_SHOWN: usize = 1000;

/// The state that goes with one store.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

/// One file, which holds a `T` as JSON, and how long to wait for its lock.
pub struct Slot<T>(PathBuf, Duration, PhantomData<T>);

/// Names come from the client, so they are never used as paths.
fn digest(names: &[&str]) -> String {
    blake3::hash(serde_json::json!(names).to_string().as_bytes()).to_hex()[..32].to_owned()
}

impl Folder {
    /// Inside the store, unless that is a URL.
    pub fn of(store_location: &Location) -> Result<Self> {
        if let Some(folder) = store_location.folder() {
            // Sessions outlive an upgrade, so the folder keeps the name of the first client.
            return Ok(Self(folder.join("claude")));
        }
        Self::apart_from(store_location).ok_or_else(|| {
            Error::new(ErrorKind::Storage, "this user has no cache directory for the hooks' state")
                .with_hint("set HOME")
        })
    }

    /// In the user's cache, where it does not depend on the store's folder being usable.
    pub fn apart_from(store_location: &Location) -> Option<Self> {
        Some(Self(dirs::cache_dir()?.join("memcore").join(digest(&[&store_location.to_string()]))))
    }

    pub fn slot<T>(&self, kind: &str, names: &[&str]) -> Slot<T> {
        Slot(self.0.join(format!("{kind}-{}.json", digest(names))), LOCK_TIMEOUT, PhantomData)
    }

    /// Returns the files of one kind, with when each was last used, latest first.
    pub fn slots<T>(&self, kind: &str) -> Result<Vec<(Slot<T>, SystemTime)>> {
        let slot = |path| Slot(path, LOCK_TIMEOUT, PhantomData);
        let entries = match fs::read_dir(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| slot(self.0.clone()).failure(cause))?,
        };
        let prefix = format!("{kind}-");
        let mut slots: Vec<_> = entries
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
            .filter_map(|entry| Some((slot(entry.path()), entry.metadata().ok()?.modified().ok()?)))
            .collect();
        slots.sort_by_key(|(_, used)| std::cmp::Reverse(*used));
        Ok(slots)
    }

    /// Removes the files that have not been used for long, at most once a day.
    pub fn prune(&self) {
        let is_older = |file: &Path, age: Duration| {
            fs::metadata(file)
                .and_then(|about| about.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|is| is > age))
        };
        let last = self.slot::<()>("pruned", &[]);
        if last.exists() && !is_older(&last.0, DAY) {
            return;
        }
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let kept =
                if entry.file_name().to_string_lossy().starts_with(CALL) { DAY } else { KEPT };
            if is_older(&entry.path(), kept) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let accounts = self.slots::<()>(SHOWN).unwrap_or_default();
        accounts.iter().skip(MOST_SHOWN).for_each(|(slot, _)| slot.remove());
        let _ = last.put(&());
    }
}

impl<T> Slot<T> {
    /// Sets how long to wait for the file's lock.
    pub fn waiting(self, time: Duration) -> Self {
        Self(self.0, time, PhantomData)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Returns false only if the file is known not to exist.
    pub fn may_exist(&self) -> bool {
        self.0.try_exists().unwrap_or(true)
    }

    /// Makes the file exist. That takes no lock, and no room for content.
    pub fn mark(&self) -> Result<()> {
        self.create().map(drop).map_err(|cause| self.failure(cause))
    }

    /// Keeps the file, if there is one, from being pruned.
    pub fn touch(&self) {
        let _ = OpenOptions::new()
            .write(true)
            .open(&self.0)
            .and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// Removes the file, or says why it is still there.
    pub fn delete(&self) -> Result<()> {
        match fs::remove_file(&self.0) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(self.failure(cause)),
            _ => Ok(()),
        }
    }

    /// What cannot be removed now is pruned later.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.0);
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Storage, format!("cannot use {:?}: {cause}", self.0))
            .with_hint("check its folder's permissions")
    }

    fn create(&self) -> io::Result<File> {
        let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            folder.mode(0o700);
            file.mode(0o600);
        }
        self.0.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
        file.read(true).write(true).create(true).truncate(false).open(&self.0)
    }

    /// Takes the file's lock, which lasts until it is closed, and gives its bytes.
    fn lock(&self, file: &mut File) -> Result<Vec<u8>> {
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(self.failure(cause)),
                Err(TryLockError::WouldBlock) if start.elapsed() > self.1 => {
                    return Err(Error::new(
                        ErrorKind::Busy,
                        format!("another process holds {:?}", self.0),
                    )
                    .with_hint("retry"));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|cause| self.failure(cause))?;
        Ok(bytes)
    }
}

impl<T: Serialize + DeserializeOwned> Slot<T> {
    /// Only the first value counts, since a process may die between writing and truncating.
    fn parse(bytes: &[u8]) -> serde_json::Result<Option<T>> {
        serde_json::Deserializer::from_slice(bytes).into_iter().next().transpose()
    }

    fn write(&self, file: &mut File, value: &T) -> Result<()> {
        let mut write = || {
            let bytes = serde_json::to_vec(value)?;
            file.rewind()?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)
        };
        write().map_err(|cause| self.failure(cause))
    }

    pub fn get(&self) -> Result<Option<T>> {
        let mut file = match File::open(&self.0) {
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(None);
            }
            file => file.map_err(|cause| self.failure(cause))?,
        };
        Self::parse(&self.lock(&mut file)?).map_err(|_| {
            Error::new(ErrorKind::Corrupt, format!("{:?} is damaged", self.0))
                .with_hint("remove it")
        })
    }

    pub fn put(&self, value: &T) -> Result<()> {
        let mut file = self.create().map_err(|cause| self.failure(cause))?;
        self.lock(&mut file)?;
        self.write(&mut file, value)
    }

    /// Changes the value while no other process can. One that is missing or damaged starts afresh,
    /// and a change that fails is not kept.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> Result<R>) -> Result<R>
    where
        T: Default,
    {
        self.update_noting(|| (), change)
    }

    /// As [`update`](Self::update), first calling `on_damage` if the value is damaged.
    pub fn update_noting<R>(
        &self,
        on_damage: impl FnOnce(),
        change: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R>
    where
        T: Default,
    {
        let mut file = self.create().map_err(|cause| self.failure(cause))?;
        let mut value = Self::parse(&self.lock(&mut file)?)
            .inspect_err(|_| on_damage())
            .ok()
            .flatten()
            .unwrap_or_default();
        let result = change(&mut value)?;
        self.write(&mut file, &value)?;
        Ok(result)
    }
}

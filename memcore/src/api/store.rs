//! Opening a store.

use std::fmt;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Memory;
use crate::index::vectors::Embedder;
use crate::ledger::access::Request;
use crate::ledger::vectors::Touched;
use crate::ledger::{Actor, Clock, Commit, Seed, Work, admin, without_secrets};
use crate::model::{Caller, Error, Identity, Location, Result, Timestamp, limits};
use crate::storage::{self, MemoryStorage, Reader, Snapshot, Storage, WaitOptions};

/// A store: a folder or a PostgreSQL schema, which any number of threads and processes may have
/// open at once.
///
/// Clones share its connections. A forked child may go on using it, and reopens it by itself.
#[derive(Clone)]
pub struct Store(Arc<Shared>, Option<Embedder>, Option<Arc<Request>>);

struct Shared {
    storage: Box<dyn Storage>,
    location: Location,
    options: StoreOptions,
    /// Whether the store was seen to be past format 1, to which it never returns.
    is_upgraded: AtomicBool,
}

/// How to open a [`Store`].
#[derive(Clone)]
pub struct StoreOptions {
    wait_options: WaitOptions,
    cache_bytes: usize,
    max_text_bytes: usize,
    create: bool,
    clock: Clock,
    embedder: Option<Embedder>,
}

impl Default for StoreOptions {
    fn default() -> Self {
        Self {
            wait_options: WaitOptions::default(),
            cache_bytes: 64 << 20,
            max_text_bytes: limits::TEXT_BYTES,
            create: true,
            clock: Arc::new(Timestamp::now),
            embedder: None,
        }
    }
}

impl StoreOptions {
    /// Sets how long a call waits for other writers before it fails with `Busy`. The default is 30
    /// seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.wait_options.timeout = timeout;
        self
    }

    /// Sets a callback that a waiting thread calls periodically. If it returns true, the waiting
    /// call fails with `Busy`.
    pub fn interrupt(mut self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.wait_options.interrupted = Some(Arc::new(interrupted));
        self
    }

    /// Sets the most memory that the page cache takes. The default is 64 MiB.
    pub fn cache_bytes(mut self, bytes: usize) -> Self {
        self.cache_bytes = bytes;
        self
    }

    /// Sets the longest text that may be written. The default is [`limits::TEXT_BYTES`].
    pub fn max_text_bytes(mut self, bytes: usize) -> Self {
        self.max_text_bytes = bytes;
        self
    }

    /// Sets whether to create a store that does not exist, or fail with `NotFound`. The default is
    /// to create it.
    pub fn create(mut self, create: bool) -> Self {
        self.create = create;
        self
    }

    /// Sets the model by which records are also found by their meaning. A store may be opened with
    /// any embedder, or with none, whatever it was written with.
    pub fn embedder(mut self, embedder: Embedder) -> Self {
        self.embedder = Some(embedder);
        self
    }

    /// Sets the clock, for tests and simulations.
    pub fn clock(mut self, now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.clock = Arc::new(now);
        self
    }

    /// Opens the store at `location`: a folder, or with the `postgres` feature a `postgres://` URL.
    ///
    /// # Errors
    /// `Corrupt` if it is damaged, `UnsupportedFormat` if a newer memcore wrote it, `InvalidInput`
    /// for a malformed URL, and `Storage` if the folder or the server cannot be used.
    pub fn open(self, location: impl Into<Location>) -> Result<Store> {
        let location = location.into();
        self.check()?;
        let storage = catch_panic(|| {
            storage::open(&location, self.wait_options.clone(), self.cache_bytes, self.create)
        })?;
        let (location, is_upgraded) = (location.absolute(), AtomicBool::new(false));
        let embedder = self.embedder.clone();
        Ok(Store(
            Arc::new(Shared { storage, location, options: self, is_upgraded }),
            embedder,
            None,
        ))
    }

    /// Makes a store as [`Store::in_memory`] does, with these options.
    ///
    /// # Errors
    /// `InvalidInput` if [`max_text_bytes`](Self::max_text_bytes) is too large.
    pub fn in_memory(self) -> Result<Store> {
        self.check().map(|()| Store::in_memory_with(self))
    }

    fn check(&self) -> Result<()> {
        limits::check("max_text_bytes", self.max_text_bytes, limits::TEXT_BYTES_CEILING, "bytes")
    }
}

impl fmt::Debug for StoreOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreOptions")
            .field("timeout", &self.wait_options)
            .field("cache_bytes", &self.cache_bytes)
            .field("max_text_bytes", &self.max_text_bytes)
            .field("create", &self.create)
            .field("embedder", &self.embedder)
            .finish_non_exhaustive()
    }
}

impl Store {
    /// Opens the store at `location`, creating it if need be.
    ///
    /// # Errors
    /// As for [`StoreOptions::open`].
    pub fn open(location: impl Into<Location>) -> Result<Self> {
        Self::options().open(location)
    }

    /// Makes an empty store that lives in this process's memory, for tests. It follows the same
    /// rules as a folder, and is gone when its last clone and handle are dropped, unless
    /// [`Admin::backup`](crate::Admin::backup) has saved it. A forked child gets a copy of its own.
    ///
    /// ```
    /// let memory = memcore::Store::in_memory().memory(memcore::Identity::new().agent("a"))?;
    /// memory.remember("Brokers survive a restart.")?;
    /// assert_eq!(memory.recall("brokers")?.len(), 1);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn in_memory() -> Self {
        Self::in_memory_with(Self::options())
    }

    fn in_memory_with(options: StoreOptions) -> Self {
        let storage = Box::new(MemoryStorage::new(options.wait_options.clone()));
        let (location, is_upgraded) = (storage::IN_MEMORY.into(), AtomicBool::new(true));
        let embedder = options.embedder.clone();
        Self(Arc::new(Shared { storage, location, options, is_upgraded }), embedder, None)
    }

    /// Returns the default options, to change before opening.
    pub fn options() -> StoreOptions {
        StoreOptions::default()
    }

    /// Returns `$MEMCORE_STORE` if it is set, or else `memcore` in the user's data directory.
    ///
    /// # Errors
    /// `InvalidInput` if there is neither.
    pub fn default_location() -> Result<Location> {
        let named = std::env::var_os("MEMCORE_STORE")
            .filter(|location| !location.is_empty())
            .map(Location::from);
        named.or_else(|| Some(dirs::data_local_dir()?.join("memcore").into())).ok_or_else(|| {
            Error::invalid("this user has no data directory")
                .with_hint("name the store's location, or set MEMCORE_STORE")
        })
    }

    /// Returns the store's location. That of a store in memory is `memory:///`, which cannot be
    /// opened.
    pub fn location(&self) -> &Location {
        &self.0.location
    }

    /// Returns a handle that acts as `identity` and sees its scopes.
    ///
    /// # Errors
    /// `InvalidInput` if a name is malformed, or a branch or directory is given with no workspace,
    /// or no user is given on PostgreSQL, or [`sees`](Identity::sees) leaves out every scope, the
    /// home, or a kind that it writes.
    pub fn memory(&self, identity: Identity) -> Result<Memory> {
        // With a default user, all callers who named no user would share their private scopes.
        if identity.user.is_none() && self.is_on_server() {
            return Err(Error::invalid(
                "a PostgreSQL store serves many people, so it has no default user",
            )
            .with_hint("name one: for the command, with --user or MEMCORE_USER"));
        }
        Ok(Memory::new(self.clone(), self.actor(identity)?))
    }

    pub(crate) fn is_on_server(&self) -> bool {
        self.0.location.folder().is_none() && self.0.location.expose() != storage::IN_MEMORY
    }

    pub(super) fn actor(&self, identity: Identity) -> Result<Actor> {
        Ok(Actor::new(Caller::new(identity)?, self.0.options.max_text_bytes))
    }

    pub(crate) fn now(&self) -> Timestamp {
        (self.0.options.clock)()
    }

    /// Sleeps while waiting for `what`, unless the host interrupts the wait.
    pub(crate) fn pause(&self, span: Duration, what: &str) -> Result<()> {
        catch_panic(|| self.0.options.wait_options.pause(span, what))
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        catch_panic(|| self.0.storage.snapshot())
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&dyn Reader) -> Result<T>) -> Result<T> {
        catch_panic(|| read(&*self.snapshot()?))
    }

    pub(super) fn embedder(&self) -> Option<&Embedder> {
        self.1.as_ref()
    }

    pub(super) fn with_embedder(&self, embedder: Embedder) -> Self {
        Self(self.0.clone(), Some(embedder), self.2.clone())
    }

    /// Returns this store with every write tied to `request`.
    pub(crate) fn serving(&self, request: Request) -> Self {
        Self(self.0.clone(), self.1.clone(), Some(Arc::new(request)))
    }

    pub(crate) fn request(&self) -> Option<&Request> {
        self.2.as_deref()
    }

    pub(super) fn wait_options(&self) -> &WaitOptions {
        &self.0.options.wait_options
    }

    /// Evaluates `work` under the write lock, perhaps more than once, and commits it. Then, with
    /// the lock let go, it embeds what was written.
    pub(crate) fn write<T>(&self, mut work: impl FnMut(&mut Commit<'_>) -> Result<T>) -> Result<T> {
        let mut outcome = None;
        self.write_and_embed(&mut |commit| work(commit).map(|value| outcome = Some(value)))?;
        outcome.ok_or_else(not_evaluated)
    }

    fn write_and_embed(&self, work: &mut Work<'_>) -> Result<()> {
        let (mut touched, mut is_sealed) = (Touched::default(), false);
        self.commit(&mut |commit| {
            commit.operator = self.request().and_then(|request| request.operator.clone());
            work(commit)?;
            is_sealed = self.request().map_or(Ok(false), |request| request.seal(commit))?;
            touched = std::mem::take(&mut commit.touched);
            Ok(())
        })?;
        if let Some(request) = self.request().filter(|_| is_sealed) {
            request.committed();
        }
        self.embed_written(&touched);
        Ok(())
    }

    pub(super) fn write_unembedded<T>(
        &self,
        mut work: impl FnMut(&mut Commit<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut outcome = None;
        self.commit(&mut |commit| work(commit).map(|value| outcome = Some(value)))?;
        outcome.ok_or_else(not_evaluated)
    }

    fn commit(&self, work: &mut Work<'_>) -> Result<()> {
        catch_panic(|| {
            let upgrades = self.is_folder_of_first_format();
            Commit::run(&*self.0.storage, &self.0.options.clock, &mut |commit| {
                catch_panic(|| work(commit))?;
                if upgrades {
                    admin::upgrade_indexes(commit)?;
                }
                Ok(())
            })
        })
    }

    pub(super) fn is_folder_of_first_format(&self) -> bool {
        if self.0.location.folder().is_none() || self.0.is_upgraded.load(Relaxed) {
            return false;
        }
        // If the folder cannot be read, the write itself says why.
        let Ok(format) = self.read(|rows| rows.format()) else { return false };
        self.0.is_upgraded.store(format != storage::FIRST_FORMAT, Relaxed);
        format == storage::FIRST_FORMAT
    }

    /// Runs [`Self::write`]. For a dry run, evaluates `work` on a snapshot instead and stores
    /// nothing.
    pub(crate) fn write_or_dry_run<T>(
        &self,
        dry_run: bool,
        mut work: impl FnMut(&mut Commit<'_>) -> Result<T>,
    ) -> Result<T> {
        if dry_run {
            self.read(|rows| work(&mut Commit::new(rows, self.now(), Seed::new()?)))
        } else {
            self.write(work)
        }
    }

    /// Makes a store at `location` that holds a copy of `rows`.
    pub(crate) fn create_from(&self, location: &Location, rows: &dyn Reader) -> Result<()> {
        storage::create_from(location, self.0.options.wait_options.clone(), rows)
    }

    /// Opens another store with this one's options.
    pub(crate) fn open_with_same_options(&self, location: &Location) -> Result<Self> {
        self.0.options.clone().open(location)
    }

    pub(crate) fn storage(&self) -> &dyn Storage {
        &*self.0.storage
    }
}

fn not_evaluated() -> Error {
    Error::storage("the change was not evaluated").with_hint("retry")
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.0.location).finish()
    }
}

/// Runs `work`, turning a panic into an error and redacting secrets from any error, so that neither
/// reaches the caller.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    storage::catch_panic(work, &own_failure).map_err(without_secrets)
}

fn own_failure(panic: &str) -> Error {
    Error::storage(format!("memcore failed within itself ({panic})"))
        .with_hint("please report this as a bug")
}

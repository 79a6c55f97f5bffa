//! Reads rows in one transaction, with one round trip per call.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use tokio_postgres::types::Type;

use super::cache::{RowCache, Wanted};
use super::connection::Statement;
use super::fetch::fetch;
use super::schema::About;
use super::server::Server;
use crate::model::{Error, Partition, Result};
use crate::storage::format::features_key;
use crate::storage::journal::start_span;
use crate::storage::os::ProcessLocal;
use crate::storage::{
    Hint, Horizon, Key, Reader, Remote, Row, Span, begun_before_fork, check_format, lock,
};

/// The partitions that a read depends on, and that a write must therefore lock.
pub(super) enum ReadSet {
    Partitions(BTreeSet<Partition>),
    WholeStore,
}

impl ReadSet {
    pub(super) fn of<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Result<Self> {
        keys.into_iter().map(Key::lock).collect::<Result<_>>().map(Self::Partitions)
    }
}

pub(super) type ResultSets = Vec<Vec<tokio_postgres::Row>>;

/// A transaction in which nothing that was read can change.
pub(super) trait Session {
    /// Runs the statements that `make` returns. `make` is called again for a retry on another
    /// connection.
    fn run_reads<'a>(
        &mut self,
        server: &'a Server,
        read_set: ReadSet,
        make: &dyn Fn() -> Vec<Statement<'a>>,
    ) -> Result<ResultSets>;

    /// Returns the store's format and features, which the first read finds.
    fn about(&self) -> Option<&About>;

    /// Takes the exclusive locks of these scopes, which only a write can.
    fn lock_to_change(&mut self, _: &Server, _: &[Partition]) -> Result<()> {
        Err(Error::storage("a snapshot takes no lock"))
    }

    /// Says whether later reads lock what they read, if this is a write.
    fn set_locking(&mut self, _: bool) {}
}

pub(super) struct Rows<S> {
    pub(super) server: Arc<Server>,
    state: ProcessLocal<Mutex<(S, RowCache)>>,
}

impl<S: Session> Rows<S> {
    pub(super) fn new(server: Arc<Server>, session: S) -> Self {
        Self { server, state: ProcessLocal::new(Mutex::new((session, RowCache::default()))) }
    }

    pub(super) fn session<T>(&self, work: impl FnOnce(&mut S) -> T) -> Result<T> {
        self.with(|session, _| Ok(work(session)))
    }

    /// Has these rows come with the next round trip.
    pub(super) fn expecting(self, reads: Wanted) -> Self {
        self.cache(|cache| cache.noted = reads);
        self
    }

    /// Returns what would fetch again all that is cached.
    pub(super) fn contents(&self) -> Wanted {
        self.cache(|cache| cache.contents()).unwrap_or_default()
    }

    /// Does nothing in a forked child, where every read fails.
    fn cache<T>(&self, work: impl FnOnce(&mut RowCache) -> T) -> Option<T> {
        self.with(|_, cache| Ok(work(cache))).ok()
    }

    /// Makes a round trip of its own, even within a rehearsal.
    pub(super) fn run_uncached<'a>(
        &'a self,
        read_set: ReadSet,
        make: &dyn Fn() -> Vec<Statement<'a>>,
    ) -> Result<ResultSets> {
        self.with(|session, _| session.run_reads(&self.server, read_set, make))
    }

    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&mut S, &mut RowCache) -> Result<T>,
    ) -> Result<T> {
        let mut state = lock(self.state.get().ok_or_else(begun_before_fork)?);
        let (session, cache) = &mut *state;
        work(session, cache)
    }
}

pub(super) fn column<'a, T: tokio_postgres::types::FromSql<'a>>(
    row: &'a tokio_postgres::Row,
    index: usize,
) -> Result<T> {
    row.try_get(index)
        .map_err(|cause| Error::corrupt("its table has been altered").with_source(cause))
}

/// Undoes a change to the cache's state when it is dropped, even by a panic.
struct Undo<'a, S: Session>(&'a Rows<S>, fn(&mut RowCache));

impl<S: Session> Drop for Undo<'_, S> {
    fn drop(&mut self) {
        self.0.cache(self.1);
    }
}

impl<S: Session> Remote for Rows<S> {
    fn rehearse(&self, read: &mut dyn FnMut()) -> bool {
        self.cache(RowCache::begin_rehearsal);
        let _undo = Undo(self, RowCache::end_rehearsal);
        let before = self.misses();
        read();
        self.misses() == before
    }

    fn rehearse_aside(&self, read: &mut dyn FnMut()) {
        let before = self.misses();
        self.rehearse(read);
        self.cache(|cache| cache.own_rehearsal().map(|own| own.misses = before));
    }

    fn misses(&self) -> u64 {
        self.cache(|cache| cache.own_rehearsal().map_or(0, |own| own.misses)).unwrap_or(0)
    }

    fn note(&self, hint: Hint) {
        self.cache(|cache| cache.note_hint(hint));
    }

    fn fetch_noted(&self) -> Result<()> {
        self.with(|session, cache| fetch(&self.server, session, cache))
    }

    fn keeping_rows(&self, work: &mut dyn FnMut()) {
        self.cache(|cache| {
            cache.trim();
            cache.keepers += 1;
        });
        let _undo = Undo(self, |cache| cache.keepers -= 1);
        work();
    }
}

impl<S: Session> Reader for Rows<S> {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        self.with(|session, cache| {
            // Every commit asks for the features, and that must cost no round trip.
            if let (Some(about), [key]) = (session.about(), keys)
                && *key == features_key()
            {
                return Ok(vec![about.features.clone()]);
            }
            cache.trim();
            if cache.note(keys, &[]) {
                fetch(&self.server, session, cache)?;
            }
            Ok(keys.iter().map(|key| cache.row(key).map(<[u8]>::to_vec)).collect())
        })
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        self.with(|session, cache| {
            cache.trim();
            if cache.note(&[], spans) {
                fetch(&self.server, session, cache)?;
            }
            Ok(spans.iter().map(|span| cache.scan(span)).collect())
        })
    }

    fn format(&self) -> Result<u64> {
        self.with(|session, cache| {
            // It comes with the first read, whichever that is.
            if session.about().is_none() && cache.note(&[features_key()], &[]) {
                fetch(&self.server, session, cache)?;
            }
            check_format(session.about().map_or(0, |about| about.format))
        })
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        let make = || vec![Statement::query(&self.server.sql.partitions)];
        let answers = self.run_uncached(ReadSet::WholeStore, &make)?;
        let all = answers.iter().flatten().map(|row| Key(column(row, 0)?).partition());
        all.filter(|partition| partition.as_ref().ok() != Some(&Partition::STORE)).collect()
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }

    fn horizon(&self) -> Result<Option<Horizon>> {
        let Span { start, end, .. } = start_span();
        let make = || {
            let query = Statement::query(&self.server.sql.horizon);
            vec![query.with(&start.0, Type::BYTEA).with(&end.0, Type::BYTEA)]
        };
        let read_set = ReadSet::of([&start])?;
        let answers = self.run_uncached(read_set, &make)?;
        let horizon = |row| {
            let (end, open): (i64, Vec<i64>) = (column(row, 0)?, column(row, 1)?);
            let open = open.into_iter().map(i64::cast_unsigned).collect();
            Ok(Horizon { end: end.cast_unsigned(), open, is_native: column(row, 2)? })
        };
        answers.iter().flatten().next().map(horizon).transpose()
    }
}

//! Reads rows in one transaction, with one round trip per call.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use tokio_postgres::types::Type;

use super::cache::{RowCache, Wanted};
use super::connection::Statement;
use super::schema::About;
use super::server::Server;
use crate::model::{Error, Partition, Result};
use crate::storage::format::features_key;
use crate::storage::journal::start_span;
use crate::storage::os::ProcessLocal;
use crate::storage::{
    Horizon, Key, Reader, Remote, Row, Span, begun_before_fork, check_format, lock,
};

/// The partitions that a read depends on, and that a write must therefore lock.
pub(super) enum ReadSet {
    Partitions(BTreeSet<Partition>),
    WholeStore,
}

impl ReadSet {
    fn of<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Result<Self> {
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
}

pub(super) struct Rows<S> {
    server: Arc<Server>,
    state: ProcessLocal<Mutex<(S, RowCache)>>,
}

impl<S: Session> Rows<S> {
    pub(super) fn new(server: Arc<Server>, session: S) -> Self {
        Self { server, state: ProcessLocal::new(Mutex::new((session, RowCache::default()))) }
    }

    pub(super) fn session<T>(&self, work: impl FnOnce(&mut S) -> T) -> Result<T> {
        self.with(|session, _| Ok(work(session)))
    }

    /// Does nothing in a forked child, where every read fails.
    fn cache<T>(&self, work: impl FnOnce(&mut RowCache) -> T) -> Option<T> {
        self.with(|_, cache| Ok(work(cache))).ok()
    }

    /// Makes a round trip of its own, even within a rehearsal.
    fn run_uncached<'a>(
        &'a self,
        read_set: ReadSet,
        make: &dyn Fn() -> Vec<Statement<'a>>,
    ) -> Result<ResultSets> {
        self.with(|session, _| session.run_reads(&self.server, read_set, make))
    }

    fn with<T>(&self, work: impl FnOnce(&mut S, &mut RowCache) -> Result<T>) -> Result<T> {
        let mut state = lock(self.state.get().ok_or_else(begun_before_fork)?);
        let (session, cache) = &mut *state;
        work(session, cache)
    }
}

fn column<'a, T: tokio_postgres::types::FromSql<'a>>(
    row: &'a tokio_postgres::Row,
    index: usize,
) -> Result<T> {
    row.try_get(index)
        .map_err(|cause| Error::corrupt("its table has been altered").with_source(cause))
}

/// Returns the statement that scans those of `spans` that run in one direction, if there are any.
fn scanning<'a>(server: &'a Server, spans: &'a [Span], descending: bool) -> Option<Statement<'a>> {
    let (places, spans): (Vec<i32>, Vec<_>) =
        (0..).zip(spans).filter(|(_, span)| span.descending == descending).unzip();
    let starts: Vec<_> = spans.iter().map(|span| span.start.0.as_slice()).collect();
    let ends: Vec<_> = spans.iter().map(|span| span.end.0.as_slice()).collect();
    let limits: Vec<_> = spans.iter().map(|span| i64::try_from(span.limit).ok()).collect();
    let keys_only: Vec<_> = spans.iter().map(|span| span.keys_only).collect();
    (!spans.is_empty()).then(|| {
        Statement::query(&server.sql.scan[usize::from(descending)])
            .with(places, Type::INT4_ARRAY)
            .with(starts, Type::BYTEA_ARRAY)
            .with(ends, Type::BYTEA_ARRAY)
            .with(limits, Type::INT8_ARRAY)
            .with(keys_only, Type::BOOL_ARRAY)
    })
}

/// Fetches every row that has been noted, in one round trip.
fn fetch(server: &Server, session: &mut impl Session, cache: &mut RowCache) -> Result<()> {
    cache.check_may_fetch()?;
    if cache.noted.is_empty() {
        return Ok(());
    }
    let Wanted { keys, spans } = std::mem::take(&mut cache.noted);
    let spans = Vec::from_iter(spans);
    let read_set = ReadSet::of(keys.iter().chain(spans.iter().map(|span| &span.start)))?;
    let make = || {
        let wanted: Vec<_> = keys.iter().map(|key| key.0.as_slice()).collect();
        let get = Statement::query(&server.sql.get).with(wanted, Type::BYTEA_ARRAY);
        let scans = [false, true].map(|descending| scanning(server, &spans, descending));
        (!keys.is_empty()).then_some(get).into_iter().chain(scans.into_iter().flatten()).collect()
    };
    let mut answers = session.run_reads(server, read_set, &make)?.into_iter();

    let mut found = HashMap::new();
    for row in answers.by_ref().take(usize::from(!keys.is_empty())).flatten() {
        found.insert(Key(column(&row, 0)?), column(&row, 1)?);
    }
    let mut scans: Vec<Vec<Row>> = vec![Vec::new(); spans.len()];
    for row in answers.flatten() {
        scans[column::<i32>(&row, 0)? as usize].push((Key(column(&row, 1)?), column(&row, 2)?));
    }
    for key in keys {
        let value = found.remove(&key);
        cache.add_row(key, value);
    }
    for (span, mut rows) in spans.into_iter().zip(scans) {
        // SQL does not guarantee order through a join. In practice the rows arrive sorted, so this
        // sort takes one pass.
        rows.sort_by(|(one, _), (other, _)| one.cmp(other));
        if span.descending {
            rows.reverse();
        }
        cache.add_scan(span, rows);
    }
    Ok(())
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
        let misses = || self.cache(|cache| cache.misses);
        let before = misses();
        self.cache(RowCache::begin_rehearsal);
        let _undo = Undo(self, RowCache::end_rehearsal);
        read();
        misses() == before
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
            Ok(spans.iter().map(|span| cache.scan(span).to_vec()).collect())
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

//! Reads rows in one transaction, with one round trip per call.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use tokio_postgres::types::Type;

use super::connection::Statement;
use super::schema::About;
use super::server::Server;
use crate::model::{Error, Partition, Result};
use crate::storage::format::features_key;
use crate::storage::journal::start_span;
use crate::storage::os::ProcessLocal;
use crate::storage::{Horizon, Key, Reader, Row, Span, begun_before_fork, check_format, lock};

/// Rows read by key are cached up to this size, because the layers above read some of them many
/// times.
const CACHE_BYTES: usize = 16 << 20;
const CACHE_ROW_OVERHEAD: usize = 100;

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

#[derive(Default)]
struct RowCache {
    rows: HashMap<Key, Option<Vec<u8>>>,
    bytes: usize,
}

impl<S: Session> Rows<S> {
    pub(super) fn new(server: Arc<Server>, session: S) -> Self {
        Self { server, state: ProcessLocal::new(Mutex::new((session, RowCache::default()))) }
    }

    pub(super) fn session<T>(&self, work: impl FnOnce(&mut S) -> T) -> Result<T> {
        self.with(|session, _| Ok(work(session)))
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

impl<S: Session> Reader for Rows<S> {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        self.with(|session, cache| {
            // Every commit asks for the features, and that must cost no round trip.
            if let (Some(about), [key]) = (session.about(), keys)
                && *key == features_key()
            {
                return Ok(vec![about.features.clone()]);
            }
            if cache.bytes > CACHE_BYTES {
                *cache = RowCache::default();
            }
            let unknown: Vec<_> = keys.iter().filter(|key| !cache.rows.contains_key(key)).collect();
            if !unknown.is_empty() {
                let wanted = || unknown.iter().map(|key| key.0.as_slice()).collect::<Vec<_>>();
                let make = || {
                    vec![Statement::query(&self.server.sql.get).with(wanted(), Type::BYTEA_ARRAY)]
                };
                let answers = session.run_reads(
                    &self.server,
                    ReadSet::of(unknown.iter().copied())?,
                    &make,
                )?;
                let found = answers
                    .iter()
                    .flatten()
                    .map(|row| Ok((Key(column(row, 0)?), Some(column(row, 1)?))));
                let found: Vec<(Key, Option<Vec<u8>>)> = found.collect::<Result<_>>()?;
                cache.bytes += unknown.len() * CACHE_ROW_OVERHEAD;
                cache.bytes +=
                    found.iter().flat_map(|(_, value)| value).map(Vec::len).sum::<usize>();
                cache.rows.extend(unknown.into_iter().map(|key| (key.clone(), None)).chain(found));
            }
            Ok(keys.iter().map(|key| cache.rows.get(key).cloned().flatten()).collect())
        })
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        let mut found = vec![Vec::new(); spans.len()];
        if spans.iter().all(Span::is_empty) {
            return Ok(found);
        }
        let statement = |descending: bool| {
            let (places, spans): (Vec<i32>, Vec<_>) =
                (0..).zip(spans).filter(|(_, span)| span.descending == descending).unzip();
            let limits = spans.iter().map(|span| i64::try_from(span.limit).ok());
            (!spans.is_empty()).then(|| {
                Statement::query(&self.server.sql.scan[usize::from(descending)])
                    .with(places, Type::INT4_ARRAY)
                    .with(
                        spans.iter().map(|span| span.start.0.as_slice()).collect::<Vec<_>>(),
                        Type::BYTEA_ARRAY,
                    )
                    .with(
                        spans.iter().map(|span| span.end.0.as_slice()).collect::<Vec<_>>(),
                        Type::BYTEA_ARRAY,
                    )
                    .with(limits.collect::<Vec<_>>(), Type::INT8_ARRAY)
                    .with(
                        spans.iter().map(|span| span.keys_only).collect::<Vec<_>>(),
                        Type::BOOL_ARRAY,
                    )
            })
        };
        let read_set = ReadSet::of(spans.iter().map(|span| &span.start))?;
        let make = || [false, true].into_iter().filter_map(statement).collect();
        for row in self
            .with(|session, _| session.run_reads(&self.server, read_set, &make))?
            .into_iter()
            .flatten()
        {
            found[column::<i32>(&row, 0)? as usize].push((Key(column(&row, 1)?), column(&row, 2)?));
        }
        // SQL does not guarantee order through a join. In practice the rows arrive sorted, so this
        // sort takes one pass.
        for (rows, span) in found.iter_mut().zip(spans) {
            rows.sort_by(
                |one: &Row, other: &Row| {
                    if span.descending { other.0.cmp(&one.0) } else { one.0.cmp(&other.0) }
                },
            );
        }
        Ok(found)
    }

    fn format(&self) -> Result<u64> {
        self.with(|session, _| {
            if session.about().is_none() {
                session.run_reads(&self.server, ReadSet::Partitions(BTreeSet::new()), &Vec::new)?;
            }
            check_format(session.about().map_or(0, |about| about.format))
        })
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        let make = || vec![Statement::query(&self.server.sql.partitions)];
        let answers =
            self.with(|session, _| session.run_reads(&self.server, ReadSet::WholeStore, &make))?;
        let all = answers.iter().flatten().map(|row| Key(column(row, 0)?).partition());
        all.filter(|partition| partition.as_ref().ok() != Some(&Partition::STORE)).collect()
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn horizon(&self) -> Result<Option<Horizon>> {
        let Span { start, end, .. } = start_span();
        let make = || {
            let query = Statement::query(&self.server.sql.horizon);
            vec![query.with(&start.0, Type::BYTEA).with(&end.0, Type::BYTEA)]
        };
        let read_set = ReadSet::of([&start])?;
        let answers = self.with(|session, _| session.run_reads(&self.server, read_set, &make))?;
        let horizon = |row| {
            let (end, open): (i64, Vec<i64>) = (column(row, 0)?, column(row, 1)?);
            let open = open.into_iter().map(i64::cast_unsigned).collect();
            Ok(Horizon { end: end.cast_unsigned(), open, is_native: column(row, 2)? })
        };
        answers.iter().flatten().next().map(horizon).transpose()
    }
}

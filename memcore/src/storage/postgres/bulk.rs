//! Measures spans and preloads them, in pages of about the same number of bytes.

use std::collections::VecDeque;

use tokio_postgres::types::Type;

use super::cache::RowCache;
use super::connection::Statement;
use super::preloaded::{Block, Preloaded};
use super::rows::{ReadSet, Rows, Session, column};
use crate::model::{Arrange, Partition, Result};
use crate::storage::{Bulk, Size, Span};

/// A page must cross a slow line within the timeout.
const PAGE_BYTES: usize = 16 << 20;

/// Binds each span's position, start and end.
fn over<'a>(sql: &'a str, spans: &[&'a Span]) -> Statement<'a> {
    let places: Vec<i32> = (0..).take(spans.len()).collect();
    let starts: Vec<_> = spans.iter().map(|span| span.start.0.as_slice()).collect();
    let ends: Vec<_> = spans.iter().map(|span| span.end.0.as_slice()).collect();
    Statement::query(sql)
        .with(places, Type::INT4_ARRAY)
        .with(starts, Type::BYTEA_ARRAY)
        .with(ends, Type::BYTEA_ARRAY)
}

impl<S: Session> Rows<S> {
    /// Adds a page of rows to the first blocks. Returns how many of those are then complete.
    fn load_page(&self, blocks: &mut [(Block, Size)]) -> Result<usize> {
        let (mut spans, mut room) = (Vec::new(), PAGE_BYTES);
        for (block, size) in blocks.iter() {
            let each = size.bytes.div_ceil(size.rows);
            let (left, fitting) = (size.rows.saturating_sub(block.count()), (room / each).max(1));
            spans.push(if left <= fitting { block.rest() } else { block.rest().limit(fitting) });
            room = room.saturating_sub(left * each);
            if room == 0 {
                break;
            }
        }
        let make = || {
            let limits: Vec<_> = spans.iter().map(|span| i64::try_from(span.limit).ok()).collect();
            let scan = over(&self.server.sql.scan[0], &Vec::from_iter(&spans));
            let keys_only = vec![false; spans.len()];
            vec![scan.with(limits, Type::INT8_ARRAY).with(keys_only, Type::BOOL_ARRAY)]
        };
        let answers = self.run_uncached(ReadSet::of(spans.iter().map(|it| &it.start))?, &make)?;
        let mut rows: Vec<(i32, &[u8], &[u8])> = Vec::new();
        for row in answers.iter().flatten() {
            rows.push((column(row, 0)?, column(row, 1)?, column(row, 2)?));
        }
        // SQL does not guarantee order through a join. In practice this sort takes one pass.
        rows.sort_unstable();
        let last = spans.len() - 1;
        let before = blocks[last].0.count();
        rows.into_iter().for_each(|(at, key, value)| blocks[at as usize].0.push(key, value));
        Ok(last + usize::from(blocks[last].0.count() - before < spans[last].limit))
    }
}

/// Gives a transaction its locks and its cache back when it is dropped, even by a panic.
struct Unlocked<'a, S: Session>(&'a Rows<S>, RowCache);

impl<S: Session> Unlocked<'_, S> {
    fn swap(&mut self, is_locking: bool) -> Result<()> {
        let Self(rows, aside) = self;
        rows.with(|session, cache| {
            session.set_locking(is_locking);
            std::mem::swap(cache, aside);
            Ok(())
        })
    }
}

impl<S: Session> Drop for Unlocked<'_, S> {
    fn drop(&mut self) {
        // It fails only in a forked child, where every read does.
        let _ = self.swap(true);
    }
}

impl<S: Session> Bulk for Rows<S> {
    fn sizes(&self, spans: &[&Span]) -> Result<Vec<Size>> {
        let mut sizes = vec![Size { rows: 0, bytes: 0 }; spans.len()];
        let make = || vec![over(&self.server.sql.sizes, spans)];
        let answers = self.run_uncached(ReadSet::of(spans.iter().map(|it| &it.start))?, &make)?;
        for row in answers.iter().flatten() {
            let (rows, bytes) = (column::<i64>(row, 1)? as usize, column::<i64>(row, 2)? as usize);
            let bytes = bytes + rows * Block::ROW_OVERHEAD;
            sizes[column::<i32>(row, 0)? as usize] = Size { rows, bytes };
        }
        Ok(sizes)
    }

    fn preload(&self, spans: &[(&Span, Size)]) -> Result<()> {
        // The other rows go too, so that the cache has room for what the caller reads ahead next.
        let mut before = self.with(|_, cache| Ok(cache.clear()))?;
        let (mut loaded, mut unread) = (Preloaded::default(), Vec::new());
        for &(span, size) in spans {
            match before.take(span) {
                Some(block) => loaded.insert(block),
                None if size.rows == 0 => loaded.insert(Block::new(span, size)),
                None => unread.push((span, size)),
            }
        }
        drop(before);
        unread.arrange_by_key(|(span, _)| &span.start);
        let mut unread: VecDeque<_> =
            unread.into_iter().map(|(span, size)| (Block::new(span, size), size)).collect();
        while !unread.is_empty() {
            let complete = self.load_page(unread.make_contiguous())?;
            unread.drain(..complete).for_each(|(block, _)| loaded.insert(block));
        }
        self.with(|_, cache| {
            cache.preloaded = loaded;
            Ok(())
        })
    }

    fn lock_to_change(&self, partitions: &[Partition]) -> Result<()> {
        self.with(|session, _| session.lock_to_change(&self.server, partitions))
    }

    fn without_locks(&self, work: &mut dyn FnMut()) -> Result<()> {
        // What is read meanwhile may change, so it is cached apart.
        let mut unlocked = Unlocked(self, RowCache::default());
        unlocked.swap(false)?;
        work();
        Ok(())
    }
}

//! Work on many scopes, in few round trips and bounded memory.
//!
//! A remote reader can preload whole spans in large pages. Ordinary code then reads any row or
//! part of them without a round trip.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Partition, Reader, Span};
use crate::model::Result;

/// A group takes no more items once it has this much to load.
const GROUP_BYTES: usize = 32 << 20;
/// A larger span is never preloaded, so whoever reads it must do so a page at a time.
const LARGEST_SPAN: usize = 256 << 20;
/// The most that is preloaded at once.
const MOST_BYTES: usize = 2 * LARGEST_SPAN;

/// What a span holds.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "a folder preloads nothing"))]
pub(crate) struct Size {
    pub(crate) rows: usize,
    /// About the memory that they take.
    pub(crate) bytes: usize,
}

/// What the operator's work asks of a remote reader.
pub(crate) trait Bulk {
    /// Measures the spans in one round trip, which carries none of their rows.
    fn sizes(&self, spans: &[&Span]) -> Result<Vec<Size>>;

    /// Keeps these spans in memory, in place of those that it had. They must not overlap.
    fn preload(&self, spans: &[(&Span, Size)]) -> Result<()>;

    /// Takes a write's exclusive locks on these scopes now, and not only when it changes them.
    fn lock_to_change(&self, partitions: &[Partition]) -> Result<()>;

    /// Runs `work`, whose reads take no lock and give the latest that has been committed.
    fn without_locks(&self, work: &mut dyn FnMut()) -> Result<()>;
}

/// Spans that are preloaded together.
#[derive(Default)]
struct Group<'a> {
    spans: HashMap<&'a Span, Size>,
    bytes: usize,
    /// Of those, the bytes that the group before did not have.
    new_bytes: usize,
}

impl<'a> Group<'a> {
    /// Adds as many of an item's spans as there is room for. Returns false, and adds none, if the
    /// item `may_wait` and is better off in the next group.
    fn add(&mut self, spans: &[(&'a Span, Size)], before: &Self, may_wait: bool) -> bool {
        let lacked = || spans.iter().filter(|(span, _)| !self.spans.contains_key(span));
        let bytes: usize = lacked().map(|(_, size)| size.bytes).sum();
        let new = lacked().filter(|(span, _)| !before.spans.contains_key(span));
        let new_bytes = self.new_bytes + new.map(|(_, size)| size.bytes).sum::<usize>();
        if may_wait && bytes > 0 && (new_bytes > GROUP_BYTES || self.bytes + bytes > MOST_BYTES) {
            return false;
        }
        self.new_bytes = new_bytes;
        for &(span, size) in spans {
            if self.bytes + size.bytes <= MOST_BYTES && self.spans.insert(span, size).is_none() {
                self.bytes += size.bytes;
            }
        }
        true
    }
}

/// Preloads what each run of items needs, and then visits their positions.
fn in_groups(
    remote: &dyn Bulk,
    needs: &[Vec<Span>],
    visit: &mut dyn FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    let distinct = Vec::from_iter(needs.iter().flatten().collect::<HashSet<_>>());
    let sizes: HashMap<_, _> = distinct.iter().copied().zip(remote.sizes(&distinct)?).collect();
    let sized = |at: usize| -> Vec<(&Span, Size)> {
        let all = needs[at].iter().map(|span| (span, sizes[span]));
        all.filter(|(_, size)| size.bytes <= LARGEST_SPAN).collect()
    };
    let (mut before, mut start) = (Group::default(), 0);
    while start < needs.len() {
        let (mut group, mut end) = (Group::default(), start);
        while end < needs.len() && group.add(&sized(end), &before, end > start) {
            end += 1;
        }
        remote.preload(&Vec::from_iter(group.spans.iter().map(|(it, size)| (*it, *size))))?;
        visit(start..end)?;
        (before, start) = (group, end);
    }
    Ok(())
}

impl dyn Reader + '_ {
    /// Visits `items` in order and in groups, with the spans that each `needs` preloaded. Any two
    /// spans are the same or do not overlap. What neighbouring groups both need is loaded once.
    ///
    /// A local reader preloads nothing, and visits all the items as one group.
    pub(crate) fn for_each_group<I, S: IntoIterator<Item = Span>>(
        &self,
        items: &[I],
        needs: impl Fn(&I) -> S,
        mut visit: impl FnMut(&[I]) -> Result<()>,
    ) -> Result<()> {
        let Some(remote) = self.remote().filter(|_| !items.is_empty()) else { return visit(items) };
        let needs: Vec<Vec<_>> = items.iter().map(|it| Vec::from_iter(needs(it))).collect();
        in_groups(remote, &needs, &mut |group| visit(&items[group]))
    }

    /// Does what [`Self::for_each_group`] does, and visits the items one by one.
    pub(crate) fn for_each_preloaded<I, S: IntoIterator<Item = Span>>(
        &self,
        items: &[I],
        needs: impl Fn(&I) -> S,
        mut visit: impl FnMut(&I) -> Result<()>,
    ) -> Result<()> {
        self.for_each_group(items, needs, |group| group.iter().try_for_each(&mut visit))
    }

    /// Preloads as many of these scopes as there is room for, until something else is preloaded.
    pub(crate) fn preload(&self, partitions: &[Partition]) -> Result<()> {
        self.for_each_group(&[()], |()| partitions.iter().map(|it| it.all()), |_| Ok(()))
    }

    /// Within a write, waits until no other write that has read these scopes is open, and keeps
    /// any from reading them. A local write has the store to itself anyway.
    pub(crate) fn lock_to_change(&self, partitions: &[Partition]) -> Result<()> {
        self.remote().map_or(Ok(()), |remote| remote.lock_to_change(partitions))
    }

    /// Within a write, runs `read` without locking what it reads. Others may commit between two of
    /// its round trips, and may change those rows before this write commits.
    pub(crate) fn without_locks<T: Default>(
        &self,
        mut read: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let Some(remote) = self.remote() else { return read() };
        let mut outcome = Ok(T::default());
        remote.without_locks(&mut || outcome = read())?;
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_counts_a_shared_span_once_and_never_exceeds_its_room() {
        let spans = [1, 2, 3, 4].map(|byte| Partition([byte; 16]).all());
        let sized = |at: usize, bytes| (&spans[at], Size { rows: 1, bytes });
        let (wide, half) = (sized(0, LARGEST_SPAN), GROUP_BYTES / 2);
        let (none, mut first, mut second) = (Group::default(), Group::default(), Group::default());
        assert!(first.add(&[wide, sized(1, half)], &none, false));
        assert!(!first.add(&[wide, sized(2, half)], &none, true));

        assert!(second.add(&[wide, sized(2, half)], &first, false));
        assert!(second.add(&[wide, sized(3, half)], &first, true));
        assert_eq!((second.spans.len(), second.new_bytes), (3, GROUP_BYTES));

        let mut crowded = Group::default();
        assert!(crowded.add(&[0, 1, 2].map(|at| sized(at, LARGEST_SPAN)), &none, false));
        assert_eq!((crowded.spans.len(), crowded.bytes), (2, MOST_BYTES));
    }
}

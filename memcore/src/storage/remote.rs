//! Shares round trips among reads that do not know of each other.
//!
//! A rehearsal runs ordinary reading code against the rows that a remote reader has cached. The
//! first row that is missing ends it, and is noted. Whatever has been noted comes with the next
//! round trip. So code that runs first as a rehearsal, and then for real, finds its rows waiting.

use std::ops::Range;

use super::{Bulk, Key, Reader, Span};
use crate::model::Result;

/// Rows that will probably be read, and that no key names yet.
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "only a server takes hints"))]
pub(crate) enum Hint {
    /// Every row of a span, to be read by key.
    Within(Span),
    /// The rows whose keys are one of `prefixes` and then some `bytes` of the value at `source`.
    Following { source: Key, bytes: Range<usize>, prefixes: Vec<Key> },
}

/// A reader whose calls cross a network. It gives out no rows of its own.
pub(crate) trait Remote: Bulk {
    /// Runs `read` without a round trip. Returns false if it asked for a row that is not cached.
    fn rehearse(&self, read: &mut dyn FnMut()) -> bool;

    /// Does the same, but an enclosing rehearsal does not learn of what was missing.
    fn rehearse_aside(&self, read: &mut dyn FnMut());

    /// Returns how many reads have lacked a row in this thread's present rehearsal.
    fn misses(&self) -> u64;

    fn note(&self, hint: Hint);

    /// Fetches what has been noted. Within a rehearsal it fails, as any other missing row does.
    fn fetch_noted(&self) -> Result<()>;

    /// Runs `work`, during which nothing leaves the cache.
    fn keeping_rows(&self, work: &mut dyn FnMut());
}

impl dyn Reader + '_ {
    /// Returns true if each call crosses a network.
    pub(crate) fn is_remote(&self) -> bool {
        self.remote().is_some()
    }

    /// Has the first rows that `read` lacks come with the next round trip, if there is one. It must
    /// have no side effects. A local reader does not call it.
    pub(crate) fn anticipate<T>(&self, mut read: impl FnMut() -> Result<T>) {
        if let Some(remote) = self.remote() {
            remote.rehearse_aside(&mut || drop(read()));
        }
    }

    /// Has these rows come with the next round trip.
    pub(crate) fn anticipate_keys(&self, keys: impl IntoIterator<Item = Key>) {
        if self.is_remote() {
            let keys: Vec<_> = keys.into_iter().collect();
            self.anticipate(|| self.get_many(&keys));
        }
    }

    /// Runs `read`. If a rehearsal lacks one of its rows, goes on with the default value, so that
    /// later reads can share that round trip. Such a rehearsal is always run again.
    ///
    /// The guess must not be kept in anything that outlasts the rehearsal.
    pub(crate) fn or_guess<T: Default>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let misses = || self.remote().map(Remote::misses);
        let before = misses();
        read().or_else(|error| if misses() == before { Err(error) } else { Ok(T::default()) })
    }

    /// Rehearses `read` until it lacks nothing, which pays if it [guesses](Self::or_guess).
    pub(crate) fn rehearsed<T>(&self, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        Ok(self.side_by_side(&[()], |()| read())?.swap_remove(0))
    }

    /// Maps `items` through `read`, in as many round trips as the longest one takes alone.
    ///
    /// A remote reader calls `read` again after each round trip, so it must have no side effects.
    /// All that the items read is in memory at once.
    pub(crate) fn side_by_side<I, T>(
        &self,
        items: &[I],
        mut read: impl FnMut(&I) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(remote) = self.remote() else { return items.iter().map(read).collect() };
        let mut answers: Vec<Option<Result<T>>> = items.iter().map(|_| None).collect();
        let mut fetched = Ok(());
        remote.keeping_rows(&mut || {
            while fetched.is_ok() {
                for (item, answer) in items.iter().zip(&mut answers).filter(|(_, it)| it.is_none())
                {
                    if !remote.rehearse(&mut || *answer = Some(read(item))) {
                        *answer = None;
                    }
                }
                if answers.iter().all(Option::is_some) {
                    break;
                }
                fetched = remote.fetch_noted();
            }
        });
        fetched?;
        answers.into_iter().flatten().collect()
    }
}

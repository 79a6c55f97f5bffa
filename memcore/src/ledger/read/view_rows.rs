//! The rows of one view. Non-interference rests on this type, which refuses every other row.

use std::collections::BTreeSet;

use crate::ledger::Place;
use crate::ledger::write::rules;
use crate::model::{Error, Result};
use crate::policy::rules::Policy;
use crate::storage::{Key, Partition, Reader, Remote, Row, Span, Visit};

/// A reader that is confined to some scopes. It never gives out the store's own reader.
pub(super) struct ViewRows<'a> {
    store: &'a dyn Reader,
    partitions: BTreeSet<Partition>,
}

impl<'a> ViewRows<'a> {
    pub(super) fn new(store: &'a dyn Reader, places: &[Place]) -> Self {
        Self { store, partitions: places.iter().map(|place| place.partition).collect() }
    }

    /// Returns the policies of any scopes. They are the one exception, since a handle must not
    /// escape a wider scope's policy by not seeing that scope.
    pub(super) fn policies(&self, partitions: &[Partition]) -> Result<Vec<Policy>> {
        rules::policies_of(self.store, partitions.iter().copied())
    }

    fn check(&self, key: &Key) -> Result<()> {
        if self.partitions.contains(&key.partition()?) { Ok(()) } else { Err(outside_the_view()) }
    }
}

impl Reader for ViewRows<'_> {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        keys.iter().try_for_each(|key| self.check(key))?;
        self.store.get_many(keys)
    }

    fn visit_many(&self, keys: &[Key], visit: &mut Visit<'_>) -> Result<()> {
        keys.iter().try_for_each(|key| self.check(key))?;
        self.store.visit_many(keys, visit)
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        for span in spans {
            self.check(&span.start)?;
            if span.start.partition()? != span.end.partition()? {
                return Err(outside_the_view());
            }
        }
        self.store.scan_many(spans)
    }

    fn format(&self) -> Result<u64> {
        self.store.format()
    }

    /// Refuses, since listing partitions reads the whole store.
    fn partitions(&self) -> Result<Vec<Partition>> {
        Err(outside_the_view())
    }

    fn remote(&self) -> Option<&dyn Remote> {
        self.store.remote()
    }
}

fn outside_the_view() -> Error {
    Error::storage("a read reached outside its view").with_hint("please report this as a bug")
}

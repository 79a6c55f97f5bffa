//! A scope's position in a view.

use std::ops::{Index, IndexMut};

use crate::ledger::Place;

/// The position of a scope among a view's places, narrowest first. It is also called a slot, and
/// means nothing in another view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ViewIndex(usize);

impl ViewIndex {
    /// The narrowest scope, which in a view of one scope is that scope.
    pub(crate) const FIRST: Self = Self(0);

    /// Makes an index that may be in no view.
    #[cfg(test)]
    pub(crate) fn new(index: usize) -> Self {
        Self(index)
    }

    /// Returns this scope's item from a list in the view's order, if the list is long enough.
    pub(super) fn among<T>(self, items: &[T]) -> Option<&T> {
        items.get(self.0)
    }

    /// Returns each place with its index.
    pub(crate) fn each(places: &[Place]) -> impl Iterator<Item = (Self, &Place)> {
        places.iter().enumerate().map(|(index, place)| (Self(index), place))
    }

    /// Returns the index of the first place that is wanted.
    pub(crate) fn find(places: &[Place], is_wanted: impl FnMut(&Place) -> bool) -> Option<Self> {
        places.iter().position(is_wanted).map(Self)
    }
}

impl<T> Index<ViewIndex> for [T] {
    type Output = T;

    fn index(&self, slot: ViewIndex) -> &T {
        &self[slot.0]
    }
}

impl<T> Index<ViewIndex> for Vec<T> {
    type Output = T;

    fn index(&self, slot: ViewIndex) -> &T {
        &self[slot.0]
    }
}

impl<T> IndexMut<ViewIndex> for Vec<T> {
    fn index_mut(&mut self, slot: ViewIndex) -> &mut T {
        &mut self[slot.0]
    }
}

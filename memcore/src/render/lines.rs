//! Text that is fit for a model.

use std::ops::AddAssign;

use super::Budget;

/// Whole lines in which all stored text is labelled and escaped. Only `render` can write them, and
/// a [`Page`](super::Page) takes nothing else.
#[derive(Clone, Default)]
pub(crate) struct Lines(pub(super) String);

impl Lines {
    /// Returns the room that the lines take.
    pub(crate) fn size(&self) -> Budget {
        Budget::new(self.0.matches('\n').count(), self.0.len())
    }

    /// Returns whether some of a record's text follows its label.
    pub(crate) fn has_quotation(&self) -> bool {
        self.0.contains("\n> ")
    }
}

impl AddAssign<&Self> for Lines {
    fn add_assign(&mut self, more: &Self) {
        self.0 += &more.0;
    }
}

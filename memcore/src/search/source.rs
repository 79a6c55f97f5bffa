//! What the pipeline asks of a source of candidates.

use crate::ledger::Address;
use crate::model::{Result, Trigger};

/// One way to find records, such as by their words or their triggers.
///
/// A source only suggests. It may be behind the ledger, or simply wrong, because the pipeline
/// decides what is shown. To weigh two sources together, wrap them in a third.
pub(crate) trait Source {
    /// Returns the best `count` leads, best first. Fewer than `count` means that there are no
    /// more. A larger `count` must give the same leads first.
    fn leads(&self, count: usize) -> Result<Vec<Lead>>;

    /// Explains one of this source's leads. It is called only for the few that are loaded.
    fn reason(&self, lead: &Lead) -> Reason<'_>;
}

/// A stored version that a source suggests. Nothing about it has been checked yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lead {
    pub(crate) address: Address,
    /// The position of the best passage among the record's passages.
    pub(crate) passage: usize,
    pub(crate) score: f32,
    /// The source's own number for the lead, from which it works out the reason.
    pub(crate) key: usize,
}

/// Why a source suggests a record.
pub(crate) struct Reason<'a> {
    /// A phrase whose subject is the record, such as "matches deploy".
    pub(crate) why: String,
    /// The terms to look for when only a part of the text can be shown.
    pub(crate) terms: Vec<String>,
    /// The record's trigger that fired, if that is the reason.
    pub(crate) trigger: Option<&'a Trigger>,
    /// Whether its meaning is reason enough, whatever its words.
    pub(crate) is_close: bool,
}

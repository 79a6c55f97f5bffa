//! A feed's output.

use serde::Serialize;

use super::{Notice, Showing};
use crate::model::Record;

/// Text for a model's context, and what is in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Delivery {
    /// Fenced as data. Empty when there is nothing to say, which is usual.
    pub text: String,
    /// The records shown, in order.
    pub records: Vec<Record>,
    /// The records that were only mentioned, on one line each. They can still be shown later.
    pub mentions: Vec<Record>,
    /// The changes reported to records that were shown earlier.
    pub notices: Vec<Notice>,
    /// How many records and notices did not fit.
    pub omitted: usize,
    /// Whether an intercepting trigger fired, so that a host that can should pause the action.
    pub intercept: bool,
    /// Why records were chosen, for those that no notice or briefing accounts for.
    #[serde(skip)]
    pub(crate) explained: Vec<Showing>,
}

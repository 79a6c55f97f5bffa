//! The lines of a tidying brief that are about stored things.

use super::{Lines, fence};
use crate::attention::Concern;

const REASON_CHARS: usize = 300;

/// Introduces a concern. Its reason may quote anyone, so it is a quotation.
pub(crate) fn concern_heading(concern: &Concern) -> Lines {
    let reason = fence::inline(&concern.reason, REASON_CHARS);
    Lines(format!("## {} concern {}\n> {reason}\n", concern.kind.as_str(), concern.id))
}

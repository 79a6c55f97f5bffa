//! The operations of a feed.

use super::arguments::OneOrMoreIds;
use super::table::family;
use crate::feed::{Cue, Delivery};
use crate::model::Id;
use crate::render::Budget;

family! {
    /// Returns what a new context should know.
    fn briefing(lines: Option<usize>, bytes: Option<usize>) -> Delivery,
    on [Feed], needs Read + Served,
    |feed| feed.briefing_within(budget(lines, bytes, Budget::BRIEFING));

    /// Returns the notes that bear on a cue, and corrections to those already shown.
    fn surface(lines: Option<usize>, bytes: Option<usize>; cue: Cue) -> Delivery,
    on [Feed], needs Read + Served,
    |feed| feed.surface(cue.budget(budget(lines, bytes, Budget::SURFACE)));

    /// Notes that the context has seen these records by other means.
    fn mark_shown(ids: OneOrMoreIds) -> (),
    on [Feed], needs Read + Served,
    |feed| feed.mark_shown(ids.into_vec());

    /// Says why a cue would or would not bring a record.
    fn explain(id: Id; cue: Cue) -> String,
    on [Feed], needs Read + Served,
    |feed| feed.explain(cue, id);

    /// Returns a string from which the feed can be resumed.
    fn state() -> String,
    on [Feed], needs Read + Served,
    |feed| Ok(feed.state());
}

fn budget(lines: Option<usize>, bytes: Option<usize>, default: Budget) -> Budget {
    Budget::new(lines.unwrap_or(default.lines), bytes.unwrap_or(default.bytes))
}

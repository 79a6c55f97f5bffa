//! Decides what one model context is shown, and remembers what it has seen.

mod announcements;
mod briefing;
mod commands;
mod cue;
mod delivery;
mod eagerness;
mod explain;
mod gate;
mod notices;
mod relapses;
mod select;
mod shown;
mod subject;
mod surface;
#[cfg(test)]
mod tests;

pub(crate) use briefing::briefing;
pub use cue::Cue;
pub(crate) use cue::Origin;
pub use delivery::Delivery;
pub use eagerness::Eagerness;
pub(crate) use explain::explain;
pub use notices::Notice;
pub(crate) use relapses::check_outgoing;
pub(crate) use shown::Shown;
pub(crate) use surface::surface;

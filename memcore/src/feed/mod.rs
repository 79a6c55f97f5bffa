//! Decides what one model context is shown, and remembers what it has seen.

mod briefing;
mod cue;
mod delivery;
mod notices;
mod select;
mod shown;
mod surface;
#[cfg(test)]
mod tests;

pub(crate) use briefing::briefing;
pub use cue::Cue;
pub use delivery::Delivery;
pub use notices::Notice;
pub(crate) use select::explain;
pub(crate) use shown::Shown;
pub(crate) use surface::surface;

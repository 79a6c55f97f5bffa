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
mod showing;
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
pub(crate) use showing::Occasion;
pub use showing::{Showing, ShownAs};
pub(crate) use shown::Shown;
pub(crate) use surface::surface;

//! Labels and the fence: the only way from a record to a model.
//!
//! The functions that escape text are private to this module. Other modules choose what to show,
//! and get it as [`Lines`] that they can measure and put on a [`Page`], but not write.

mod advice;
mod excerpt;
mod fence;
mod lines;
mod listing;
mod mention;
mod notice;
mod page;
mod period;
mod relapse;
mod tidy;

pub use advice::{Advice, AdviceKind};
pub(crate) use excerpt::{Excerpt, Focus};
pub use fence::fenced;
pub(crate) use fence::{block, render_hits, render_record};
pub(crate) use lines::Lines;
pub(crate) use listing::{Listed, heading, listed, listed_briefly, render_list};
pub(crate) use mention::{mention, mentions, other_side, other_sides};
pub use notice::NoticeKind;
pub(crate) use notice::{announcement, notice, short_announcement, short_notice, shown_above};
pub use page::Budget;
pub(crate) use page::Page;
pub(crate) use relapse::{Place, relapse, render_corrections};
pub(crate) use tidy::concern_heading;

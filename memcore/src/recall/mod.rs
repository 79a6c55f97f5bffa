//! Finding what matters now: ranking, freshness, the feed, and advice for writers. No model is
//! used.

mod advice;
mod briefing;
mod cue;
mod delivery;
mod duplicates;
mod excerpt;
mod fence;
mod freshness;
mod hits;
mod likeness;
mod notices;
mod query;
mod rank;
mod search;
mod shown;
mod surface;

pub(crate) use advice::advise;
pub use advice::{Advice, AdviceKind};
pub(crate) use briefing::briefing;
pub use cue::Cue;
pub use delivery::{Budget, Delivery};
pub use duplicates::Duplicates;
pub(crate) use duplicates::duplicates;
pub use fence::age;
pub(crate) use fence::{render_hits, render_record};
pub use freshness::{Freshness, FreshnessState};
pub(crate) use freshness::{freshness_of, needing_attention};
pub(crate) use hits::recall;
pub use hits::{Hit, Query};
pub use notices::{Notice, NoticeKind};
pub(crate) use shown::Shown;
pub(crate) use surface::{explain, surface};

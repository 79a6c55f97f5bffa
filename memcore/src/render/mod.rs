//! Labels and the fence: the only way from a record to a model.

mod advice;
mod excerpt;
pub(crate) mod fence;
mod page;

pub(crate) use advice::advise;
pub use advice::{Advice, AdviceKind};
pub(crate) use excerpt::{Excerpt, Focus};
pub use fence::age;
pub(crate) use fence::{render_hits, render_record};
pub use page::Budget;
pub(crate) use page::Page;

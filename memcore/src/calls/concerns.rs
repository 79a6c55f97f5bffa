//! The operations that list concerns and dismiss them.

use super::table::family;
use crate::attention::Concern;
use crate::model::{Id, Scope};

family! {
    /// Returns what needs a decision in the view, most urgent first.
    fn concerns() -> Vec<Concern>,
    on [Memory], needs Read + Served,
    |memory| memory.concerns();

    /// Returns what needs a decision in one workspace or in all, most urgent first.
    fn concerns(workspace: Option<String>) -> Vec<Concern>,
    on [Admin], needs Operator + Served,
    |admin| admin.concerns(workspace.as_deref());

    /// Closes a concern until one of its records changes, and returns the scope that holds that.
    fn dismiss(concern: Id) -> Scope,
    on [Memory, Admin], needs Write + Served,
    |handle| handle.dismiss(concern);
}

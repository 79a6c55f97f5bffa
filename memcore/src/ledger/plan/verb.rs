//! What the gate needs to know of a write. Each verb implements [`Verb`] beside its planner.

use super::Plan;
use super::evidence_files::CitedFiles;
use crate::ledger::{Actor, Address, LoadedRecord, Seed, View};
use crate::model::{Id, Result};

/// A write as a caller asks for it. Transactions keep it, to plan it again when they commit.
pub(crate) trait Verb:
    Send + Sync + std::panic::RefUnwindSafe + std::panic::UnwindSafe
{
    /// Plans the write against `view`, and changes nothing.
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned>;

    /// Returns the ids that it names.
    fn ids(&self) -> &[Id];

    /// Returns the text that it stores, if any.
    fn text(&self) -> Option<&str> {
        None
    }

    /// Returns the same write with another text, if it has one.
    fn with_text(&self, _text: &str) -> Option<Box<dyn Verb>> {
        None
    }

    /// Returns true if naming a proposal takes it back. For any other verb that is a conflict.
    fn retracts_a_proposal(&self) -> bool {
        false
    }
}

/// All that a planner may use from outside the store.
pub(crate) struct Inputs<'a> {
    pub(in crate::ledger) seed: Seed,
    pub(in crate::ledger) files: CitedFiles<'a>,
}

/// A plan, and the record to return if the plan writes none.
pub(crate) struct Planned {
    pub(in crate::ledger) plan: Plan,
    pub(in crate::ledger) subject: Option<Address>,
    /// The fields of a draft that the plan does not set.
    pub(in crate::ledger) left_out: Vec<&'static str>,
}

impl Planned {
    pub(super) fn nothing(found: &LoadedRecord) -> Self {
        Self { subject: Some((found.slot, found.seq)), ..Plan::default().into() }
    }
}

impl From<Plan> for Planned {
    fn from(plan: Plan) -> Self {
        Self { plan, subject: None, left_out: Vec::new() }
    }
}

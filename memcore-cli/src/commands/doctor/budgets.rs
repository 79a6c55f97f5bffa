//! Checks that no note asks more of the hook than it will spend.

use memcore::{Memory, Result, internal};
use memcore_host::{Access, Check};

use crate::commands::fleet::Fleet;
use crate::commands::target::is_operator;
use crate::context::Context;
use crate::display;

pub fn examine(check: &mut Check<'_>, context: &Context) -> Result<String> {
    let mut costly = Vec::new();
    for memory in handles(context)? {
        costly.extend(internal::over_budget(&memory)?);
    }
    costly.sort_by_key(|(record, _)| record.id());
    costly.dedup_by_key(|(record, _)| record.id());
    for (record, reason) in costly {
        let id = record.id().short();
        check.warning(
            format!("the note {id} in {}: {reason}", display::scope(record.scope())),
            format!("trim it with `memcore edit {id}`"),
        );
    }
    Ok("every note's triggers and cited files fit a step's budget".to_owned())
}

/// Returns handles that between them see the workspace's notes, or only an agent's own.
fn handles(context: &Context) -> Result<Vec<Memory>> {
    if !is_operator(context) {
        return Ok(vec![context.memory(Access::Read)?]);
    }
    let fleet = Fleet::of(context)?;
    let in_use = fleet.scopes.iter().filter(|info| info.records > 0);
    in_use.map(|info| fleet.memory(&info.scope)).collect()
}

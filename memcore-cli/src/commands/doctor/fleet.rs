//! Checks that the repository's fleet can be written to, and is the one that its agents see.

use memcore::{Draft, ErrorKind, Scope, ScopeKind};
use memcore_host::{Access, Findings, Repository, Workspace};

use crate::commands::target::is_operator;
use crate::context::Context;
use crate::output::count;

/// Adds nothing outside a fleet.
pub fn examine(report: &mut Findings, context: &Context) {
    let own = context.identity(Access::Read).and_then(|it| it.scope(ScopeKind::Fleet)).ok();
    let Some(name) = own.as_ref().and_then(Scope::fleet) else { return };
    report.check("fleet", |check| {
        let workspace = Repository::discover(&context.cwd)?.as_ref().map(Workspace::read);
        let joined = workspace.transpose()?.flatten().map(|workspace| workspace.fleet);
        if joined.is_some_and(|joined| joined.as_deref() != Some(name)) {
            check.warning(
                format!("this shell uses the fleet {name}, which this repository has not joined"),
                format!(
                    "unset MEMCORE_FLEET, or run `memcore init --fleet={}`",
                    shell_words::quote(name)
                ),
            );
        }
        let store = context.store(Access::Read)?;
        let memory = store.admin().memory(context.identity(Access::Read)?)?;
        // The transaction is dropped, so nothing is stored.
        let probe = memory.transaction()?.remember(Draft::new("A probe.").scope(ScopeKind::Fleet));
        if let Some(refusal) = probe.err().filter(|it| it.kind() == ErrorKind::UnsupportedFormat) {
            return Err(refusal);
        }
        let notes = memory.list(ScopeKind::Fleet)?.len();
        if notes == 0 && is_operator(context) {
            let scopes = store.admin().scopes()?;
            let in_use = scopes.iter().filter(|info| info.records > 0);
            let others: Vec<_> = in_use.filter_map(|info| info.scope.fleet()).collect();
            if !others.is_empty() {
                let others = others.join(", ");
                check.note(format!("{name} has no notes. This store's other fleets are: {others}"));
            }
        }
        Ok(format!("{name}, with {}", count(notes, "note")))
    });
}

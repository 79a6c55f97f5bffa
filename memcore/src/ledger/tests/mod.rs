//! Tables of the hardest rules, played on a store in memory. `docs/internals.md` draws them.

mod gate;
mod isolation;
mod page_cost;
mod supersession;

use crate::api::{Memory, Store};
use crate::model::{Draft, Filter, Identity, Record, Result, Scope, ScopeKind};

/// A workspace with one fact, `base` at `fact.md`, and three handles on it.
struct World {
    store: Store,
    /// An agent that is on no branch.
    trunk: Memory,
    /// An agent in a session on a branch.
    branch: Memory,
    /// Another agent on that branch.
    peer: Memory,
    base: Record,
}

fn agent(name: &str) -> Identity {
    Identity::new().workspace("shop").agent(name)
}

fn workspace() -> Scope {
    agent("any").scope(ScopeKind::Workspace).unwrap()
}

fn within(scope: ScopeKind, text: &str) -> Draft {
    Draft::new(text).scope(scope)
}

/// Returns the sorted texts that a handle sees, each followed by `!` if it is divergent.
fn seen(memory: &Memory) -> String {
    let describe =
        |record: &Record| [record.text(), if record.divergent() { "!" } else { "" }].concat();
    let mut texts: Vec<_> = memory.list(Filter::new()).unwrap().iter().map(describe).collect();
    texts.sort();
    texts.join(", ")
}

impl World {
    fn new() -> Self {
        let store = Store::in_memory();
        let trunk = store.memory(agent("trunk")).unwrap();
        Self {
            base: trunk.remember(within(ScopeKind::Workspace, "base").path("fact.md")).unwrap(),
            branch: store.memory(agent("builder").branch("fix").session("one")).unwrap(),
            peer: store.memory(agent("peer").branch("fix")).unwrap(),
            trunk,
            store,
        }
    }

    /// Overlays the base as the agent on the branch.
    fn overlay(&self, scope: ScopeKind, text: &str) -> Result<Record> {
        self.branch.supersede(&self.base, within(scope, text))
    }

    fn second_fact(&self) -> Result<Record> {
        self.trunk.remember(within(ScopeKind::Workspace, "second").path("second.md"))
    }
}

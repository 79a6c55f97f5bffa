//! Plans for what a sync takes in, and for its own account.

use super::verb::{Inputs, Planned, Verb};
use super::{Plan, Step, Write};
use crate::ledger::{Actor, Commit, Lineage, Nature, Synced, View, ViewIndex, gate};
use crate::model::{Content, FactId, Id, Origin, Result};

/// Writes a version from a folder, and its name there. A proposal keeps the two together.
pub(crate) struct TakeIn {
    pub(crate) slot: ViewIndex,
    /// The facts whose heads it replaces, with the names that they have. It continues the first.
    pub(crate) replaced: Vec<(FactId, Lineage)>,
    /// `None` for a forgetting.
    pub(crate) content: Option<Content>,
    pub(crate) lineage: Lineage,
    /// Whether a person wrote it, so that the files which it cites have not been hashed.
    pub(crate) is_handwritten: bool,
}

impl Verb for TakeIn {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        let scope = &view.places[self.slot].scope;
        let fact = self.replaced.first().map_or_else(|| inputs.seed.next_fact(), |(it, _)| *it);
        let mut heads = Vec::new();
        for (old, _) in &self.replaced {
            heads.extend(view.heads_of(*old)?.at(self.slot).map(|head| (*old, head.clone())));
        }
        let mut content = self.content.clone();
        if let Some(content) = &mut content {
            // A file does not say in which workspace its evidence was cited.
            let old = heads.first().map(|(_, scoped)| view.load_head(scoped)).transpose()?;
            let old = old.as_ref().and_then(|old| old.record.version.fields());
            content.fields.keep_citations(old, false, actor.workspace());
            if self.is_handwritten {
                inputs.files.capture_hashes(content, false, actor.workspace())?;
            }
        }
        let write = Write {
            origin: match self.lineage.nature {
                _ if content.is_some() => Origin::Imported,
                Nature::Forgotten => Origin::Written,
                _ => Origin::Minor,
            },
            ..Write::new(scope, fact, &actor.caller.author, inputs.seed.next(), content)
        };
        let mut plan = Plan::default();
        plan.succeed(view, write, &heads)?;
        // The others' heads have changed too, and that is no news to pass on.
        let others = self.replaced.iter().skip(1).cloned();
        let facts = [(fact, self.lineage.clone())].into_iter().chain(others).collect();
        plan.steps.push(Step::Sync { scope: scope.clone(), change: Synced::Named { facts } });
        Ok(plan.into())
    }

    fn ids(&self) -> &[Id] {
        &[]
    }

    fn text(&self) -> Option<&str> {
        self.content.as_ref().map(|content| content.text.as_str())
    }
}

/// Logs a change to the sync's account.
pub(crate) fn note(
    commit: &mut Commit<'_>,
    actor: &Actor,
    slot: ViewIndex,
    change: Synced,
) -> Result<()> {
    let steps = vec![Step::Sync { scope: actor.places[slot].scope.clone(), change }];
    gate::admit(commit, actor, Plan { expects: Vec::new(), steps }).map(drop)
}

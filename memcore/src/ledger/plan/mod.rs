//! A change as plain data: what must hold, and what to write.

mod additions;
pub(crate) mod checks;
pub(crate) mod correct;
pub(crate) mod dismissals;
pub(crate) mod evidence_files;
mod late_reports;
pub(crate) mod merge;
mod path_conflicts;
pub(crate) mod promote;
pub(crate) mod sync;
pub(super) mod verb;

use serde::{Deserialize, Serialize};

use crate::ledger::read::fact_heads::ScopedHead;
use crate::ledger::rows::log::Claim;
use crate::ledger::rows::tables::Base;
use crate::ledger::{Dismissal, Note, Place, Synced, View};
use crate::model::codec::{codec_enum, codec_struct};
use crate::model::{
    Author, Body, Content, FactId, Header, Origin, RecordId, RecordPath, Result, Salt, Scope,
    Timestamp, Version,
};
use crate::policy::access::{self, ScopeEffect};
use crate::storage::{Feature, Staged};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) expects: Vec<Expectation>,
    pub(crate) steps: Vec<Step>,
}

codec_struct!(Plan { expects, steps });

/// The head that a fact had in a scope when the plan was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Expectation {
    pub(crate) scope: Scope,
    pub(crate) fact: FactId,
    pub(crate) head: Option<RecordId>,
}

codec_struct!(Expectation { scope, fact, head });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "most steps are writes")]
pub(crate) enum Step {
    Write(Write),
    Withdraw { scope: Scope, record: RecordId, facts: Vec<FactId> },
    Check { scope: Scope, record: RecordId, fact: FactId, note: Note },
    Dismiss { scope: Scope, dismissal: Dismissal },
    Sync { scope: Scope, change: Synced },
}

codec_enum!(Step {
    0 => Write(write),
    1 => Withdraw { scope, record, facts },
    2 => Check { scope, record, fact, note },
    3 => Dismiss { scope, dismissal },
    4 => Sync { scope, change },
});

/// A record that lacks only its commit time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Write {
    pub(crate) scope: Scope,
    pub(crate) fact: FactId,
    pub(crate) author: Author,
    pub(crate) untrusted: bool,
    /// Set if a disputed record is being moved or restored. The dispute's reason is not copied, and
    /// stays where it was given.
    pub(crate) disputed: bool,
    #[serde(with = "crate::model::DumpedOrigin")]
    pub(crate) origin: Origin,
    pub(crate) supersedes: Vec<RecordId>,
    pub(crate) salt: Salt,
    pub(crate) content: Option<Content>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) alias: Option<RecordId>,
}

codec_struct!(Write {
    scope,
    fact,
    author,
    untrusted,
    disputed,
    origin,
    supersedes,
    salt,
    content,
    claims,
    alias
});

impl Write {
    pub(in crate::ledger) fn new(
        scope: &Scope,
        fact: FactId,
        author: &Author,
        salt: [u8; 16],
        content: Option<Content>,
    ) -> Self {
        Self {
            scope: scope.clone(),
            fact,
            author: author.clone(),
            untrusted: false,
            disputed: false,
            origin: Origin::Written,
            supersedes: Vec::new(),
            salt: Salt(salt),
            content,
            claims: vec![Claim { fact, bases: Vec::new() }],
            alias: None,
        }
    }

    pub(in crate::ledger) fn path(&self) -> Option<&RecordPath> {
        self.content.as_ref().map(|content| &content.fields.path)
    }

    pub(in crate::ledger) fn expires(&self) -> Option<Timestamp> {
        self.content.as_ref()?.fields.expires
    }

    pub(in crate::ledger) fn to_version(&self, committed: Timestamp) -> Version {
        let body = self.content.clone().map(|content| Body::new(self.salt, content));
        let header = Header {
            fact: self.fact,
            author: self.author.clone(),
            committed,
            untrusted: self.untrusted,
            origin: self.origin,
            supersedes: self.supersedes.clone(),
            content_hash: body.as_ref().map(Body::hash),
        };
        Version { id: header.id(&self.scope), scope: self.scope.clone(), header, body }
    }

    pub(in crate::ledger) fn claim(&mut self, fact: FactId) -> &mut Claim {
        let known = self.claims.iter().position(|claim| claim.fact == fact);
        let index = known.unwrap_or_else(|| {
            self.claims.push(Claim { fact, bases: Vec::new() });
            self.claims.len() - 1
        });
        &mut self.claims[index]
    }
}

impl Step {
    pub(in crate::ledger) fn scope(&self) -> &Scope {
        match self {
            Self::Write(Write { scope, .. })
            | Self::Withdraw { scope, .. }
            | Self::Check { scope, .. }
            | Self::Sync { scope, .. }
            | Self::Dismiss { scope, .. } => scope,
        }
    }

    /// Returns the facts whose heads this step changes.
    pub(in crate::ledger) fn facts(&self) -> Vec<FactId> {
        match self {
            Self::Write(write) => write.claims.iter().map(|claim| claim.fact).collect(),
            Self::Withdraw { facts, .. } => facts.clone(),
            Self::Check { .. } | Self::Dismiss { .. } | Self::Sync { .. } => Vec::new(),
        }
    }
}

impl Plan {
    pub(in crate::ledger) fn writes(&self) -> impl Iterator<Item = &Write> {
        self.steps.iter().filter_map(|step| match step {
            Step::Write(write) => Some(write),
            _ => None,
        })
    }

    pub(in crate::ledger) fn writes_mut(&mut self) -> impl Iterator<Item = &mut Write> {
        self.steps.iter_mut().filter_map(|step| match step {
            Step::Write(write) => Some(write),
            _ => None,
        })
    }

    /// Declares the features of the format that storing this plan needs.
    pub(in crate::ledger) fn require_features(&self, rows: &mut Staged<'_>) -> Result<()> {
        if self.writes().any(|write| write.origin == Origin::Minor) {
            rows.require(Feature::MINOR)?;
        }
        if self.steps.iter().any(|step| matches!(step, Step::Sync { .. })) {
            rows.require(Feature::SYNC)?;
        }
        for content in self.writes().filter_map(|write| write.content.as_ref()) {
            if !content.fields.valid.is_unset() {
                rows.require(Feature::VALID_TIME)?;
            }
            if !content.fields.situations.is_unset() {
                rows.require(Feature::SITUATIONS)?;
            }
            if content.fields.plain.0 {
                rows.require(Feature::PLAIN)?;
            }
            if content.fields.minor.0 {
                rows.require(Feature::MINOR)?;
            }
        }
        Ok(())
    }

    fn expect(&mut self, scope: &Scope, fact: FactId, head: Option<RecordId>) {
        self.expects.push(Expectation { scope: scope.clone(), fact, head });
    }

    /// Adds `write` as the successor of the given heads. Each head's scope decides whether it is
    /// replaced, overlaid or withdrawn.
    pub(in crate::ledger) fn succeed(
        &mut self,
        view: &View<'_>,
        mut write: Write,
        old_heads: &[(FactId, ScopedHead)],
    ) -> Result<()> {
        let mut withdrawn = Vec::new();
        let is_in_a_workspace = write.scope.workspace().is_some();
        for (fact, scoped) in old_heads {
            let place = &view.places[scoped.slot];
            let scope_effect = access::scope_effect(&place.scope, &write.scope);
            if scope_effect == ScopeEffect::Widens {
                withdrawn.push((*fact, scoped));
                continue;
            }
            self.expect(&place.scope, *fact, Some(scoped.head.id));
            if !write.supersedes.contains(&scoped.head.id) {
                write.supersedes.push(scoped.head.id);
            }
            let bases = &mut write.claim(*fact).bases;
            if scope_effect != ScopeEffect::Replaces {
                bases.retain(|base| base.partition != place.partition);
                bases.push(Base {
                    partition: place.partition,
                    seq: scoped.head.seq,
                    id: scoped.head.id,
                });
            }
            // If the heads were written against two records in one scope, the later is the base.
            let is_named = |partition| {
                old_heads
                    .iter()
                    .any(|(of, old)| of == fact && view.places[old.slot].partition == partition)
            };
            for inherited in &scoped.head.bases {
                match bases.iter_mut().find(|base| base.partition == inherited.partition) {
                    None => bases.push(*inherited),
                    Some(base) if base.seq < inherited.seq && !is_named(base.partition) => {
                        *base = *inherited
                    }
                    Some(_) => {}
                }
            }
        }
        // An overlay that moves within its workspace goes on hiding a fleet's record, even if the
        // mover is not in that fleet.
        for (fact, scoped) in withdrawn.iter().filter(|_| is_in_a_workspace) {
            for unseen in scoped.head.bases.iter().filter(|base| view.is_in_another_fleet(base)) {
                let bases = &mut write.claim(*fact).bases;
                match bases.iter_mut().find(|base| base.partition == unseen.partition) {
                    None => bases.push(*unseen),
                    Some(base) if base.seq < unseen.seq => *base = *unseen,
                    Some(_) => {}
                }
            }
        }
        let own = Place::of(&write.scope).partition;
        for claim in &mut write.claims {
            claim.bases.retain(|base| base.partition != own);
            if !old_heads.iter().any(|(fact, scoped)| {
                *fact == claim.fact && view.places[scoped.slot].partition == own
            }) {
                self.expect(&write.scope, claim.fact, None);
            }
        }
        self.steps.push(Step::Write(write));
        withdrawn.into_iter().try_for_each(|(fact, scoped)| self.withdraw(view, fact, scoped))
    }

    /// Withdraws a fact from a scope, with the facts that it absorbed there.
    pub(in crate::ledger) fn withdraw(
        &mut self,
        view: &View<'_>,
        fact: FactId,
        scoped: &ScopedHead,
    ) -> Result<()> {
        let scope = &view.places[scoped.slot].scope;
        let mut facts = vec![fact];
        for (other, fact_heads) in view.fact_heads(scoped.head.absorbed.iter().copied())? {
            // An absorbed fact that overlays nothing must stay absorbed, or it would lose its
            // successor.
            if fact_heads
                .at(scoped.slot)
                .is_some_and(|absorbed| !absorbed.head.bases.is_empty() && !view.is_live(absorbed))
            {
                facts.push(other);
            }
        }
        self.expect(scope, fact, Some(scoped.head.id));
        self.steps.push(Step::Withdraw { scope: scope.clone(), record: scoped.head.id, facts });
        Ok(())
    }
}

//! The versions that a scope knows, and what follows from them.
//!
//! A version is current unless another names it as an ancestor. That does not depend on the order in
//! which they arrived, so stores that have seen the same versions agree on everything here.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::names;
use crate::ledger::{Lineage, Nature, Stated, Tracked};
use crate::model::{Arrange, FactId, SyncId, limits};

#[derive(Default)]
pub(super) struct Known {
    pub(super) facts: BTreeMap<FactId, Tracked>,
    /// These three may list a fact that has moved on, so their readers check.
    by_version: HashMap<SyncId, FactId>,
    by_ancestor: HashMap<SyncId, Vec<FactId>>,
    by_path: HashMap<String, Vec<FactId>>,
    erased: HashSet<SyncId>,
}

/// A current note, and where it belongs.
pub(super) struct Placed<'a> {
    pub(super) tracked: &'a Tracked,
    pub(super) stated: &'a Stated,
    pub(super) lineage: &'a Lineage,
    pub(super) claimed: String,
    /// Its path in the store, and its file's name.
    pub(super) path: String,
    pub(super) name: String,
}

impl Known {
    pub(super) fn extend(&mut self, facts: Vec<Tracked>) {
        for tracked in facts {
            let fact = tracked.fact;
            let add = |list: &mut Vec<FactId>| {
                if list.last() != Some(&fact) {
                    list.push(fact);
                }
            };
            if let Some(lineage) = &tracked.lineage {
                self.by_version.insert(lineage.version, fact);
                lineage
                    .ancestors
                    .iter()
                    .for_each(|id| add(self.by_ancestor.entry(*id).or_default()));
                if lineage.nature == Nature::Erased {
                    self.erased.extend(lineage.ids());
                }
            }
            if let Some(stated) = tracked.stated() {
                add(self.by_path.entry(names::claimed(&stated.path)).or_default());
            }
            self.facts.insert(fact, tracked);
        }
    }

    /// Returns the fact that was last named `version`.
    pub(super) fn named(&self, version: SyncId) -> Option<(&Tracked, &Lineage)> {
        let tracked = &self.facts[self.by_version.get(&version)?];
        Some((tracked, tracked.lineage.as_ref().filter(|it| it.version == version)?))
    }

    pub(super) fn is_replaced(&self, version: SyncId) -> bool {
        self.by_ancestor.contains_key(&version)
    }

    pub(super) fn has(&self, version: SyncId) -> bool {
        self.is_replaced(version) || self.named(version).is_some()
    }

    /// An erasure covers every version of its fact, even those that its writer never saw.
    pub(super) fn is_erased(&self, lineage: &Lineage) -> bool {
        !self.erased.is_empty() && lineage.ids().any(|id| self.erased.contains(&id))
    }

    pub(super) fn is_current(&self, lineage: &Lineage) -> bool {
        lineage.nature == Nature::Erased
            || !(self.is_replaced(lineage.version) || self.is_erased(lineage))
    }

    fn live<'a>(&'a self, facts: Option<&'a Vec<FactId>>) -> impl Iterator<Item = Live<'a>> {
        facts.into_iter().flatten().filter_map(|fact| {
            let tracked = &self.facts[fact];
            let stated = tracked.stated().filter(|it| it.is_live && tracked.is_named)?;
            let lineage = tracked.lineage.as_ref().filter(|it| self.is_current(it))?;
            Some(Live { fact: *fact, stated, lineage })
        })
    }

    pub(super) fn live_after(&self, version: SyncId) -> impl Iterator<Item = Live<'_>> {
        self.live(self.by_ancestor.get(&version))
    }

    pub(super) fn live_at<'a>(&'a self, path: &'a str) -> impl Iterator<Item = Live<'a>> {
        self.live(self.by_path.get(path)).filter(move |it| names::claimed(&it.stated.path) == path)
    }

    /// Returns true if a forgetting that was written here shares an ancestor with this version.
    pub(super) fn has_forgotten_a_sibling_of(&self, lineage: &Lineage) -> bool {
        let siblings = lineage.ancestors.iter().filter_map(|id| self.by_ancestor.get(id)).flatten();
        siblings
            .map(|fact| &self.facts[fact])
            .any(|it| it.stated().is_none() && it.record.is_some())
    }

    /// Returns the current notes. Of those that claim one path the last learned gets it, and the
    /// others go aside.
    pub(super) fn placed(&self) -> Vec<Placed<'_>> {
        let mut notes: Vec<_> = (self.facts.values())
            .filter_map(|it| Some((it, it.stated()?, it.lineage.as_ref()?)))
            .filter(|(_, _, lineage)| lineage.is_a_note() && self.is_current(lineage))
            .collect();
        notes.arrange_by_key(|(_, it, lineage)| (!it.is_live, Reverse(it.at), lineage.version));
        let (mut paths, mut files) = (HashSet::new(), HashSet::new());
        let mut placed = Vec::new();
        for (tracked, stated, lineage) in notes {
            let claimed = names::claimed(&stated.path);
            let (mut path, mut name) = (claimed.clone(), names::file_for(&claimed));
            if !paths.insert(claimed.clone()) {
                path = names::aside(&path, lineage.version);
            }
            // Some file systems ignore case.
            if !files.insert(name.to_lowercase()) {
                name = names::aside(&name, lineage.version);
            }
            placed.push(Placed { tracked, stated, lineage, claimed, path, name });
        }
        placed
    }
}

/// A live note whose head has a current name.
pub(super) struct Live<'a> {
    pub(super) fact: FactId,
    pub(super) stated: &'a Stated,
    pub(super) lineage: &'a Lineage,
}

/// Returns the groups of live notes that share an ancestor or claim one path.
pub(super) fn sides(placed: &[Placed<'_>]) -> Vec<Vec<FactId>> {
    fn root(parents: &mut [usize], mut note: usize) -> usize {
        while parents[note] != note {
            parents[note] = parents[parents[note]];
            note = parents[note];
        }
        note
    }
    let live: Vec<_> = placed.iter().filter(|note| note.stated.is_live).collect();
    let mut parents: Vec<_> = (0..live.len()).collect();
    let mut firsts = HashMap::new();
    for (position, note) in live.iter().enumerate() {
        for key in note.lineage.ancestors.iter().map(Ok).chain([Err(&note.claimed)]) {
            let first = root(&mut parents, *firsts.entry(key).or_insert(position));
            let own = root(&mut parents, position);
            parents[own] = first;
        }
    }
    let mut groups = vec![Vec::new(); live.len()];
    for (position, note) in live.iter().enumerate() {
        groups[root(&mut parents, position)].push(note.tracked.fact);
    }
    groups.iter_mut().for_each(|group| group.arrange());
    // One call must be able to supersede all the sides.
    let groups = groups.iter().flat_map(|group| group.chunks(limits::SUPERSEDED));
    let mut groups: Vec<_> = groups.filter(|it| it.len() > 1).map(<[_]>::to_vec).collect();
    groups.arrange();
    groups
}

//! One commit of a sync: names what changed here, takes files in, and tidies up.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::slice;

use super::known::{self, Known};
use super::output::Output;
use super::unstamped::Missing;
use super::{Job, SyncReport, names};
use crate::exchange::Skipped;
use crate::ledger::plan::sync::{self, TakeIn};
use crate::ledger::{
    Commit, Holding, Lineage, Nature, Standing, Stated, Synced, View, ViewIndex, gate, rules,
    without_secrets,
};
use crate::model::{
    Content, ErrorKind, FactId, Minor, Record, RecordPath, Result, Status, SyncId, random_bytes,
};
use crate::policy::rules::Mode;

/// What the rounds so far have done.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub(super) report: SyncReport,
    /// By a file's position, the version that stands for it in the store, or `None` if it did not
    /// come in.
    pub(super) fates: BTreeMap<usize, Option<SyncId>>,
    /// The forgettings and moves that have been tried, so that a refused one is not tried for ever.
    tried: HashSet<(FactId, Option<String>)>,
}

pub(super) struct Round<'a, 'c> {
    pub(super) job: &'a Job<'a>,
    pub(super) commit: &'a mut Commit<'c>,
    pub(super) known: Known,
    pub(super) held: HashMap<FactId, Holding>,
    pub(super) missing: BTreeMap<SyncId, Missing>,
    pub(super) progress: Progress,
    /// How many more changes this commit may make.
    budget: usize,
    pub(super) is_paused: bool,
}

pub(super) fn new_version() -> Result<SyncId> {
    random_bytes().map(SyncId)
}

/// Returns the fact that stands for a tombstone with no record of its own.
pub(super) fn bearer(version: SyncId) -> FactId {
    FactId(std::array::from_fn(|place| version.0.get(place).copied().unwrap_or(0)))
}

/// Makes at most `budget` changes. If that is all of them, it also returns what to do to the folder.
pub(super) fn run(
    job: &Job<'_>,
    commit: &mut Commit<'_>,
    progress: Progress,
    budget: usize,
) -> Result<(Progress, Option<Output>)> {
    let (known, held, missing) = (Known::default(), HashMap::new(), BTreeMap::new());
    let mut round = Round { job, commit, known, held, missing, progress, budget, is_paused: false };
    let held = round.view()?.holdings(ViewIndex::FIRST, job.folder)?;
    round.held.extend(held.into_iter().map(|holding| (holding.fact, holding)));
    round.reload(None)?;
    let steps = [
        Round::name_changes,
        Round::find_missing,
        Round::take_files,
        Round::prune,
        Round::retire_missing,
        Round::end_the_replaced,
        Round::place,
        Round::mark_sides,
    ];
    for step in steps {
        step(&mut round)?;
        if round.is_paused {
            return Ok((round.progress, None));
        }
    }
    let output = round.output()?;
    Ok((round.progress, Some(output)))
}

impl Round<'_, '_> {
    /// Returns a view of the synced scope alone.
    pub(super) fn view(&self) -> Result<View<'_>> {
        self.commit.view(slice::from_ref(&self.job.actor.places[self.job.slot]))
    }

    pub(super) fn content(&self, stated: &Stated) -> Result<Content> {
        Ok(self.view()?.contents(ViewIndex::FIRST, &[stated])?.swap_remove(0))
    }

    fn reload(&mut self, only: Option<FactId>) -> Result<()> {
        let facts = self.view()?.tracked(ViewIndex::FIRST, only)?;
        self.known.extend(facts);
        Ok(())
    }

    /// Returns true if there is room for one more change.
    pub(super) fn may_change(&mut self) -> bool {
        self.is_paused |= self.budget == 0;
        self.budget = self.budget.saturating_sub(1);
        !self.is_paused
    }

    fn note(&mut self, change: Synced) -> Result<()> {
        sync::note(self.commit, self.job.actor, self.job.slot, change)
    }

    pub(super) fn rename(&mut self, fact: FactId, lineage: Lineage) -> Result<()> {
        self.note(Synced::Named { facts: vec![(fact, lineage)] })?;
        self.reload(Some(fact))
    }

    /// Puts a write to the gate. Returns `None` if it was refused, which is reported under `name`.
    pub(super) fn submit(&mut self, name: &str, write: &TakeIn) -> Result<Option<Record>> {
        let record = gate::submit(self.commit, self.job.actor, write);
        let Some(record) = self.unless_refused(name, record)? else { return Ok(None) };
        if record.status() != Status::Proposed {
            let others = write.replaced.iter().skip(1).map(|(fact, _)| *fact);
            others.chain([record.fact()]).try_for_each(|fact| self.reload(Some(fact)))?;
        }
        Ok(Some(record))
    }

    /// Reports an error that is about one file, and passes on one that is about the store.
    pub(super) fn unless_refused<T>(
        &mut self,
        name: &str,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        use ErrorKind::{Busy, Corrupt, Storage, UnsupportedFormat};
        match outcome {
            Err(error) if !matches!(error.kind(), Busy | Corrupt | Storage | UnsupportedFormat) => {
                self.progress.report.skipped.push(Skipped::new(name, &without_secrets(error)));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Forgets these notes, under the name of a tombstone. Returns true if they are gone.
    pub(super) fn forget(
        &mut self,
        replaced: Vec<(FactId, Lineage)>,
        lineage: Lineage,
    ) -> Result<bool> {
        let stated = replaced.iter().filter_map(|(fact, _)| self.known.facts[fact].stated());
        let paths: Vec<_> = stated.map(|stated| stated.path.clone()).collect();
        let slot = self.job.slot;
        let write = TakeIn { slot, replaced, content: None, lineage, is_handwritten: false };
        let Some(record) = self.submit(&paths.join(", "), &write)? else { return Ok(false) };
        let (report, is_done) = (&mut self.progress.report, record.status() != Status::Proposed);
        if is_done { &mut report.forgotten } else { &mut report.proposed }.extend(paths);
        Ok(is_done)
    }

    /// Gives a version to each head that was written here. That is stored before any file says it,
    /// or after a crash the file would look like someone else's.
    fn name_changes(&mut self) -> Result<()> {
        let facts = &self.known.facts;
        let unnamed = || facts.values().filter(|tracked| !tracked.is_named);
        let mut absorbed: HashMap<FactId, Vec<(FactId, Lineage)>> = HashMap::new();
        for tracked in unnamed() {
            let absorber = |fact: &FactId| match facts.get(fact)?.standing {
                Standing::Absorbed(into) => Some(into),
                _ => None,
            };
            let last = std::iter::successors(absorber(&tracked.fact), absorber).take(facts.len());
            if let Some((last, lineage)) = last.last().zip(tracked.lineage.clone()) {
                absorbed.entry(last).or_default().push((tracked.fact, lineage));
            }
        }
        let mut named = Vec::new();
        for tracked in unnamed() {
            let (fact, own) = (tracked.fact, tracked.lineage.as_ref());
            let others = absorbed.remove(&fact).unwrap_or_default();
            // A fact that has come out of another again is no side of it.
            let is_split_off = |own: &Lineage| {
                tracked.stated().is_some()
                    && self.known.is_replaced(own.version)
                    && !self.known.is_erased(own)
            };
            let parents = own.filter(|own| !is_split_off(own)).into_iter();
            let parents = parents.chain(others.iter().map(|(_, lineage)| lineage));
            let ancestors: Vec<_> = parents.flat_map(Lineage::ids).collect();
            let nature = match &tracked.standing {
                Standing::Stated(_) | Standing::Forgotten if tracked.untrusted => continue,
                Standing::Stated(it) if it.is_minor && others.is_empty() => Nature::Minor,
                Standing::Stated(it) if it.is_live => Nature::Note,
                // No folder has heard of it.
                _ if ancestors.is_empty() => continue,
                Standing::Absorbed(_) => continue,
                Standing::Stated(_) => Nature::Note,
                Standing::Forgotten if tracked.is_retracted => Nature::Forgotten,
                Standing::Forgotten => Nature::Retired,
                Standing::Erased => Nature::Erased,
            };
            let lineage = Lineage::new(new_version()?, ancestors, nature);
            if nature == Nature::Erased {
                // An erasure stands apart from its fact, so that no later version takes its place.
                named.extend(own.map(|own| (fact, own.clone())));
                if !self.known.is_erased(&lineage) {
                    named.push((bearer(lineage.version), lineage));
                }
            } else {
                named.push((fact, lineage));
            }
            named.extend(others);
        }
        if !named.is_empty() && self.may_change() {
            self.note(Synced::Named { facts: named })?;
            self.reload(None)?;
        }
        Ok(())
    }

    /// Forgets the notes whose files have gone from this folder.
    fn prune(&mut self) -> Result<()> {
        if !self.job.options.prune {
            return Ok(());
        }
        let listing = &self.job.listing;
        let notes = || listing.files.iter().filter(|file| file.note.is_some());
        let stamps = || notes().filter_map(|file| file.stamp.as_ref());
        let mentioned: HashSet<_> = stamps().flat_map(Lineage::ids).collect();
        let taken = self.progress.fates.iter().filter(|(at, _)| listing.files[**at].note.is_some());
        let present: HashSet<_> =
            stamps().map(|it| it.version).chain(taken.filter_map(|(_, fate)| *fate)).collect();
        let left = self.progress.fates.iter().filter(|(_, fate)| fate.is_none());
        let left: HashSet<_> = left.map(|(at, _)| &listing.files[*at].name).collect();
        let mut gone = Vec::new();
        for known::Placed { tracked, stated, lineage, name, .. } in self.known.placed() {
            let was_here =
                self.held.get(&tracked.fact).is_some_and(|it| it.version == lineage.version);
            let is_here = mentioned.contains(&lineage.version)
                || lineage.ids().any(|id| present.contains(&id))
                || left.contains(&name)
                || listing.is_unread(&name);
            if tracked.is_named && stated.is_live && was_here && !is_here {
                let tombstone = Lineage::new(new_version()?, lineage.ids(), Nature::Forgotten);
                gone.push((tracked.fact, lineage.clone(), tombstone));
            }
        }
        self.forget_each(gone)
    }

    /// Forgets the notes that an erasure covers, or that another version turns out to replace.
    fn end_the_replaced(&mut self) -> Result<()> {
        let mut ended = Vec::new();
        for tracked in self.known.facts.values().filter(|it| it.stated().is_some()) {
            if let Some(lineage) = tracked.lineage.as_ref().filter(|it| !self.known.is_current(it))
                && (tracked.is_named || self.known.is_erased(lineage))
            {
                ended.push((tracked.fact, lineage.clone(), lineage.clone()));
            }
        }
        self.forget_each(ended)
    }

    /// Forgets each fact, given with its name and the name that it is to have.
    pub(super) fn forget_each(&mut self, facts: Vec<(FactId, Lineage, Lineage)>) -> Result<()> {
        for (fact, before, after) in facts {
            if !self.progress.tried.contains(&(fact, None)) && self.may_change() {
                self.progress.tried.insert((fact, None));
                self.forget(vec![(fact, before)], after)?;
            }
        }
        Ok(())
    }

    /// Moves each note to the path that it has in every store. A move is no new version, so it
    /// cannot compete with anyone's correction.
    fn place(&mut self) -> Result<()> {
        let (actor, slot) = (self.job.actor, self.job.slot);
        let mut moves = BTreeSet::new();
        for note in self.known.placed() {
            let is_movable =
                note.stated.is_live && note.tracked.is_named && !note.tracked.untrusted;
            if is_movable && note.path != note.stated.path {
                // Those that go aside come first, to free their paths.
                moves.insert((
                    names::claimed(&note.path) == note.path,
                    note.path,
                    note.tracked.fact,
                ));
            }
        }
        // A reviewer is not troubled with these.
        let mode = rules::policy_of(self.view()?.rows(), &actor.places[slot])?.mode;
        if actor.caller.identity.untrusted || !(mode == Mode::Open || actor.caller.author.operator)
        {
            return Ok(());
        }
        for (_, path, fact) in moves {
            let attempt = (fact, Some(path.clone()));
            let is_taken = self.view()?.at_path(ViewIndex::FIRST, &path)?.is_some();
            if is_taken || self.progress.tried.contains(&attempt) || !self.may_change() {
                continue;
            }
            self.progress.tried.insert(attempt);
            let tracked = &self.known.facts[&fact];
            let Some((stated, lineage)) = tracked.stated().zip(tracked.lineage.clone()) else {
                continue;
            };
            let mut content = self.content(stated)?;
            let Some(parsed) = self.unless_refused(&path, RecordPath::parse(&path))? else {
                continue;
            };
            (content.fields.path, content.fields.minor) = (parsed, Minor::default());
            let (replaced, content) = (vec![(fact, lineage.clone())], Some(content));
            self.submit(
                &path,
                &TakeIn { slot, replaced, content, lineage, is_handwritten: false },
            )?;
        }
        Ok(())
    }

    fn mark_sides(&mut self) -> Result<()> {
        let groups = known::sides(&self.known.placed());
        let sides = groups.iter().flatten().filter_map(|fact| self.known.facts[fact].stated());
        let paths: Vec<_> = sides.map(|stated| stated.path.clone()).collect();
        let is_stored = self.view()?.groups_of_sides(ViewIndex::FIRST) == groups;
        if !is_stored && self.may_change() {
            self.note(Synced::Diverged { groups })?;
        }
        if !self.is_paused {
            self.progress.report.divergent.extend(paths);
        }
        Ok(())
    }
}

//! Takes a folder's files in: works out which version each is, and stores those that are new.

use std::collections::HashSet;

use super::file::{File, Note};
use super::known::Live;
use super::names;
use super::round::{Round, bearer, new_version};
use crate::exchange::Skipped;
use crate::ledger::plan::sync::TakeIn;
use crate::ledger::{Lineage, Nature, Standing, ViewIndex};
use crate::model::frontmatter::Frontmatter;
use crate::model::{
    Arrange, Content, FactId, Fields, Minor, RecordPath, Result, Status, SyncId, limits,
};

const HEADLINE_CHARS: usize = 120;

/// What a file is to the store.
enum Reading {
    /// It has been taken in, replaced or erased. This version stands for it.
    Known(SyncId),
    /// It is a fact's present version, and knows more of its ancestors.
    Fuller(FactId, Lineage),
    New(Lineage),
    /// It was only renamed, and the fact has since been corrected.
    Renamed(FactId, Lineage),
}

/// Returns true if two notes differ in nothing that a reader sees, but perhaps their dates.
pub(super) fn say_the_same(one: &Content, other: &Content) -> bool {
    let Fields { at, minor, inherited, encoding, .. } = other.fields;
    let (path, citations) = (other.fields.path.clone(), other.fields.citations.clone());
    one.text == other.text
        && names::claimed(one.fields.path.as_str()) == names::claimed(path.as_str())
        && other.fields
            == Fields { path, at, minor, inherited, encoding, citations, ..one.fields.clone() }
}

impl Round<'_, '_> {
    pub(super) fn take_files(&mut self) -> Result<()> {
        let job = self.job;
        let in_place = |file: &&File| file.note.as_ref().is_some_and(|note| !note.is_renamed);
        let stamps = job.listing.files.iter().filter(in_place).filter_map(|it| it.stamp.as_ref());
        let in_place: HashSet<_> = stamps.flat_map(Lineage::ids).collect();
        for (position, file) in job.listing.files.iter().enumerate() {
            if self.progress.fates.contains_key(&position) {
                continue;
            }
            let fate = match self.read(file, &in_place)? {
                Reading::Known(version) => Some(version),
                _ if !job.options.take_in => {
                    self.progress.report.left.push(file.name.clone());
                    None
                }
                _ if !self.may_change() => return Ok(()),
                Reading::Fuller(fact, lineage) => {
                    let version = lineage.version;
                    self.rename(fact, lineage).map(|()| Some(version))?
                }
                Reading::Renamed(fact, lineage) => self.take_rename(file, fact, lineage)?,
                Reading::New(lineage) => {
                    let lineage = self.in_place_of_missing(file, lineage);
                    match &file.note {
                        Some(note) => self.take_note(file, note, lineage)?,
                        None => self.take_tombstone(lineage)?,
                    }
                }
            };
            self.progress.fates.insert(position, fate);
        }
        Ok(())
    }

    /// `in_place` has the versions that a file names which is still at its own path.
    fn read(&self, file: &File, in_place: &HashSet<SyncId>) -> Result<Reading> {
        let known = &self.known;
        let lineage = match (file.sealed(), &file.note) {
            (Some(stamp), _) => stamp.clone(),
            (None, Some(note)) => self.lineage_of_edit(file.stamp.as_ref(), note, in_place),
            (None, None) => unreachable!("a tombstone is always sealed"),
        };
        let version = lineage.version;
        if let Some((tracked, own)) = known.named(version) {
            let was_retired = tracked.is_named
                && matches!(tracked.standing, Standing::Forgotten)
                && own.is_a_note()
                && known.is_current(own);
            if was_retired && self.job.follows_trunk() {
                return Ok(Reading::New(lineage));
            }
            let is_fuller = tracked.is_named
                && file.sealed().is_some()
                && own.nature == lineage.nature
                && known.is_current(own)
                && lineage.ancestors.iter().any(|id| own.ancestors.binary_search(id).is_err());
            return Ok(if is_fuller {
                let all = Lineage::new(version, own.ids().chain(lineage.ids()), own.nature);
                Reading::Fuller(tracked.fact, all)
            } else {
                Reading::Known(version)
            });
        } else if lineage.nature == Nature::Erased {
            return Ok(Reading::New(lineage));
        } else if known.is_erased(&lineage) {
            return Ok(Reading::Known(version));
        }
        let Some(note) = &file.note else {
            let is_old = known.is_replaced(version);
            return Ok(if is_old { Reading::Known(version) } else { Reading::New(lineage) });
        };
        if known.is_replaced(version) {
            return self.read_old(file, note, version);
        }
        let base = file.stamp.as_ref().map(|stamp| stamp.version);
        let renamed = base.filter(|base| !note.is_edited && lineage.ancestors.contains(base));
        let Some(base) = renamed.filter(|base| known.is_replaced(*base)) else {
            return Ok(Reading::New(lineage));
        };
        Ok(match known.live_after(base).next() {
            Some(live) if self.is_missing(&live) => Reading::New(lineage),
            Some(live) => {
                let ancestors = live.lineage.ids().chain(lineage.ids());
                Reading::Renamed(live.fact, Lineage::new(new_version()?, ancestors, Nature::Note))
            }
            None => Reading::Known(base),
        })
    }

    /// Reads a version that has been replaced. Among commits that follow each other, going back to
    /// it from a hand edit is another edit, though no sync has stamped the file in between.
    fn read_old(&self, file: &File, note: &Note, version: SyncId) -> Result<Reading> {
        let edited = self.known.live_after(version).find(|live| self.is_missing(live));
        let (Some(live), Ok(content)) = (edited, note.content(self.commit.time)) else {
            return Ok(Reading::Known(version));
        };
        let own = self.content(live.stated)?;
        let differs = content.text.trim_end() != own.text.trim_end()
            || names::claimed(&live.stated.path) != note.path.as_str();
        Ok(if say_the_same(&own, &content) {
            Reading::Known(live.lineage.version)
        } else if differs && self.job.is_committed(&file.name) {
            let again = note.version_after(Some(live.lineage.version));
            Reading::New(Lineage::new(again, live.lineage.ids(), Nature::Note))
        } else {
            Reading::Known(version)
        })
    }

    fn lineage_of_edit(
        &self,
        stamp: Option<&Lineage>,
        note: &Note,
        in_place: &HashSet<SyncId>,
    ) -> Lineage {
        let as_new = note.version_after(None);
        let Some(stamp) = stamp else {
            // It has been written over the file that the folder had at this path, unless that moved.
            let has_moved = |live: &Live<'_>| {
                let mut stamps = self.job.listing.files.iter().filter_map(|it| it.stamp.as_ref());
                stamps.any(|stamp| live.lineage.ids().any(|id| id == stamp.version))
            };
            let there = self.known.live_at(note.path.as_str());
            let over = there.filter(|it| it.lineage.version != as_new && !has_moved(it)).find_map(
                |live| {
                    let held =
                        self.held.get(&live.fact).filter(|it| !in_place.contains(&it.version))?;
                    let is_present = held.version == live.lineage.version;
                    Some(if is_present { live.lineage.ids().collect() } else { vec![held.version] })
                },
            );
            return Lineage::new(as_new, over.unwrap_or_default(), Nature::Note);
        };
        let as_edit = note.version_after(Some(stamp.version));
        let is_a_copy = note.is_renamed && in_place.contains(&stamp.version);
        if !self.known.has(as_edit) && (is_a_copy || self.known.has(as_new)) {
            // A copy of erased text is erased too.
            if !self.known.is_erased(stamp) {
                return Lineage::new(as_new, [], Nature::Note);
            }
        }
        let earlier = self
            .known
            .live_after(stamp.version)
            .find(|live| self.is_unstamped(live.fact, live.lineage.version));
        let earlier = earlier.iter().flat_map(|live| live.lineage.ids());
        Lineage::new(as_edit, stamp.ids().chain(earlier), Nature::Note)
    }

    /// Returns the facts whose heads this version replaces, the live ones first. A retired note
    /// whose file has returned replaces its own forgetting.
    fn replaced_by(&self, lineage: &Lineage) -> Vec<(FactId, Lineage)> {
        let mut heads: Vec<_> = (lineage.ids())
            .filter_map(|id| self.known.named(id))
            .filter(|(it, own)| it.is_named && it.record.is_some() && self.known.is_current(own))
            .filter(|(it, _)| matches!(it.standing, Standing::Stated(_) | Standing::Forgotten))
            .collect();
        heads
            .arrange_by_key(|(it, _)| (it.stated().is_none(), it.stated().map(|it| it.path.len())));
        // Beside a note, a forgetting is left as it is.
        let notes = heads.iter().filter(|(it, _)| it.stated().is_some()).count();
        heads.truncate(notes.clamp(1, limits::SUPERSEDED));
        heads.into_iter().map(|(it, own)| (it.fact, own.clone())).collect()
    }

    /// Adds the ancestors of the versions that it replaces, which its writer may not have known.
    fn completed(&self, lineage: Lineage) -> Lineage {
        let parents = lineage.ancestors.iter().filter_map(|id| self.known.named(*id));
        let theirs = parents.flat_map(|(_, own)| own.ids());
        Lineage::new(lineage.version, lineage.ids().chain(theirs), lineage.nature)
    }

    fn take_tombstone(&mut self, lineage: Lineage) -> Result<Option<SyncId>> {
        let version = lineage.version;
        if lineage.nature == Nature::Erased {
            return self.rename(bearer(version), lineage).map(|()| Some(version));
        }
        let lineage = self.completed(lineage);
        let replaced = self.replaced_by(&lineage);
        match replaced.first().map(|(fact, _)| &self.known.facts[fact]) {
            Some(first) if first.stated().is_some() => {
                return Ok(self.forget(replaced, lineage)?.then_some(version));
            }
            Some(forgotten) => self.rename(forgotten.fact, lineage)?,
            None => {
                let changed = lineage.ancestors.iter().flat_map(|id| self.known.live_after(*id));
                self.progress.report.divergent.extend(changed.map(|it| it.stated.path.clone()));
                self.rename(bearer(version), lineage)?;
            }
        }
        Ok(Some(version))
    }

    fn take_rename(&mut self, file: &File, fact: FactId, new: Lineage) -> Result<Option<SyncId>> {
        let Some((stated, note)) = self.known.facts[&fact].stated().zip(file.note.as_ref()) else {
            return Ok(None);
        };
        let mut content = self.content(stated)?;
        content.fields.path = note.path.clone();
        self.store(file, content, new)
    }

    fn take_note(&mut self, file: &File, note: &Note, lineage: Lineage) -> Result<Option<SyncId>> {
        let content = note.content(self.commit.time);
        let Some(content) = self.unless_refused(&file.name, content)? else { return Ok(None) };
        let lineage = self.completed(lineage);
        let mut same = None;
        for live in self.known.live_at(note.path.as_str()) {
            let own = self.content(live.stated)?;
            let ids = || live.lineage.ids().chain(lineage.ids());
            let is_parent = lineage.ancestors.contains(&live.lineage.version);
            if file.stamp.is_none() && !is_parent && own.text.trim_end() == content.text.trim_end()
            {
                // The file is a plain copy of a note, whose fields it should not take away.
                same = Some((live.fact, Lineage::new(new_version()?, ids(), Nature::Note), true));
            } else if !is_parent && say_the_same(&own, &content) {
                // Both sides made one change. Every store keeps the same of the two versions.
                let stays = live.lineage.version < lineage.version;
                let kept = if stays { live.lineage } else { &lineage };
                same = Some((live.fact, Lineage::new(kept.version, ids(), kept.nature), stays));
            }
        }
        match same {
            Some((fact, joined, true)) => {
                let version = joined.version;
                self.rename(fact, joined).map(|()| Some(version))
            }
            Some((_, joined, false)) => self.store(file, content, joined),
            None => self.store(file, content, lineage),
        }
    }

    /// Writes a note, in place of the heads that are among its ancestors.
    fn store(&mut self, file: &File, mut content: Content, new: Lineage) -> Result<Option<SyncId>> {
        let (version, replaced) = (new.version, self.replaced_by(&new));
        let stated = replaced.first().and_then(|(fact, _)| self.known.facts[fact].stated());
        let was_stated = stated.is_some();
        if let (Some(stated), [(fact, _)]) = (stated, &replaced[..])
            && stated.at == content.fields.at
            && say_the_same(&self.content(stated)?, &content)
        {
            return self.rename(*fact, new).map(|()| Some(version));
        }
        // An edit that this store missed may have been no minor one.
        let is_next =
            matches!(&replaced[..], [(_, own)] if own.ids().count() == new.ancestors.len());
        content.fields.minor = Minor(new.nature == Nature::Minor && is_next);

        let path = content.fields.path.to_string();
        let holder = self.view()?.at_path(ViewIndex::FIRST, &path)?.map(|it| it.record.fact());
        if holder.is_some_and(|holder| replaced.iter().all(|(fact, _)| *fact != holder)) {
            let aside = RecordPath::parse(&names::aside(&path, version));
            let Some(aside) = self.unless_refused(&file.name, aside)? else { return Ok(None) };
            content.fields.path = aside;
        }
        let defies = replaced.is_empty() && self.known.has_forgotten_a_sibling_of(&new);
        let is_handwritten = file.note.as_ref().is_some_and(|note| note.is_edited);
        let (slot, content) = (self.job.slot, Some(content));
        let write = TakeIn { slot, replaced, content, lineage: new, is_handwritten };
        let Some(record) = self.submit(&file.name, &write)? else { return Ok(None) };

        let report = &mut self.progress.report;
        if let Some(content) = record.version.content() {
            report.list_directives(content, &path, || record.headline(HEADLINE_CHARS));
        }
        if is_handwritten {
            let unread = Frontmatter::read(record.text()).unread;
            report.unread_fields.extend(unread.iter().map(|it| Skipped::new(&file.name, it)));
        }
        if record.status() == Status::Proposed {
            report.proposed.push(path);
            return Ok(None);
        }
        report.divergent.extend(defies.then(|| path.clone()));
        if was_stated { &mut report.updated } else { &mut report.added }.push(path);
        Ok(Some(version))
    }
}

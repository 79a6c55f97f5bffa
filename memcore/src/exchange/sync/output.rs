//! What must be done to the folder so that it has the scope's current versions.

use std::collections::{HashMap, HashSet};

use cap_std::fs::Dir;

use super::round::Round;
use super::{SyncReport, file, folder, names};
use crate::exchange::Skipped;
use crate::ledger::{Holding, Lineage, Standing, Stated, ViewIndex};
use crate::model::{Content, Digest, Result, SyncId};

#[derive(Default)]
pub(super) struct Output {
    writes: Vec<Write>,
    removals: Vec<(String, Digest)>,
    /// The changes to what the store remembers of this folder.
    held: Vec<Holding>,
}

struct Write {
    name: String,
    /// The hash of the file that it replaces.
    over: Option<Digest>,
    lineage: Lineage,
    content: Option<Content>,
    holding: Option<Holding>,
}

impl Round<'_, '_> {
    pub(super) fn output(&mut self) -> Result<Output> {
        let known = &self.known;
        let erased = known.facts.values().filter(|it| {
            !matches!(it.standing, Standing::Erased)
                && it.lineage.as_ref().is_some_and(|lineage| known.is_erased(lineage))
        });
        self.progress.report.erased = erased.filter_map(|it| it.record).collect();
        let (mut output, unchanged) =
            if self.job.is_from_history { self.as_it_stands()? } else { self.changes()? };
        self.progress.report.unchanged = unchanged;
        output.held.retain(|holding| self.held.get(&holding.fact) != Some(holding));
        Ok(output)
    }

    /// Changes no file, and only notes which version each is.
    fn as_it_stands(&self) -> Result<(Output, u64)> {
        let mut output = Output::default();
        for (position, version) in &self.progress.fates {
            let file = &self.job.listing.files[*position];
            if let Some((tracked, own)) = version.and_then(|it| self.known.named(it))
                && let Some(stated) = tracked.stated().filter(|_| file.note.is_some())
            {
                // A version that says more than its file must not give way to the file's next edit.
                let is_stamped =
                    file.is_sealed_as(own.version) || !self.shows(file, own.version, stated)?;
                output.held.push(Holding { fact: tracked.fact, version: own.version, is_stamped });
            }
        }
        let SyncReport { added, updated, .. } = &self.progress.report;
        let unchanged = output.held.len().saturating_sub(added.len() + updated.len());
        Ok((output, unchanged as u64))
    }

    /// Returns true if the file at a note's name is known to the store, and says what the note does.
    fn is_shown(
        &self,
        there: Option<&(&file::File, Option<SyncId>)>,
        version: SyncId,
        stated: Option<&Stated>,
    ) -> Result<bool> {
        match (there, stated) {
            (Some((file, Some(_))), Some(stated)) => self.shows(file, version, stated),
            _ => Ok(false),
        }
    }

    fn changes(&self) -> Result<(Output, u64)> {
        let (known, listing) = (&self.known, &self.job.listing);
        let files = || self.progress.fates.iter().map(|(at, fate)| (&listing.files[*at], *fate));
        let by_name: HashMap<_, _> = files().map(|it| (it.0.name.as_str(), it)).collect();
        // What a file that did not come in would replace is not put back beside it.
        let waiting = files().filter(|(_, fate)| fate.is_none());
        let awaited: HashSet<_> =
            waiting.filter_map(|(file, _)| file.stamp.as_ref()).flat_map(Lineage::ids).collect();

        let found: HashSet<_> = files().filter_map(|(_, fate)| fate).collect();

        let notes = known.placed().into_iter();
        let notes = notes.map(|it| (it.name, it.tracked, it.lineage, Some(it.stated)));
        let tombstones = known.facts.values().filter_map(|it| {
            let lineage =
                it.lineage.as_ref().filter(|it| !it.is_a_note() && known.is_current(it))?;
            Some((names::tombstone(lineage.version), it, lineage, None))
        });
        let (mut output, mut unchanged, mut heads) = (Output::default(), 0, Vec::new());
        let (mut settled, mut used) = (HashSet::new(), HashSet::new());
        for (name, tracked, lineage, stated) in notes.chain(tombstones) {
            let (fact, version) = (tracked.fact, lineage.version);
            let holding = stated.map(|_| Holding { fact, version, is_stamped: true });
            let there = by_name.get(name.as_str());
            let committed =
                there.filter(|it| it.1 == Some(version) && self.job.is_committed(&name));
            if there.is_some_and(|(file, fate)| fate.is_some() && file.sealed() == Some(lineage)) {
                unchanged += 1;
                output.held.extend(holding);
            } else if let Some((file, _)) = committed
                // Only a stamp can tell other stores why an ancestor's file is removed.
                && !lineage.ancestors.iter().any(|id| found.contains(id))
                && stated.map_or(Ok(true), |stated| self.shows(file, version, stated))?
            {
                unchanged += 1;
                let is_stamped = file.is_sealed_as(version);
                output.held.extend(holding.map(|it| Holding { is_stamped, ..it }));
            } else if !self.job.options.take_in
                && (self.is_unstamped(fact, version) || self.is_shown(there, version, stated)?)
            {
                // The trunk has this hand edit, and a stamped copy on a branch would conflict with it.
                unchanged += u64::from(there.is_some());
            } else if !tracked.is_named
                || (self.was_plain(version) && !found.contains(&version))
                || (stated.is_some() && tracked.untrusted)
                || awaited.contains(&version)
                || there.is_some_and(|(_, fate)| fate.is_none())
                || listing.is_unread(&name)
            {
                continue;
            } else {
                heads.extend(stated);
                let (over, lineage) = (there.map(|(file, _)| file.hash), lineage.clone());
                output.writes.push(Write {
                    name: name.clone(),
                    over,
                    lineage,
                    content: None,
                    holding,
                });
            }
            settled.insert(version);
            used.insert(name);
        }
        let mut contents = self.view()?.contents(ViewIndex::FIRST, &heads)?.into_iter();
        for write in output.writes.iter_mut().filter(|write| write.holding.is_some()) {
            write.content = contents.next();
        }
        for (file, version) in files().filter_map(|(file, fate)| Some((file, fate?))) {
            let is_needed = known.named(version).is_some_and(|(_, own)| known.is_current(own));
            if !used.contains(&file.name) && (!is_needed || settled.contains(&version)) {
                output.removals.push((file.name.clone(), file.hash));
            }
        }
        Ok((output, unchanged))
    }
}

impl Output {
    /// Changes the folder, or with none only reports. Returns what the store should remember of it.
    pub(super) fn apply(mut self, root: Option<&Dir>, report: &mut SyncReport) -> Vec<Holding> {
        // These come first, since a name that differs only in case may be the same file.
        for (name, hash) in &self.removals {
            match root.map_or(Ok(()), |root| folder::remove(root, name, *hash)) {
                Ok(()) => report.removed.push(name.clone()),
                Err(error) => report.skipped.push(Skipped::new(name, &error)),
            }
        }
        for Write { name, over, lineage, content, holding } in self.writes {
            let written = file::render(&lineage, content.as_ref())
                .and_then(|text| root.map_or(Ok(()), |it| folder::write(it, &name, &text, over)));
            match written {
                Ok(()) => {
                    self.held.extend(holding);
                    report.written.push(name);
                }
                Err(error) => {
                    // Nobody deleted this file, so it must not be pruned.
                    let lost = holding.filter(|_| over.is_none() && !self.removals.is_empty());
                    self.held.extend(lost.map(|it| Holding { version: SyncId([0; 8]), ..it }));
                    report.skipped.push(Skipped::new(&name, &error));
                }
            }
        }
        if let Some(root) = root {
            self.removals.iter().for_each(|(name, _)| folder::keep_folder_of(root, name));
        }
        self.held
    }
}

//! Hand edits that were committed as they were typed.
//!
//! A sync leaves such a file alone, since a reader who stamped it would have a change to commit. So
//! the file names neither its version nor the hand edits before it, and each store sees only some
//! of those. The order of the trunk's commits decides instead: what takes its place replaces it.

use std::collections::HashSet;

use super::file::{self, File};
use super::intake::say_the_same;
use super::known::Live;
use super::names;
use super::round::Round;
use crate::ledger::{Lineage, Stated};
use crate::model::{Digest, FactId, Result, SyncId};

/// A note that the trunk last had as a hand edit, and whose version no file has now.
pub(super) struct Missing {
    fact: FactId,
    lineage: Lineage,
    path: String,
    /// The digest of its file, if that had no stamp at all.
    plain: Option<Digest>,
}

impl Round<'_, '_> {
    /// Returns true if this folder's file for a version is still a hand edit, and so does not name it.
    pub(super) fn is_unstamped(&self, fact: FactId, version: SyncId) -> bool {
        self.held.get(&fact).is_some_and(|it| !it.is_stamped && it.version == version)
    }

    pub(super) fn is_missing(&self, live: &Live<'_>) -> bool {
        self.missing.contains_key(&live.lineage.version)
    }

    /// Returns true if no sync wrote this version's file, so that none should write it again.
    pub(super) fn was_plain(&self, version: SyncId) -> bool {
        self.missing.get(&version).is_some_and(|it| it.plain.is_some())
    }

    pub(super) fn find_missing(&mut self) -> Result<()> {
        if !self.job.follows_trunk() || self.held.values().all(|it| it.is_stamped) {
            return Ok(());
        }
        let listing = &self.job.listing;
        let present: HashSet<_> = listing.files.iter().flat_map(File::versions).collect();
        for note in self.known.placed() {
            let (fact, version) = (note.tracked.fact, note.lineage.version);
            if note.tracked.is_named
                && self.is_unstamped(fact, version)
                && !present.contains(&version)
                && !listing.is_unread(&note.name)
            {
                let (digest, id) = file::as_plain(&self.content(note.stated)?.text, &note.claimed);
                let plain = note.lineage.ids().any(|it| it == id).then_some(digest);
                let lineage = note.lineage.clone();
                self.missing.insert(version, Missing { fact, lineage, path: note.claimed, plain });
            }
        }
        Ok(())
    }

    /// Adds to a new file's ancestors the hand edits whose place it has taken.
    pub(super) fn in_place_of_missing(&self, file: &File, new: Lineage) -> Lineage {
        let is_displaced = |old: &&Missing| {
            let is_its_file = old.plain.zip(file.note.as_ref()).is_some_and(|(digest, note)| {
                note.digest == digest || note.path.as_str() == old.path
            });
            let is_related = new.ancestors.iter().any(|id| old.lineage.ancestors.contains(id));
            // Another file at its path may be it, gone back to an earlier text, or its next edit.
            let is_heir = |other: &File| {
                other.name != file.name
                    && other.note.as_ref().is_some_and(|note| note.path.as_str() == old.path)
                    && other
                        .stamp
                        .as_ref()
                        .is_none_or(|it| old.lineage.ancestors.contains(&it.version))
            };
            (is_its_file || is_related)
                && self.known.is_current(&old.lineage)
                && !self.job.listing.files.iter().any(is_heir)
        };
        let displaced = self.missing.values().filter(is_displaced).flat_map(|it| it.lineage.ids());
        Lineage::new(new.version, new.ids().chain(displaced), new.nature)
    }

    /// Retires the notes whose plain files a commit has removed. Such a file may have been renamed
    /// and rewritten, which nothing in it would show. Every store sees that for itself, so there is
    /// no tombstone, and the note keeps its name in case the file returns.
    pub(super) fn retire_missing(&mut self) -> Result<()> {
        let (job, fates) = (self.job, &self.progress.fates);
        let present: HashSet<_> = fates.values().flatten().collect();
        let left = fates.iter().filter(|(_, fate)| fate.is_none());
        let left: HashSet<_> = left.map(|(at, _)| &job.listing.files[*at].name).collect();
        let is_gone = |old: &&Missing| {
            let (version, name) = (old.lineage.version, names::file_for(&old.path));
            old.plain.is_some()
                && self.known.live_at(&old.path).any(|live| live.lineage.version == version)
                && !present.contains(&version)
                && !left.contains(&name)
                && job.is_committed(&name)
        };
        let gone = self.missing.values().filter(is_gone);
        let gone = gone.map(|it| (it.fact, it.lineage.clone(), it.lineage.clone())).collect();
        self.forget_each(gone)
    }

    /// Returns true if a file says what this version does, whatever its stamp names.
    pub(super) fn shows(&self, file: &File, version: SyncId, stated: &Stated) -> Result<bool> {
        if file.versions().any(|it| it == version) {
            return Ok(true);
        }
        let own = self.content(stated)?;
        let content = file.note.as_ref().and_then(|note| note.content(self.commit.time).ok());
        Ok(content.is_some_and(|content| say_the_same(&own, &content)))
    }
}

//! Import and export.

use memcore::ErrorKind::Conflict;
use memcore::ScopeKind;

use super::secrets::KEY;
use super::world::{Version, Word, World};
use super::writes::destination;
use crate::model::cast::{Place, Who};
use crate::model::step::{Answer, Note, Seen, require};

impl World {
    /// The files that a new store takes in from an export: each live record with no secret.
    pub fn export(&self, who: Who, scope: ScopeKind) -> Answer {
        let (place, view) = (destination(who, Some(scope))?, self.view(who.view()));
        let records = view.list(Some(place)).into_iter();
        let files = records.map(|seen| (seen.content.unwrap(), seen.untrusted));
        Ok(Seen::files(place, files.filter(|(content, _)| !content.text.contains(&*KEY))))
    }

    /// The records that have held a path, oldest first.
    fn ever_at(&self, place: Place, path: &str) -> Vec<&Version> {
        let mut past: Vec<_> = self.versions.values().filter(|it| !it.dropped).collect();
        past.retain(|it| {
            it.place == place && it.content.as_ref().is_some_and(|it| it.path == path)
        });
        past.sort_by_key(|it| {
            self.words_of(it.fact).find(|word| word.record == it.name).unwrap().cause.event
        });
        past
    }

    /// The live side of the fact that last held a path, even if it has moved since.
    fn heir_of(&self, place: Place, path: &str) -> Option<&Word> {
        let side = self.side(place, self.ever_at(place, path).last()?.fact);
        side.filter(|side| self.view(vec![place]).live(side).is_some())
    }

    /// Whether importing this file would change only the time at which a record was learned, which
    /// the model leaves out.
    pub fn would_only_redate(&self, place: Place, path: &str, text: &str) -> bool {
        let heir = self.heir_of(place, path).and_then(|side| self.stated(side));
        heir.is_some_and(|content| content.text == text && content.path != path)
    }

    /// Imports one file that is newer than anything in the store. A stale one is a `Conflict`.
    pub fn import(&mut self, who: Who, place: Place, path: &str, text: &str) -> Answer {
        let past = self.ever_at(place, path);
        let has_text = |version: &&Version| version.content.as_ref().unwrap().text == text;
        let head = past.last().filter(|last| self.view(vec![place]).side_of(last).is_some());
        if head.is_some_and(has_text) {
            return Ok(Vec::new());
        }
        // Text that the store has itself moved on from never comes back.
        let moved_on = match head {
            Some(_) => past.iter().rposition(|it| !it.imported).map_or(0, |last| last + 1),
            None => past.len(),
        };
        require(!past[..moved_on].iter().any(has_text), Conflict)?;

        let scope = Some(place.kind());
        let note = Note { text: text.to_owned(), scope, imported: true, ..Note::default() };
        match self.heir_of(place, path).map(|side| side.record) {
            Some(old) => self.correct(who, &[old], Some(&note), scope)?,
            None => self.remember(who, &Note { path: Some(path.to_owned()), ..note })?,
        };
        Ok(Vec::new())
    }
}

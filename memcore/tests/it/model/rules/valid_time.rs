//! When a fact was true. Each period starts and ends at noon.

use super::world::{Time, Version, World, noon};
use crate::model::cast::{Place, Who};
use crate::model::step::{Content, Note, Question, Seen};

impl Content {
    pub fn is_true_at(&self, time: Time) -> bool {
        self.valid_from.is_none_or(|day| noon(day) <= time)
            && self.valid_until.is_none_or(|day| time < noon(day))
    }

    pub fn has_a_sound_period(&self) -> bool {
        self.valid_from.zip(self.valid_until).is_none_or(|(from, until)| from < until)
    }

    pub fn has_the_period_of(&self, other: &Self) -> bool {
        (self.valid_from, self.valid_until) == (other.valid_from, other.valid_until)
    }
}

pub fn true_at(mut records: Vec<Seen>, time: Time) -> Vec<Seen> {
    records.retain(|seen| seen.content.as_ref().is_some_and(|it| it.is_true_at(time)));
    records
}

impl World {
    /// Whether the note, which has the text of `known`, is about the same time.
    pub fn repeats(&self, note: &Note, known: &Content) -> bool {
        let asked = (note.valid_from, note.valid_until);
        asked == (known.valid_from, known.valid_until)
            || (asked == (None, None) && known.is_true_at(self.now))
    }

    /// The new fact that a correction becomes, if its time was over before theirs began.
    pub fn late_report(&self, note: &Note, olds: &[Version], place: Place) -> Option<Note> {
        let until = note.valid_until.filter(|day| noon(*day) <= self.now && !note.minor)?;
        let contents: Vec<_> =
            olds.iter().map(|old| old.content.as_ref()).collect::<Option<_>>()?;
        let is_later = |old: &&Content| {
            old.valid_from.is_some_and(|from| until <= from) && old.text != note.text
        };
        let kind = ["tip", "rule"].into_iter().find(|it| contents[0].kind.as_deref() == Some(*it));
        contents.iter().all(is_later).then(|| Note {
            scope: Some(place.kind()),
            path: note.path.clone().filter(|path| contents.iter().all(|old| old.path != *path)),
            kind: note.kind.or(kind),
            untrusted: note.untrusted || olds.iter().any(|old| old.untrusted),
            ..note.clone()
        })
    }

    /// All that a search is allowed to give.
    pub fn may_find(&self, who: Who, question: &Question) -> Vec<Seen> {
        let list = |at| self.ask(who, &Question::List(None, at)).unwrap();
        match question {
            Question::RecallThen(_, at) => list(Some(*at)),
            Question::Surface(_) => true_at(list(None), self.now),
            _ => list(None),
        }
    }
}

//! Compares a text with notes, from the middle of those notes.
//!
//! The notes of one project have their trade in common, which the mean of neutral sentences leaves
//! in. Seen from there, any long note is as near to a draft as the one that it restates.

use super::calibration::{Calibration, LEAST_LENGTH, less};
use super::direction::{Direction, normalised};
use super::shelf::{Held, Likeness, centred_scale};

/// The mean of neutral sentences counts as this many notes, so that a lone note is not its own
/// middle. It is about the number of those sentences.
const NEUTRAL_NOTES: f32 = 48.0;

/// A text's vectors, ready to compare with those of one view.
pub(crate) struct Centred<'a> {
    plain: &'a Direction,
    middle: Direction,
    middle_values: Vec<f32>,
    middle_square: f32,
    /// Where the text lies, and that direction's product with the middle.
    direction: Direction,
    offset: f32,
}

impl<'a> Centred<'a> {
    /// A draft counts both as a passage and as a query, since a model that tells the two apart
    /// misses other notes with each. `notes` must all be in the reader's view, and `turns` is the
    /// share of it that is a conversation.
    pub(crate) fn new(
        query: &'a Direction,
        passage: Option<&'a Direction>,
        calibration: &Calibration,
        notes: &[Held<'_>],
        turns: f32,
    ) -> Self {
        let (neutral, share) = (calibration.passages.values(), NEUTRAL_NOTES + notes.len() as f32);
        let mut middle: Vec<_> = neutral.iter().map(|it| it * NEUTRAL_NOTES / share).collect();
        for note in notes {
            let values = note.opening(calibration).values();
            middle.iter_mut().zip(values).for_each(|(sum, value)| *sum += value / share);
        }
        let asked = less(&query.values(), &calibration.queries.values());
        let trade = less(&middle, &neutral);
        // A draft is one of these notes. A query need not be about their trade at all, but one about
        // a conversation names its people, as every turn does.
        let shared: Vec<_> = trade.iter().map(|it| it * turns).collect();
        let direction = match passage {
            None => Direction::of(&less(&asked, &shared)),
            Some(passage) => {
                let one = normalised(&less(&passage.values(), &middle));
                let other = normalised(&less(&asked, &trade));
                Direction::of(&one.iter().zip(other).map(|(a, b)| a + b).collect::<Vec<_>>())
            }
        };
        let (middle, middle_values) = (Direction::exactly(&middle), middle);
        let (offset, middle_square) = (direction.dot(&middle), middle.dot(&middle));
        let plain = passage.unwrap_or(query);
        Self { plain, middle, middle_values, middle_square, direction, offset }
    }

    /// Returns the cosine with a note as a whole. Going by its nearest passage would favour a long
    /// note, which has more chances.
    pub(crate) fn with_whole(&self, held: Held<'_>) -> f32 {
        let (mut whole, mut along_whole) = (vec![0.0; self.middle_values.len()], 0.0);
        for (stored, scale) in held.scaled(whole.len()) {
            let [along, product] =
                [&self.middle, &self.direction].map(|it| it.dot_stored(stored) * scale);
            let share = centred_scale(1.0, along, self.middle_square);
            along_whole += (product - self.offset) * share;
            for ((sum, value), middle) in whole.iter_mut().zip(stored).zip(&self.middle_values) {
                *sum += (f32::from(*value) * scale - middle) * share;
            }
        }
        along_whole / whole.iter().map(|it| it * it).sum::<f32>().sqrt().max(LEAST_LENGTH)
    }

    pub(crate) fn likeness(&self, held: Held<'_>) -> Likeness {
        let mut best = Likeness { centred: f32::MIN, plain: f32::MIN, vector: 0 };
        for (vector, (stored, scale)) in (0..).zip(held.scaled(self.middle.dimensions())) {
            let [plain, along, product] =
                [self.plain, &self.middle, &self.direction].map(|it| it.dot_stored(stored) * scale);
            let centred = (product - self.offset) * centred_scale(1.0, along, self.middle_square);
            best.keep_nearest(Likeness { centred, plain, vector });
        }
        best
    }
}

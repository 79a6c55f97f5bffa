//! Compares a text with notes, from the middle of those notes.
//!
//! The notes of one project have their trade in common, which the mean of neutral sentences leaves
//! in. Seen from there, any long note is as near to a draft as the one that it restates.

use super::calibration::{Calibration, less};
use super::direction::{Direction, normalised};
use super::shelf::{Held, Likeness, centred_scale};

/// The mean of neutral sentences counts as this many notes, so that a lone note is not its own
/// middle. It is about the number of those sentences.
const NEUTRAL_NOTES: f32 = 48.0;

/// A text's vectors, ready to compare with those of one view.
pub(crate) struct Centred<'a> {
    plain: &'a Direction,
    middle: Direction,
    middle_square: f32,
    /// Where the text lies, and that direction's product with the middle.
    direction: Direction,
    offset: f32,
}

impl<'a> Centred<'a> {
    /// A draft counts both as a passage and as a query, since a model that tells the two apart
    /// misses other notes with each. `notes` must all be in the reader's view.
    pub(crate) fn new(
        query: &'a Direction,
        passage: Option<&'a Direction>,
        calibration: &Calibration,
        notes: &[Held<'_>],
    ) -> Self {
        let (neutral, share) = (calibration.passages.values(), NEUTRAL_NOTES + notes.len() as f32);
        let mut middle: Vec<_> = neutral.iter().map(|it| it * NEUTRAL_NOTES / share).collect();
        for note in notes {
            let values = note.opening(calibration).values();
            middle.iter_mut().zip(values).for_each(|(sum, value)| *sum += value / share);
        }
        let asked = less(&query.values(), &calibration.queries.values());
        // A draft is one of these notes. A query need not be about their trade at all.
        let direction = passage.map_or(Direction::of(&asked), |passage| {
            let one = normalised(&less(&passage.values(), &middle));
            let other = normalised(&less(&asked, &less(&middle, &neutral)));
            Direction::of(&one.iter().zip(other).map(|(a, b)| a + b).collect::<Vec<_>>())
        });
        let middle = Direction::exactly(&middle);
        let (offset, middle_square) = (direction.dot(&middle), middle.dot(&middle));
        Self { plain: passage.unwrap_or(query), middle, middle_square, direction, offset }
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

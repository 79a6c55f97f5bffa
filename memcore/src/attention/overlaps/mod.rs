//! Overlaps: live notes on one subject.
//!
//! Whether two notes overlap follows from their own [`Statement`]s alone. So the answer is the same
//! in every view, and for the operator. Words cannot tell a repeat from a conflict. Where scopes
//! hold vectors, concerns also pair the notes that are each other's nearest in meaning.

mod instructions;
mod meaning;
mod neighbours;
mod pairs;
mod statement;

pub(super) use instructions::in_instructions;
pub(super) use meaning::pairs as pairs_by_meaning;
pub(crate) use neighbours::mark_overlaps;
pub(super) use pairs::pairs;
use statement::{Statement, Weights};

use crate::ledger::Dismissal;
use crate::model::{Arrange, ConcernKind, Record, Status};

/// A note that is like more than this many in one scope is one of a series, such as a log's entries
/// or notes from a template.
const SERIES: usize = 8;
/// In a series, a pair counts only if it is this much closer than the others are.
const STANDS_OUT: f32 = 0.1;
/// The similarity of two notes with the very same text, which is more than any other.
const IDENTICAL: f32 = 2.0;

/// Returns true for a live record that is not a program's own data.
pub(super) fn is_note(record: &Record) -> bool {
    record.status() == Status::Live && !record.is_item()
}

/// Returns how alike two notes are, if they overlap.
fn similarity(one: (&Record, &Statement), other: (&Record, &Statement)) -> Option<f32> {
    let alike = if one.0.text() == other.0.text() { IDENTICAL } else { one.1.similarity(other.1) };
    (alike > 0.0 && may_overlap(one.0, other.0)).then_some(alike)
}

/// Notes about different times neither repeat nor contradict each other.
fn may_overlap(one: &Record, other: &Record) -> bool {
    one.fact() != other.fact() && one.period().meets(other.period())
}

pub(super) fn overlap(one: &Record, other: &Record) -> bool {
    let mut weights = Weights::default();
    let statements = [one, other].map(|record| Statement::of(record, &mut weights));
    is_note(one)
        && is_note(other)
        && similarity((one, &statements[0]), (other, &statements[1])).is_some()
}

/// Returns the least similarity that counts for a note that has these with others of its scope.
fn least_that_counts(mut similarities: Vec<f32>) -> f32 {
    similarities.arrange_by(|one, other| other.total_cmp(one));
    similarities.get(SERIES).map_or(0.0, |usual| usual + STANDS_OUT)
}

/// Returns the older note and then the newer, which is how a concern lists them.
pub(super) fn in_order<'a>(one: &'a Record, other: &'a Record) -> [&'a Record; 2] {
    let age = |record: &Record| (record.committed(), record.id());
    if age(one) <= age(other) { [one, other] } else { [other, one] }
}

pub(super) fn dismissal(one: &Record, other: &Record) -> Dismissal {
    Dismissal::of(ConcernKind::Overlap, &in_order(one, other), &[])
}

//! Finds the overlaps among many notes, in time that grows with their number and not its square.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::statement::{Statement, Weights};
use super::{IDENTICAL, least_that_counts, may_overlap, similarity};
use crate::index::Term;
use crate::model::{Record, Scope};

/// A note is looked up by the pairs among this many of its rarest terms.
const TERMS_PAIRED: usize = 12;
/// Two terms that more notes than this have together belong to a template, and lead to no pair.
const TEMPLATE: usize = 32;
/// A term that more notes than this have is common. Among many notes, some share a few such terms
/// by chance, so a pair with no rarer term in common must be `CLOSE`.
const COMMON: usize = 64;
const CLOSE: f32 = 0.6;
/// The most older notes that one note is paired with.
const MOST_PARTNERS: usize = 3;

/// Returns the overlapping pairs as positions in `notes`, the older note first. Only notes whose
/// scopes `may_meet` are paired.
pub(in crate::attention) fn pairs(
    notes: &[&Record],
    may_meet: &dyn Fn(&Scope, &Scope) -> bool,
) -> Vec<[usize; 2]> {
    let mut weights = Weights::default();
    let statements: Vec<_> = notes.iter().map(|note| Statement::of(note, &mut weights)).collect();
    let age = |note: usize| (notes[note].committed(), notes[note].id());
    let meet = |one: usize, other: usize| may_meet(notes[one].scope(), notes[other].scope());

    let mut found: Vec<(usize, usize, f32)> = Vec::new();
    for_each_candidate(&statements, |one, other, are_common| {
        // Most candidates fail on their statements, and their records are then never fetched.
        let least = if are_common { CLOSE } else { 0.0 };
        if statements[one].similarity(&statements[other]) > least
            && let Some(alike) =
                similarity((notes[one], &statements[one]), (notes[other], &statements[other]))
            && meet(one, other)
        {
            let (older, newer) = if age(one) <= age(other) { (one, other) } else { (other, one) };
            found.push((older, newer, alike));
        }
    });
    // Copies are found by their text, however many there are and whatever their summaries say.
    let mut by_text: Vec<_> = (0..notes.len())
        .map(|note| (notes[note].version.body.as_ref().map(|body| body.text_hash), note))
        .collect();
    by_text.sort_unstable_by(|one, other| {
        one.0.cmp(&other.0).then_with(|| age(one.1).cmp(&age(other.1)))
    });
    for copies in by_text.chunk_by(|one, other| one.0 == other.0) {
        for (position, &(_, newer)) in copies.iter().enumerate() {
            let older = copies[..position].iter().rev().take(TEMPLATE).map(|(_, older)| *older);
            let paired =
                older.filter(|it| may_overlap(notes[*it], notes[newer]) && meet(*it, newer));
            found.extend(paired.map(|older| (older, newer, IDENTICAL)));
        }
    }
    found.sort_unstable_by_key(|(older, newer, _)| (*newer, *older));
    found.dedup_by_key(|(older, newer, _)| (*older, *newer));

    let mut in_own_scope: FxHashMap<usize, Vec<f32>> = FxHashMap::default();
    for &(older, newer, alike) in &found {
        if notes[older].scope() == notes[newer].scope() {
            for note in [older, newer] {
                in_own_scope.entry(note).or_default().push(alike);
            }
        }
    }
    let least: FxHashMap<_, _> =
        in_own_scope.into_iter().map(|(note, all)| (note, least_that_counts(all))).collect();
    let counts = |note, alike: f32| least.get(note).is_none_or(|least| alike >= *least);
    let mut kept = Vec::new();
    for partners in found.chunk_by(|one, other| one.1 == other.1) {
        let mut partners: Vec<_> = partners
            .iter()
            .filter(|(older, newer, alike)| counts(older, *alike) && counts(newer, *alike))
            .collect();
        partners.sort_by_key(|(older, _, alike)| Reverse((alike.to_bits(), age(*older))));
        kept.extend(partners.iter().take(MOST_PARTNERS).map(|(older, newer, _)| [*older, *newer]));
    }
    kept
}

/// Calls `visit` with two statements for each two terms that they share, and whether both of those
/// terms are common.
fn for_each_candidate(statements: &[Statement], mut visit: impl FnMut(usize, usize, bool)) {
    let mut counts: FxHashMap<Term, usize> = FxHashMap::default();
    for (term, _) in statements.iter().flat_map(|statement| &statement.terms) {
        *counts.entry(*term).or_default() += 1;
    }
    // The terms that each note shares with any other, the rarest first, and where its own end.
    let mut shared: Vec<(usize, Term)> = Vec::new();
    let mut holders = Vec::new();
    for (note, statement) in statements.iter().enumerate() {
        let start = shared.len();
        let counted = statement.terms.iter().map(|(term, _)| (counts[term], *term));
        shared.extend(counted.filter(|(count, _)| *count > 1));
        shared[start..].sort_unstable();
        shared.truncate(start + TERMS_PAIRED);
        let end = shared.len();
        holders.extend((start + 1..end).map(|next| (shared[next - 1], note, next..end)));
    }
    holders.sort_unstable_by_key(|((_, term), ..)| *term);

    let mut seconds = Vec::new();
    for holders in holders.chunk_by(|one, other| one.0 == other.0) {
        let ((count, _), ..) = holders[0];
        seconds.clear();
        for (_, note, commoner) in holders {
            seconds.extend(shared[commoner.clone()].iter().map(|(_, term)| (*term, *note)));
        }
        seconds.sort_unstable();
        for both in seconds.chunk_by(|one, other| one.0 == other.0) {
            for position in (1..both.len()).take_while(|_| both.len() <= TEMPLATE) {
                for (_, other) in &both[..position] {
                    visit(both[position].1, *other, count > COMMON);
                }
            }
        }
    }
}

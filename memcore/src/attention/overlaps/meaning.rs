//! Finds the notes that say one thing in other words, by the vectors that their scopes hold.
//!
//! No embedder is called, so every handle finds the same pairs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::SERIES;
use crate::index::vectors::{self, Held, Kind, Probe, Shelf};
use crate::model::{Arrange, ErrorKind, Record, Result, Scope};
use crate::storage::{Partition, Reader};

/// The least centred cosine of two notes that overlap.
const ALIKE: f32 = 0.6;
/// In a series, a pair must be this much closer than the others are.
const STANDS_OUT: f32 = 0.15;
/// The most pairs that are compared for one model. Beyond that, only the newest notes are sought.
const MOST_COMPARISONS: usize = 20_000_000;

/// Returns pairs as positions in `notes`, the older note first. Each note of a pair is the other's
/// nearest, among those whose scopes `may_meet` its own.
pub(in crate::attention) fn pairs(
    rows: &dyn Reader,
    notes: &[&Record],
    may_meet: &dyn Fn(&Scope, &Scope) -> bool,
) -> Result<Vec<[usize; 2]>> {
    let shelves = match shelves_of(rows, notes) {
        Err(error) if error.kind() == ErrorKind::Corrupt => {
            tracing::warn!("compared notes by words alone, because {error}");
            return Ok(Vec::new());
        }
        shelves => shelves?,
    };
    let positions: HashMap<_, _> =
        notes.iter().enumerate().map(|(at, note)| (vectors::id_prefix(note.id()), at)).collect();
    let mut found = Vec::new();
    for shelves in shelves.values() {
        let mut placed: Vec<Placed<'_>> = Vec::new();
        for shelf in shelves {
            let place = |held: Held<'_>| positions.get(&held.id()).copied();
            placed.extend(shelf.records().filter_map(|held| Some((place(held)?, shelf, held))));
        }
        placed.arrange_by_key(|(at, ..)| {
            std::cmp::Reverse((notes[*at].committed(), notes[*at].id()))
        });
        let is_partner = |one: usize, other: usize| {
            notes[one].fact() != notes[other].fact()
                && may_meet(notes[one].scope(), notes[other].scope())
        };
        let sought = placed.len().min(MOST_COMPARISONS / placed.len().max(1));
        let nearest_of = |at| nearest(&placed, at, is_partner);
        let known: Vec<_> = (0..sought).map(nearest_of).collect();
        for (newer, older) in known.iter().enumerate() {
            let Some(older) = older.filter(|older| *older > newer) else { continue };
            if known.get(older).copied().unwrap_or_else(|| nearest_of(older)) == Some(newer) {
                found.push([placed[older].0, placed[newer].0]);
            }
        }
    }
    Ok(found)
}

/// A note's position, and where its vectors are.
type Placed<'a> = (usize, &'a Shelf, Held<'a>);

/// Returns the shelves of these notes' scopes, by their model's name and size.
fn shelves_of(
    rows: &dyn Reader,
    notes: &[&Record],
) -> Result<BTreeMap<(String, usize), Vec<Shelf>>> {
    let mut shelves: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let scopes = Vec::from_iter(notes.iter().map(|note| note.scope()).collect::<BTreeSet<_>>());
    let of_scope = |scope: &&Scope| -> Result<Vec<(Shelf, String)>> {
        let partition = Partition::of(scope);
        let read = |model: String| Ok((Shelf::read(rows, partition, &model, None)?, model));
        vectors::models(rows, partition)?.into_iter().map(read).collect()
    };
    for (shelf, model) in rows.side_by_side(&scopes, of_scope)?.into_iter().flatten() {
        shelves.entry((model, shelf.calibration.dimensions())).or_default().push(shelf);
    }
    Ok(shelves)
}

/// Returns the position in `placed` of the note that is nearest to the one at `own`, if it is near
/// enough.
fn nearest(
    placed: &[Placed<'_>],
    own: usize,
    is_partner: impl Fn(usize, usize) -> bool,
) -> Option<usize> {
    let (note, shelf, held) = placed[own];
    let direction = held.opening(&shelf.calibration);
    let probe = Probe::new(&direction, Kind::Passage, &shelf.calibration);
    let compared = placed.iter().map(|(.., held)| probe.likeness_of_first(*held, 1).centred);
    let mut near: Vec<_> = (compared.enumerate())
        .filter(|(at, alike)| *alike >= ALIKE - STANDS_OUT && is_partner(note, placed[*at].0))
        .collect();
    near.sort_by(|one, other| other.1.total_cmp(&one.1));
    let least = near.get(SERIES).map_or(ALIKE, |(_, usual)| usual + STANDS_OUT);
    near.first().filter(|(_, alike)| *alike >= least).map(|(at, _)| *at)
}

//! Which part of a text to show when not all of it fits.

use std::collections::HashSet;

use crate::index::tokens;

/// A longer line is judged a piece at a time.
const PIECE_BYTES: usize = 200;

/// Why a record is being shown. The part that bears on it is never what gets cut.
#[derive(Clone, Copy)]
pub(super) enum Focus<'a> {
    /// It has these terms.
    Terms(&'a [String]),
    /// It replaces this text.
    ChangeFrom(&'a str),
}

/// A passage, and what to look for in it.
#[derive(Clone, Copy)]
pub(super) struct Excerpt<'a> {
    pub(super) passage: &'a str,
    pub(super) focus: Focus<'a>,
}

impl<'a> Excerpt<'a> {
    /// The piece that matters most, if any does, and the passage from there on.
    pub(super) fn crux(self) -> Option<(&'a str, &'a str)> {
        let pieces = pieces(self.passage);
        let (start, piece) = match self.focus {
            Focus::Terms(terms) => {
                let count = |piece: &str| {
                    let held: HashSet<_> = tokens::terms(piece).into_iter().collect();
                    terms.iter().filter(|term| held.contains(*term)).count()
                };
                let counted = pieces.into_iter().map(|piece| (count(piece.1), piece));
                counted.rev().max_by_key(|(count, _)| *count).filter(|(count, _)| *count > 0)?.1
            }
            Focus::ChangeFrom(old) => {
                let known: HashSet<_> =
                    self::pieces(old).into_iter().map(|(_, piece)| piece).collect();
                pieces.into_iter().find(|(_, piece)| !known.contains(piece))?
            }
        };
        Some((piece, &self.passage[start..]))
    }
}

/// Each line that is not blank, with its offset. A long one is divided, between words if it can be.
fn pieces(text: &str) -> Vec<(usize, &str)> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let window = start_of(&text[start..], PIECE_BYTES);
        let space = window.rfind(' ').filter(|_| start + window.len() < text.len());
        let length = window.find('\n').or(space).map_or(window.len(), |at| at + 1);
        pieces
            .extend(Some((start, window[..length].trim())).filter(|(_, piece)| !piece.is_empty()));
        start += length;
    }
    pieces
}

/// As many whole characters as fit.
pub(super) fn start_of(text: &str, bytes: usize) -> &str {
    &text[..(0..=text.len().min(bytes)).rev().find(|end| text.is_char_boundary(*end)).unwrap_or(0)]
}

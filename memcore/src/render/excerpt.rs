//! Which part of a text to show when not all of it fits.

use std::collections::HashSet;

use crate::index::tokens;

/// A line with more bytes than this is split into pieces, which are scored separately.
const PIECE_BYTES: usize = 200;

/// Why a record is being shown. The part of the text that is relevant to this is never cut.
#[derive(Clone, Copy)]
pub(crate) enum Focus<'a> {
    /// The record matched these terms.
    Terms(&'a [String]),
    /// The record replaces this text.
    ChangeFrom(&'a str),
}

/// A passage, and what to look for in it.
#[derive(Clone, Copy)]
pub(crate) struct Excerpt<'a> {
    pub(crate) passage: &'a str,
    pub(crate) focus: Focus<'a>,
}

impl<'a> Excerpt<'a> {
    /// Returns the most relevant piece, if there is one, and the passage from that piece to its
    /// end.
    pub(super) fn best_piece(self) -> Option<(&'a str, &'a str)> {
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

    /// Returns the passage from the start of the sentence in which its most relevant piece begins.
    /// The words before the piece may be those that negate it.
    pub(super) fn best_sentence(self) -> Option<&'a str> {
        let (_, onwards) = self.best_piece()?;
        let before = &self.passage[..self.passage.len() - onwards.len()];
        let ends = [". ", ".\n", "! ", "? ", "。", "\n\n", "\n- ", "\n* ", "\n#"];
        let start = ends.iter().filter_map(|end| Some(before.rfind(end)? + end.len())).max();
        let is_own_line = before.ends_with('\n') && onwards.starts_with(['-', '*', '#', '|']);
        Some(if is_own_line { onwards } else { &self.passage[start.unwrap_or(0)..] })
    }
}

/// Returns each line that is not blank, with its offset. A long line is split, between words if
/// possible.
fn pieces(text: &str) -> Vec<(usize, &str)> {
    let mut pieces = Vec::new();
    let mut start = 0;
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

/// Returns the longest prefix of whole characters that fits in `bytes`.
pub(super) fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

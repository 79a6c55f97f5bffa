//! Finds the notes that overlap a file of instructions, which agents read apart from memory.

use rustc_hash::FxHashMap;

use super::statement::{Statement, Weights, sentences, start_of};
use crate::index::Term;
use crate::model::{Record, frontmatter};

/// A file has many sentences, and one of them is a little like any note by chance. So a short one
/// must be as close as a long one.
const SIMILAR: f32 = 0.45;
/// A term that more sentences than this have leads to none of them.
const COMMON: usize = 64;

/// A sentence of a file.
#[derive(Clone, Copy)]
pub(in crate::attention) struct Instruction<'a> {
    pub(in crate::attention) file: &'a str,
    pub(in crate::attention) line: usize,
    pub(in crate::attention) text: &'a str,
}

/// Returns each note that overlaps one of `files`, which are names and texts, with the closest
/// sentence.
pub(in crate::attention) fn in_instructions<'a, 'n>(
    notes: &[&'n Record],
    files: &'a [(String, String)],
) -> Vec<(&'n Record, Instruction<'a>)> {
    let mut weights = Weights::default();
    let mut all = Vec::new();
    let mut holders: FxHashMap<Term, Vec<usize>> = FxHashMap::default();
    for instruction in files.iter().flat_map(|(file, text)| instructions(file, text)) {
        let statement = Statement::of_sentence(start_of(instruction.text), &mut weights);
        for (term, _) in &statement.terms {
            holders.entry(*term).or_default().push(all.len());
        }
        all.push((instruction, statement));
    }
    if all.is_empty() {
        return Vec::new();
    }
    holders.retain(|_, holders| holders.len() <= COMMON);
    let closest = |note: &&'n Record| {
        let statement = Statement::of(note, &mut weights);
        let candidates = statement.terms.iter().filter_map(|(term, _)| holders.get(term)).flatten();
        let scored = candidates.map(|at| (statement.similarity(&all[*at].1), *at));
        let (alike, at) =
            scored.max_by(|one, other| one.0.total_cmp(&other.0).then(other.1.cmp(&one.1)))?;
        (alike >= SIMILAR).then_some((*note, all[at].0))
    };
    notes.iter().filter_map(closest).collect()
}

/// Returns a file's sentences, without its headings, which state nothing.
fn instructions<'a>(file: &'a str, text: &'a str) -> impl Iterator<Item = Instruction<'a>> {
    let body = frontmatter::body(text);
    let breaks = |text: &str| text.bytes().filter(|byte| *byte == b'\n').count();
    let (mut line, mut counted) = (1 + breaks(text) - breaks(body), 0);
    sentences(body).filter_map(move |(offset, text)| {
        line += breaks(&body[counted..offset]);
        counted = offset;
        (!body[..offset].ends_with("# ")).then_some(Instruction { file, line, text })
    })
}

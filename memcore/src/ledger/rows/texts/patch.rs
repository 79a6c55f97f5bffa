//! The bytes that turn one text into another.
//!
//! A patch is made under the write lock, so it must take linear time even for a text that was
//! rewritten. A shortest diff does not, and cannot say that a section has moved.

use std::collections::HashMap;
use std::ops::Range;

use crate::model::codec::{Codec, decode_bytes, encode_bytes, malformed};
use crate::model::{Result, limits};

/// The base is searched for runs of this many bytes.
const BLOCK: usize = 32;

/// A list of steps, each of which adds some bytes of its own and then copies a range of the base.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Patch(Vec<u8>);

impl Codec for Patch {
    fn encode(&self, out: &mut Vec<u8>) {
        encode_bytes(&self.0, out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok(Self(decode_bytes(input)?.to_vec()))
    }
}

fn common_start(one: &[u8], other: &[u8]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

fn common_end(one: &[u8], other: &[u8]) -> usize {
    one.iter().rev().zip(other.iter().rev()).take_while(|(one, other)| one == other).count()
}

impl Patch {
    /// Returns `None` if the patch would be over half as long as `text`.
    pub(super) fn between(base: &[u8], text: &[u8]) -> Option<Self> {
        let most = text.len() / 2;
        let head = common_start(base, text);
        let tail = common_end(&base[head..], &text[head..]);
        let (base_end, end) = (base.len() - tail, text.len() - tail);
        let mut blocks = HashMap::new();
        for (start, block) in (head..).step_by(BLOCK).zip(base[head..base_end].chunks_exact(BLOCK))
        {
            blocks.entry(block).or_insert(start);
        }

        let mut patch = Self::default();
        patch.push(&[], 0..head);
        let (mut done, mut at) = (head, head);
        while at + BLOCK <= end && !blocks.is_empty() && patch.0.len() + (at - done) <= most {
            let Some(&found) = blocks.get(&text[at..at + BLOCK]) else {
                at += 1;
                continue;
            };
            let before = common_end(&base[..found], &text[done..at]);
            let after = common_start(&base[found..], &text[at..end]);
            patch.push(&text[done..at - before], found - before..found + after);
            at += after;
            done = at;
        }
        patch.push(&text[done..end], base_end..base.len());
        (patch.0.len() <= most).then_some(patch)
    }

    fn push(&mut self, added: &[u8], copied: Range<usize>) {
        encode_bytes(added, &mut self.0);
        copied.start.encode(&mut self.0);
        copied.len().encode(&mut self.0);
    }

    pub(super) fn apply(&self, base: &[u8]) -> Result<Vec<u8>> {
        let mut text = Vec::with_capacity(base.len() + self.0.len());
        let steps = &mut self.0.as_slice();
        while !steps.is_empty() {
            text.extend_from_slice(decode_bytes(steps)?);
            let (start, length) = (usize::decode(steps)?, usize::decode(steps)?);
            // A damaged patch could otherwise copy its base until memory runs out.
            let copied = (base.get(start..).and_then(|rest| rest.get(..length)))
                .filter(|_| text.len() + length <= limits::TEXT_BYTES_CEILING);
            text.extend_from_slice(copied.ok_or_else(|| malformed("does not fit its base"))?);
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorKind;

    fn noise(random: &mut fastrand::Rng, length: usize, letters: u8) -> Vec<u8> {
        (0..length).map(|_| b'a' + random.u8(..letters)).collect()
    }

    #[test]
    fn a_patch_gives_its_text_and_costs_what_was_changed() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..300 {
            let letters = [1, 2, 26][round % 3];
            let base = noise(&mut random, 8000, letters);
            let mut text = base.clone();
            let edits = random.usize(..10);
            for _ in 0..edits {
                let start = random.usize(..text.len() - 50);
                let (removed, added) = (random.usize(..50), random.usize(..50));
                text.splice(start..start + removed, noise(&mut random, added, 26));
            }
            text.rotate_left(if random.bool() { 3000 } else { 0 });
            let patch = Patch::between(&base, &text).unwrap();
            assert_eq!(patch.apply(&base).unwrap(), text);
            assert!(patch.0.len() <= 50 + 120 * edits, "{} for {edits}", patch.0.len());
        }
    }

    #[test]
    fn an_unrelated_text_has_no_patch() {
        let mut random = fastrand::Rng::with_seed(2);
        let (base, text) = (noise(&mut random, 8000, 26), noise(&mut random, 8000, 26));
        assert_eq!(Patch::between(&base, &text), None);
        assert_eq!(Patch::between(&[], &text), None);
    }

    #[test]
    fn any_bytes_apply_or_are_corrupt() {
        let mut random = fastrand::Rng::with_seed(3);
        let patch = |_| Patch((0..random.usize(1..12)).map(|_| random.u8(..) & 0x87).collect());
        let errors = (0..10_000).map(patch).filter_map(|patch| patch.apply(b"a base").err());
        let kinds: Vec<_> = errors.map(|error| error.kind()).collect();
        assert!(!kinds.is_empty() && kinds.iter().all(|kind| *kind == ErrorKind::Corrupt));
    }
}

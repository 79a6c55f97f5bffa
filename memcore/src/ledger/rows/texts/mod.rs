//! How a scope stores its texts. `docs/format.md` has the rows.
//!
//! A text is whole for as long as a current record has it. A long one that replaces another also
//! gets a delta, which is all that stays of it once it is replaced in turn. A delta depends only on
//! texts that were stored before it, and it changes only when one of those is erased.

mod patch;
mod upkeep;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

use self::patch::Patch;
pub(in crate::ledger) use self::upkeep::{check_deltas, remove};
pub(in crate::ledger) use self::writer::TextWriter;
use super::tables::{BodyRow, missing};
use crate::ledger::Seq;
use crate::model::codec::{Codec, codec_struct, malformed};
use crate::model::{Digest, Error, Result};
use crate::storage::{Key, Partition, Reader};

/// Every eighth delta skips back over seven, every 64th over 63, and so on. So the `n`th needs as
/// many patches as the digits of `n` add up to in this radix.
const RADIX: u64 = 8;

/// A text, as a change to an earlier one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Delta {
    /// How many texts have followed the whole one, counting this.
    number: u64,
    /// The whole text that it starts from.
    root: Seq,
    /// The deltas to apply to that, in order, before this one. Listing them all lets one round
    /// trip fetch them.
    steps: Vec<Seq>,
    patch: Patch,
}

codec_struct!(Delta { number, root, steps, patch });

impl Delta {
    /// Returns the delta of a text that follows the one at `previous`, if it would save enough.
    fn after(
        rows: &dyn Reader,
        partition: Partition,
        previous: Seq,
        text: &[u8],
    ) -> Result<Option<Self>> {
        let (number, root, mut steps) = match rows.load::<Self>(partition.delta_key(previous))? {
            Some(Self { number, root, steps, .. }) => {
                (number.saturating_add(1), root, [steps, vec![previous]].concat())
            }
            None => (1, previous, Vec::new()),
        };
        let zeros = number.trailing_zeros() / RADIX.ilog2();
        steps.truncate(steps.len().saturating_sub(zeros as usize * (RADIX as usize - 1)));
        let base = match rows.get(partition.text_key(steps.last().copied().unwrap_or(root)))? {
            Some(whole) => whole,
            None => Chains::fetch(rows, [(partition, root, &steps[..])])?
                .follow(partition, root, &steps)?,
        };
        Ok(Patch::between(&base, text).map(|patch| Self { number, root, steps, patch }))
    }

    /// Returns the text, which nothing has checked.
    fn text(&self, rows: &dyn Reader, partition: Partition) -> Result<Vec<u8>> {
        let chains = Chains::fetch(rows, [(partition, self.root, &self.steps[..])])?;
        self.patch.apply(&chains.follow(partition, self.root, &self.steps)?)
    }
}

/// The rows that some deltas depend on.
struct Chains(BTreeMap<Key, Option<Vec<u8>>>);

impl Chains {
    fn fetch<'a>(
        rows: &dyn Reader,
        chains: impl IntoIterator<Item = (Partition, Seq, &'a [Seq])>,
    ) -> Result<Self> {
        let mut keys = BTreeSet::new();
        for (partition, root, steps) in chains {
            keys.insert(partition.text_key(root));
            keys.extend(steps.iter().map(|step| partition.delta_key(*step)));
        }
        let keys = Vec::from_iter(keys);
        let found = rows.get_many(&keys)?;
        Ok(Self(keys.into_iter().zip(found).collect()))
    }

    fn follow(&self, partition: Partition, root: Seq, steps: &[Seq]) -> Result<Vec<u8>> {
        let row = |key| {
            (self.0.get(&key).and_then(Option::as_deref))
                .ok_or_else(|| missing("an earlier version of a record's text"))
        };
        steps.iter().try_fold(row(partition.text_key(root))?.to_vec(), |text, step| {
            Delta::from_bytes(row(partition.delta_key(*step))?)?.patch.apply(&text)
        })
    }
}

/// Returns the texts of these records. Those that are whole take one round trip, and the rest two
/// more.
pub(in crate::ledger) fn load(
    rows: &dyn Reader,
    wanted: &[(Partition, &BodyRow)],
) -> Result<Vec<String>> {
    let keys: Vec<_> = wanted.iter().map(|(scope, body)| scope.text_key(body.text_at)).collect();
    let mut texts = rows.get_many(&keys)?;
    let lacking: Vec<_> = wanted.iter().zip(&mut texts).filter(|(_, it)| it.is_none()).collect();
    if !lacking.is_empty() {
        let keys = lacking.iter().map(|((scope, body), _)| scope.delta_key(body.text_at));
        let deltas = rows.load_many::<Delta>(&keys.collect::<Vec<_>>())?.into_iter();
        let deltas = deltas.collect::<Option<Vec<_>>>().ok_or_else(no_text)?;
        let chains = lacking.iter().zip(&deltas);
        let chains = chains.map(|(((scope, _), _), it)| (*scope, it.root, &it.steps[..]));
        let chains = Chains::fetch(rows, chains)?;
        for (((scope, body), text), delta) in lacking.into_iter().zip(&deltas) {
            let made = delta.patch.apply(&chains.follow(*scope, delta.root, &delta.steps)?)?;
            if Digest::of(&made) != body.text_hash {
                return Err(malformed("does not give the text that its record had"));
            }
            *text = Some(made);
        }
    }
    let text = |bytes: Option<Vec<u8>>| String::from_utf8(bytes?).ok();
    texts.into_iter().map(|bytes| text(bytes).ok_or_else(no_text)).collect()
}

pub(in crate::ledger) fn load_one(
    rows: &dyn Reader,
    partition: Partition,
    body: &BodyRow,
) -> Result<String> {
    load(rows, &[(partition, body)])?.pop().ok_or_else(no_text)
}

fn no_text() -> Error {
    missing("a record's text")
}

//! Facts that several agents hold, each in a copy of its own.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::likeness::TextFeatures;
use crate::model::Record;

/// The share of their words that two records must have in common.
const NEAR_IDENTICAL: f64 = 0.7;
/// The most groups that are compared for one word. This bounds the work for records made from a
/// template, which have few rare words.
const GROUPS_TRIED: usize = 64;
/// Two texts are compared only if they share this many of their rarest words. In a large store, many
/// share one or two by chance.
const RARE_WORDS_SHARED: usize = 4;

/// Near-identical records in different agents' private scopes.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Duplicates {
    /// The copies. If they agree, one is a candidate to promote.
    pub records: Vec<Record>,
    /// What they differ in, if that is "a number" or "a negation". They may still both hold.
    pub disagreement: Option<String>,
}

/// Groups the records of one workspace.
pub(crate) fn duplicates(records: Vec<Record>) -> Vec<Duplicates> {
    let holder = |index: &usize| (records[*index].scope().user(), records[*index].scope().agent());
    if (0..records.len()).all(|index| holder(&index) == holder(&0)) {
        return Vec::new();
    }
    let mut numbers: FxHashMap<String, usize> = FxHashMap::default();
    let mut number = |word| {
        let next = numbers.len();
        *numbers.entry(word).or_insert(next)
    };
    let mut all_words: Vec<Vec<usize>> = (records.iter())
        .map(|record| TextFeatures::of(record.text()).words.into_iter().map(&mut number).collect())
        .collect();
    let mut frequency = vec![0u32; numbers.len()];
    all_words.iter().flatten().for_each(|word| frequency[*word] += 1);
    for words in &mut all_words {
        words.sort_unstable_by_key(|word| (frequency[*word], *word));
    }
    let are_near = |one: &[usize], other: &[usize]| {
        let order = |word: &usize| (frequency[*word], *word);
        let is_shared = |word: &&usize| other.binary_search_by_key(&order(word), order).is_ok();
        let shared = one.iter().filter(is_shared).count();
        shared as f64 / (one.len() + other.len() - shared).max(1) as f64 >= NEAR_IDENTICAL
    };

    // Two near-identical texts must share some of the few rarest words of each, so only those are
    // looked up. A group is identified by its first record.
    let mut firsts_by_word = vec![Vec::<usize>::new(); frequency.len()];
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let (mut hits, mut met) = (vec![0u8; records.len()], Vec::new());
    for (index, words) in all_words.iter().enumerate() {
        let least_shared = (words.len() as f64 * NEAR_IDENTICAL) as usize;
        let rarest = &words[..words.len().min(words.len() - least_shared + RARE_WORDS_SHARED)];
        let latest = |word: &usize| firsts_by_word[*word].iter().rev().take(GROUPS_TRIED);
        for &first in rarest.iter().flat_map(latest) {
            met.extend((hits[first] == 0).then_some(first));
            hits[first] = hits[first].saturating_add(1);
        }
        let first = (met.drain(..))
            .filter(|first| {
                usize::from(std::mem::take(&mut hits[*first]))
                    >= least_shared.min(RARE_WORDS_SHARED)
                    && are_near(words, &all_words[*first])
            })
            .min()
            .unwrap_or(index);
        if first == index {
            rarest.iter().for_each(|word| firsts_by_word[*word].push(index));
        }
        groups.entry(first).or_default().push(index);
    }

    let describe = |members: Vec<usize>| {
        let features = |member: &usize| TextFeatures::of(records[*member].text());
        let first = features(&members[0]);
        Duplicates {
            disagreement: (members.iter())
                .find_map(|member| features(member).disagreement(&first))
                .map(str::to_owned),
            records: members.iter().map(|member| records[*member].clone()).collect(),
        }
    };
    groups
        .into_values()
        .filter(|members| members.iter().any(|member| holder(member) != holder(&members[0])))
        .map(describe)
        .collect()
}

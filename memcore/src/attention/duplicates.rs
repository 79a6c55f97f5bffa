//! Facts that several agents hold, each in a copy of its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::likeness::TextFeatures;
use crate::model::Record;

/// The share of their words that two records must have in common.
const NEAR_IDENTICAL: f64 = 0.7;
/// The most groups that are compared for one word. This bounds the work for records made from a
/// template, which have few rare words.
const GROUPS_TRIED: usize = 64;

/// Near-identical records in different agents' private scopes.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Duplicates {
    /// The copies. If they agree, one is a candidate to promote.
    pub records: Vec<Record>,
    /// What they differ in, if they seem to disagree: "a number" or "a negation".
    pub disagreement: Option<String>,
}

/// Groups the records of one workspace.
pub(crate) fn duplicates(records: Vec<Record>) -> Vec<Duplicates> {
    let all_features: Vec<_> =
        records.iter().map(|record| TextFeatures::of(record.text())).collect();
    let mut frequency: HashMap<&str, usize> = HashMap::new();
    all_features
        .iter()
        .flat_map(|features| &features.words)
        .for_each(|word| *frequency.entry(word).or_default() += 1);

    // Two near-identical texts must share one of the few rarest words of each, so only those are
    // looked up. A group is identified by its first record.
    let mut firsts_by_word: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, features) in all_features.iter().enumerate() {
        let mut rarest: Vec<_> = features.words.iter().map(String::as_str).collect();
        rarest.sort_by_key(|word| frequency[word]);
        rarest.truncate(rarest.len() - (rarest.len() as f64 * NEAR_IDENTICAL) as usize + 1);
        let candidates: BTreeSet<_> = rarest
            .iter()
            .filter_map(|word| firsts_by_word.get(word))
            .flat_map(|firsts| firsts.iter().rev().take(GROUPS_TRIED))
            .copied()
            .collect();
        let first = candidates
            .into_iter()
            .find(|first| features.resemblance(&all_features[*first]) >= NEAR_IDENTICAL)
            .unwrap_or(index);
        if first == index {
            rarest.into_iter().for_each(|word| firsts_by_word.entry(word).or_default().push(index));
        }
        groups.entry(first).or_default().push(index);
    }

    let holder = |index: &usize| (records[*index].scope().user(), records[*index].scope().agent());
    let describe = |members: Vec<usize>| Duplicates {
        disagreement: members
            .iter()
            .find_map(|member| all_features[*member].disagreement(&all_features[members[0]]))
            .map(str::to_owned),
        records: members.iter().map(|member| records[*member].clone()).collect(),
    };
    groups
        .into_values()
        .filter(|members| members.iter().any(|member| holder(member) != holder(&members[0])))
        .map(describe)
        .collect()
}

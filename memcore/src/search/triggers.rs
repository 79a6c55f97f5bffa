//! The source that finds records by their triggers.

use super::rank::{Ranking, Scored};
use super::source::{Lead, Reason, Source};
use crate::index::tokens;
use crate::index::triggers::TriggerInput;
use crate::ledger::View;
use crate::model::{Arrange, Result, Trigger, limits};

/// Candidates are loaded this many at a time, until their triggers hold this many bytes.
const BATCH: usize = 256;
const MOST_BYTES: usize = 16 << 20;
/// From a server, this many candidates come with their texts, in case their triggers fire.
const LIKELY: usize = 16;

/// The records whose triggers fire. Intercepting triggers come first, then higher scores.
pub(crate) struct Triggered(Vec<(Lead, Trigger)>);

impl Triggered {
    /// Tries the triggers on `input`. `ranking` gives each record its score and its best passage.
    pub(crate) fn find(
        view: &View<'_>,
        input: &TriggerInput<'_>,
        ranking: &Ranking<'_>,
    ) -> Result<Self> {
        let units = ranking.search.anchored();
        view.anticipate_records(units.iter().take(LIKELY).map(|it| ranking.search.address(*it)));
        let (mut labels, mut bytes) = (Vec::new(), 0);
        for batch in units.chunks(BATCH) {
            if bytes > MOST_BYTES {
                break;
            }
            let addresses: Vec<_> = batch.iter().map(|it| ranking.search.address(*it)).collect();
            let loaded = view.labels(&addresses)?;
            let triggers = loaded.iter().flatten().flat_map(|(fields, _)| &fields.triggers);
            bytes += triggers.map(|trigger| trigger.pattern.len()).sum::<usize>();
            labels.extend(loaded);
        }
        let triggers: Vec<&[Trigger]> =
            labels.iter().flatten().map(|(fields, _)| fields.triggers.as_slice()).collect();
        let mut fires = input.fires(&triggers)?.into_iter();

        let mut fired = Vec::new();
        for (unit, label) in units.into_iter().zip(labels) {
            let own = label.into_iter().flat_map(|(fields, _)| fields.triggers);
            let firing = own.filter(|_| fires.next() == Some(true));
            if let Some(trigger) = firing.max_by_key(|trigger| trigger.intercept) {
                let scored = ranking.of_record(unit).unwrap_or(Scored { unit, score: 0.0 });
                fired.push((ranking.lead(scored), trigger));
            }
        }
        fired.arrange_by_key(|(lead, _)| lead.address);
        fired.arrange_by(|one, other| {
            other.1.intercept.cmp(&one.1.intercept).then(other.0.score.total_cmp(&one.0.score))
        });
        fired.truncate(limits::HITS);
        Ok(Self(fired))
    }

    /// Returns the best passages of the first few records.
    pub(crate) fn units(&self) -> impl Iterator<Item = usize> {
        self.0.iter().take(BATCH).map(|(lead, _)| lead.key)
    }
}

impl Source for Triggered {
    fn leads(&self, count: usize) -> Result<Vec<Lead>> {
        let fired = self.0.iter().take(count).enumerate();
        Ok(fired.map(|(key, (lead, _))| Lead { key, ..*lead }).collect())
    }

    fn reason(&self, lead: &Lead) -> Reason<'_> {
        let (_, trigger) = &self.0[lead.key];
        Reason {
            why: format!("has the trigger {:?}", trigger.pattern),
            terms: tokens::terms(&trigger.pattern),
            trigger: Some(trigger),
            is_close: false,
        }
    }
}

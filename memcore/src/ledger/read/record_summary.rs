//! Bulk reads of record metadata that do not load any text.

use crate::ledger::plan::checks::Check;
use crate::ledger::rows::tables::{self, RecordRow};
use crate::ledger::{Address, View, ViewIndex};
use crate::model::{Fields, RecordId, Result, Timestamp};

/// A record's status, without its content.
pub(crate) struct RecordSummary {
    pub(crate) id: RecordId,
    pub(crate) is_live: bool,
    /// Whether it is divergent or disputed.
    pub(crate) is_contested: bool,
    pub(crate) expires: Option<Timestamp>,
}

impl View<'_> {
    /// Returns each record's fields and the time it was learned, or `None` if it has no content.
    pub(crate) fn labels(&self, addresses: &[Address]) -> Result<Vec<Option<(Fields, Timestamp)>>> {
        let wanted: Vec<_> =
            addresses.iter().map(|(slot, seq)| (&self.places[*slot], *seq)).collect();
        let label = |row: RecordRow| {
            row.body
                .map(|body| (body.fields.at.unwrap_or(row.header.committed), body.fields))
                .map(|(at, fields)| (fields, at))
        };
        Ok(tables::load_rows(self.rows(), &wanted)?.into_iter().map(label).collect())
    }

    /// Returns a summary of each record, or `None` where the record no longer exists.
    pub(crate) fn summaries(&self, addresses: &[Address]) -> Result<Vec<Option<RecordSummary>>> {
        self.anticipate_summaries(addresses.iter().copied());
        let partition = |slot: ViewIndex| self.places[slot].partition;
        let keys: Vec<_> =
            addresses.iter().map(|(slot, seq)| partition(*slot).record_key(*seq)).collect();
        let rows = self.rows().load_many::<RecordRow>(&keys)?;
        let fact_heads = self.fact_heads(rows.iter().flatten().map(|row| row.header.fact))?;
        let keys: Vec<_> = addresses
            .iter()
            .zip(&rows)
            .filter_map(|((slot, _), row)| {
                Some(partition(*slot).check_key(&row.as_ref()?.header.fact))
            })
            .collect();
        let mut checks = self.rows().load_many::<Check>(&keys)?.into_iter();

        let mut summarize = |(slot, seq): Address, row: RecordRow| {
            let fact_heads = &fact_heads[&row.header.fact];
            let scoped =
                fact_heads.at(slot).filter(|scoped| scoped.head.seq == seq && row.body.is_some());
            RecordSummary {
                id: row.id,
                is_live: scoped
                    .is_some_and(|scoped| self.is_live(scoped) && fact_heads.shows(slot)),
                is_contested: checks.next().flatten().is_some_and(|check| !check.holds)
                    || !fact_heads.rivals(self, slot).is_empty(),
                expires: scoped.and_then(|scoped| scoped.head.expires),
            }
        };
        Ok(addresses
            .iter()
            .zip(rows)
            .map(|(address, row)| row.map(|row| summarize(*address, row)))
            .collect())
    }
}

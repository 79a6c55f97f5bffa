//! Lists and counts records. A page reads its own records and those that it passes over.

use super::fact_heads::FactHeads;
use super::view::{LoadedRecord, View};
use super::walk::{Entry, Moment, Walk};
use crate::ledger::rows::tables::{self, RecordRow};
use crate::ledger::{Seq, ViewIndex};
use crate::model::{Error, Filter, ListPosition, Listed, Named, Order, Record, Result};

/// The most entries that are fetched at once.
const BATCH: usize = 2048;
/// Under a prefix that no index orders by time, this many records are simply sorted.
const FEW: usize = 256;

impl View<'_> {
    /// Returns the filter's page of records. Those that an overlay hides are left out, unless
    /// `only` names their scope.
    pub(crate) fn list(&self, filter: &Filter, only: Option<ViewIndex>) -> Result<Vec<Record>> {
        filter.check_conditions()?;
        let last = filter.page.after.as_ref().map(|after| self.last_listed(after)).transpose()?;
        let listing = Listing { last, ..Listing::new(self, filter, only)? };
        let limit = filter.page.limit.unwrap_or(usize::MAX);
        let found = match listing.order {
            Order::Path => {
                let after = listing.last.as_ref().map(|(last, slot)| (last.path.as_str(), *slot));
                listing.take(listing.paths(after), limit)?
            }
            Order::Newest => listing.by_time(limit, true)?,
            Order::Oldest => listing.by_time(limit, false)?,
        };
        Ok(found.into_iter().map(|found| found.record).collect())
    }

    /// Counts the records that [`Self::list`] would return, in bounded memory.
    pub(crate) fn count(&self, filter: &Filter, only: Option<ViewIndex>) -> Result<usize> {
        filter.check_unpaged("a count")?;
        let listing = Listing::new(self, filter, only)?;
        let (mut walk, mut count) = (listing.paths(None), 0);
        loop {
            let entries = walk.take(BATCH)?;
            count += if filter.goes_by_place() {
                let heads = self.fact_heads(entries.iter().filter_map(|entry| entry.fact))?;
                let is_shown = |entry: &&Entry| {
                    entry.fact.is_some_and(|fact| listing.shows(entry, &heads[&fact]))
                };
                entries.iter().filter(is_shown).count()
            } else {
                listing.load(&entries, usize::MAX)?.len()
            };
            if entries.len() < BATCH {
                return Ok(count);
            }
        }
    }

    /// Returns the record that ended the page before, and its slot.
    fn last_listed(&self, after: &ListPosition) -> Result<(Listed, ViewIndex)> {
        let last = match &after.0 {
            Named::Record(listed) => Listed::clone(listed),
            Named::Id(id) => {
                let listed = Listed::of(&self.find(id)?.record).ok_or_else(|| {
                    Error::invalid(format!("record {id} has no content, and so no place in a list"))
                        .with_hint("pass the whole record as it was listed, or the one before it")
                })?;
                // It may have had rivals when it was listed, and they must not be passed over.
                Listed { divergent: true, ..listed }
            }
        };
        let slot = ViewIndex::find(self.places, |place| place.scope == last.scope);
        let slot = slot.ok_or_else(|| {
            Error::invalid("`after` is a record of a scope outside this view")
                .with_hint("pass the last record that this handle listed")
        })?;
        Ok((last, slot))
    }
}

struct Listing<'v, 'a> {
    view: &'v View<'a>,
    filter: &'v Filter,
    order: Order,
    prefix: String,
    slots: Vec<ViewIndex>,
    includes_overlaid: bool,
    last: Option<(Listed, ViewIndex)>,
}

impl<'v, 'a> Listing<'v, 'a> {
    fn new(view: &'v View<'a>, filter: &'v Filter, only: Option<ViewIndex>) -> Result<Self> {
        Ok(Self {
            view,
            filter,
            order: filter.page.order.unwrap_or(Order::Path),
            prefix: filter.path_prefix()?,
            slots: view.slots(only),
            includes_overlaid: only.is_some(),
            last: None,
        })
    }

    fn paths(&self, after: Option<(&str, ViewIndex)>) -> Walk<'v, 'a> {
        Walk::by_path(self.view, &self.slots, &self.prefix, after)
    }

    fn by_time(&self, limit: usize, descending: bool) -> Result<Vec<LoadedRecord>> {
        let after = self.last.as_ref().map(|(last, slot)| self.moment(last, *slot)).transpose()?;
        // Only current records are indexed by time.
        if self.view.as_of.is_none() {
            let folder = match self.prefix.rfind('/') {
                Some(end) if self.view.has_folder_index(&self.slots)? => Some(&self.prefix[..=end]),
                _ => None,
            };
            if folder.unwrap_or_default() == self.prefix || self.paths(None).take(FEW)?.len() == FEW
            {
                let walk =
                    Walk::by_time(self.view, &self.slots, folder, self.filter, after, descending);
                return self.take(walk, limit);
            }
        }
        let moment = |found: &LoadedRecord| (found.record.at(), found.slot, found.seq);
        let mut all = self.take(self.paths(None), usize::MAX)?;
        all.sort_by_key(moment);
        if descending {
            all.reverse();
        }
        all.retain(|found| {
            after.is_none_or(|it| if descending { moment(found) < it } else { moment(found) > it })
        });
        all.truncate(limit);
        Ok(all)
    }

    /// A record's id keeps its position through an erasure, but not if its scope is dropped.
    fn moment(&self, last: &Listed, slot: ViewIndex) -> Result<Moment> {
        let seq = self.view.rows().load(self.view.places[slot].partition.id_key(&last.id))?;
        Ok((last.at, slot, seq.unwrap_or(Seq::MIN)))
    }

    /// Returns the first `limit` records of a walk that belong in the list.
    fn take(&self, mut walk: Walk<'_, '_>, limit: usize) -> Result<Vec<LoadedRecord>> {
        let (mut found, mut seen, mut count) = (Vec::new(), 0, limit.min(BATCH));
        while found.len() < limit {
            let entries = walk.take(count)?;
            found.extend(self.load(&entries, limit - found.len())?);
            if entries.len() < count {
                break;
            }
            // What is missing is fetched at the rate of those so far, with a quarter to spare.
            seen += count;
            let likely = (limit - found.len()).saturating_mul(seen) / found.len().max(1);
            count = likely.saturating_add(likely / 4 + 1).min(BATCH);
        }
        Ok(found)
    }

    /// Loads the first `most` of these entries that belong in the list. It reads no other text,
    /// unless the filter has to.
    fn load(&self, entries: &[Entry], most: usize) -> Result<Vec<LoadedRecord>> {
        let view = self.view;
        let wanted: Vec<_> = entries.iter().map(|it| (&view.places[it.slot], it.seq)).collect();
        let mut rows: Vec<_> =
            entries.iter().zip(tables::load_rows(view.rows(), &wanted)?).collect();
        rows.retain(|(entry, row)| self.admits(entry, row));
        let heads = view.fact_heads(rows.iter().map(|(_, row)| row.header.fact))?;
        rows.retain(|(entry, row)| self.shows(entry, &heads[&row.header.fact]));

        let mut found = Vec::new();
        while found.len() < most && !rows.is_empty() {
            let count = if self.filter.reads_text() { rows.len() } else { most - found.len() };
            let (entries, batch): (Vec<_>, Vec<_>) = rows
                .drain(..count.min(rows.len()))
                .map(|(entry, row)| (entry, (&view.places[entry.slot], row)))
                .unzip();
            for (entry, version) in entries.into_iter().zip(tables::complete(view.rows(), batch)?) {
                let heads = heads[&version.header.fact].clone();
                let loaded = view.with_status((entry.slot, entry.seq), heads, version);
                if found.len() < most && self.filter.admits(&loaded.record) {
                    found.push(loaded);
                }
            }
        }
        Ok(found)
    }

    fn admits(&self, entry: &Entry, row: &RecordRow) -> bool {
        let Some(body) = &row.body else { return false };
        let (path, at) =
            (body.fields.path.as_str(), body.fields.at.unwrap_or(row.header.committed));
        // What has taken the last record's very place, as a new version or by the withdrawal of an
        // overlay, would repeat it.
        let repeats = |(last, slot): &(Listed, ViewIndex)| {
            last.fact == row.header.fact
                && (*slot == entry.slot || !last.divergent)
                && if self.order == Order::Path { last.path == path } else { last.at == at }
        };
        path.starts_with(&self.prefix)
            && self.filter.admits_fields(&body.fields, at)
            && !self.last.as_ref().is_some_and(repeats)
    }

    fn shows(&self, entry: &Entry, heads: &FactHeads) -> bool {
        heads.at(entry.slot).is_some_and(|it| it.head.seq == entry.seq && self.view.is_live(it))
            && (self.includes_overlaid || heads.shows(entry.slot))
    }
}

//! The briefing index. It lists a scope's current records in the orders that a briefing needs, so
//! that a briefing reads only the records that it shows.

use std::collections::HashSet;

use crate::ledger::{Address, Seq, View, ViewIndex};
use crate::model::codec::Codec;
use crate::model::{Arrange, Fields, Header, Record, Result, Status, Timestamp, item};
use crate::storage::{Key, Partition, Staged, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Topic {
    Pinned = 1,
    /// Records whose text replaced other text.
    Corrected = 2,
    /// Records that could be stale, due for a recheck, or divergent.
    Watched = 3,
    /// All records, ordered by when they were learned.
    Learned = 4,
}

/// One record's rows in the briefing index.
pub(in crate::ledger) struct BriefingRows {
    partition: Partition,
    seq: Seq,
    committed: Timestamp,
    learned: Timestamp,
}

impl BriefingRows {
    pub(in crate::ledger) fn of(
        partition: Partition,
        seq: Seq,
        header: &Header,
        fields: &Fields,
    ) -> Self {
        Self {
            partition,
            seq,
            committed: header.committed,
            learned: fields.at.unwrap_or(header.committed),
        }
    }

    fn key(&self, topic: Topic) -> (Key, Timestamp) {
        let time = if topic == Topic::Learned { self.learned } else { self.committed };
        (
            self.partition.key(
                Table::BriefingIndex,
                &[&[topic as u8], &time.sort_key(), &self.seq.to_be_bytes()],
            ),
            time,
        )
    }

    pub(in crate::ledger) fn add(&self, rows: &mut Staged<'_>, topic: Topic) {
        let (key, time) = self.key(topic);
        rows.put(key, &time);
    }

    /// Removes all of the record's rows, and returns the topics that it was listed under.
    pub(in crate::ledger) fn remove(&self, rows: &mut Staged<'_>) -> Result<Vec<Topic>> {
        let topics = [Topic::Pinned, Topic::Corrected, Topic::Watched, Topic::Learned];
        let present = rows.reader().get_many(&topics.map(|topic| self.key(topic).0))?;
        let topics: Vec<_> =
            topics.into_iter().zip(present).filter_map(|(topic, row)| row.map(|_| topic)).collect();
        topics.iter().for_each(|topic| rows.delete(self.key(*topic).0));
        Ok(topics)
    }
}

/// The most records under one topic that a briefing looks through for those that it may show.
const DEEPEST: usize = 1 << 15;
const BATCH: usize = 1024;

/// Records with their times, newest first.
type Listed = Vec<(Timestamp, Address)>;

impl View<'_> {
    /// Returns the lists of [`Self::briefing_index`] without the unindexed items, which could
    /// otherwise crowd out every note. Also returns how many of those it passed over.
    pub(crate) fn briefing_index_for_a_model<const N: usize>(
        &self,
        topics: [Topic; N],
        limit: usize,
    ) -> Result<([Listed; N], usize)> {
        let mut depth = limit;
        loop {
            let (mut lists, has_items) = self.lists_and_has_items(topics, depth)?;
            if !has_items {
                return Ok((lists, 0));
            }
            let addresses: Vec<_> = lists.iter().flatten().map(|(_, address)| *address).collect();
            let mut unindexed = HashSet::new();
            for (address, label) in addresses.iter().zip(self.labels(&addresses)?) {
                if label.is_some_and(|(fields, _)| {
                    item::is_unindexed(fields.path.as_str(), fields.kind.as_deref())
                }) {
                    unindexed.insert(*address);
                }
            }
            let mut is_short = false;
            for list in &mut lists {
                let may_go_on = list.len() == depth;
                list.retain(|(_, address)| !unindexed.contains(address));
                is_short |= may_go_on && list.len() < limit;
                list.truncate(limit);
            }
            if !is_short || depth >= DEEPEST {
                return Ok((lists, unindexed.len()));
            }
            depth = DEEPEST.min(depth * 8);
        }
    }

    /// Returns the latest `limit` records under each topic, newest first. Some may be expired or
    /// overlaid.
    pub(crate) fn briefing_index<const N: usize>(
        &self,
        topics: [Topic; N],
        limit: usize,
    ) -> Result<[Listed; N]> {
        Ok(self.lists_and_has_items(topics, limit)?.0)
    }

    /// Returns all of one scope's records under a topic.
    pub(crate) fn listed_under(&self, slot: ViewIndex, topic: Topic) -> Result<Vec<Address>> {
        let span = self.places[slot].partition.span(Table::BriefingIndex, &[&[topic as u8]]);
        let rows = self.rows().scan(span.keys_only())?;
        rows.iter().map(|(key, _)| Ok((slot, Seq::from_be_bytes(key.tail()?)))).collect()
    }

    /// Returns one scope's live records, the earliest learned first. That is about the order in
    /// which they are stored, so a large scope's pages are each read once.
    pub(crate) fn live_in(&self, slot: ViewIndex) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for batch in self.listed_under(slot, Topic::Learned)?.chunks(BATCH) {
            let loaded = self.load(batch)?.into_iter().map(|found| found.record);
            records.extend(loaded.filter(|record| record.status() == Status::Live));
        }
        Ok(records)
    }

    /// Reads the lists, and in the same round trip whether the view has any items.
    fn lists_and_has_items<const N: usize>(
        &self,
        topics: [Topic; N],
        limit: usize,
    ) -> Result<([Listed; N], bool)> {
        let wanted: Vec<_> = (0..N)
            .flat_map(|topic| self.slots(None).into_iter().map(move |slot| (topic, slot)))
            .collect();
        let span = |(topic, slot): &(usize, ViewIndex)| {
            self.places[*slot]
                .partition
                .span(Table::BriefingIndex, &[&[topics[*topic] as u8]])
                .descending()
                .limit(limit)
        };
        let items = |slot: ViewIndex| {
            let partition = self.places[slot].partition;
            partition.span(Table::Paths, &[item::FOLDER.as_bytes(), b"/"]).keys_only().limit(1)
        };
        let spans = wanted.iter().map(span).chain(self.slots(None).into_iter().map(items));
        let mut found = self.rows().scan_many(&spans.collect::<Vec<_>>())?;
        let has_items = found.split_off(wanted.len()).iter().any(|rows| !rows.is_empty());
        let mut lists = [const { Vec::new() }; N];
        for ((topic, slot), rows) in wanted.iter().zip(found) {
            for (key, time) in rows {
                lists[*topic].push((
                    Timestamp::from_bytes(&time)?,
                    (*slot, Seq::from_be_bytes(key.tail()?)),
                ));
            }
        }
        for list in &mut lists {
            list.arrange_by_key(|(time, _)| std::cmp::Reverse(*time));
            list.truncate(limit);
        }
        Ok((lists, has_items))
    }
}

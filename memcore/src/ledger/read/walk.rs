//! Walks through the ordered rows of several scopes as one list, fetching only what is asked for.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::view::View;
use crate::ledger::rows::folder_index;
use crate::ledger::rows::tables::PathRow;
use crate::ledger::{Seq, Topic, ViewIndex};
use crate::model::codec::Codec;
use crate::model::{FactId, Filter, Result, Timestamp};
use crate::storage::{Row, Span, Table};

/// A record that a row names. It may be expired, overlaid or, for a view of the past, replaced.
pub(super) struct Entry {
    /// Its path, or its time as in a key.
    rank: Vec<u8>,
    pub(super) slot: ViewIndex,
    pub(super) seq: Seq,
    /// Only a walk by path knows it.
    pub(super) fact: Option<FactId>,
}

impl Entry {
    fn of(slot: ViewIndex, (key, value): &Row) -> Result<Self> {
        if key.is_in(Table::Paths) || key.is_in(Table::PastPaths) {
            let PathRow { fact, seq, .. } = PathRow::from_bytes(value)?;
            let path = key.rest().iter().copied().take_while(|byte| *byte != 0);
            return Ok(Self { rank: path.collect(), slot, seq, fact: Some(fact) });
        }
        let (rank, seq) = (key.tail::<16>()?[..8].to_vec(), Seq::from_be_bytes(key.tail()?));
        Ok(Self { rank, slot, seq, fact: None })
    }

    fn position(&self) -> (&[u8], ViewIndex, Seq) {
        (&self.rank, self.slot, self.seq)
    }
}

/// A place in the order of time.
pub(super) type Moment = (Timestamp, ViewIndex, Seq);

struct Stream {
    slot: ViewIndex,
    /// The rows that have not been fetched yet.
    rest: Span,
    fetched: VecDeque<Entry>,
}

pub(super) struct Walk<'v, 'a> {
    view: &'v View<'a>,
    streams: Vec<Stream>,
    descending: bool,
}

impl<'v, 'a> Walk<'v, 'a> {
    fn new(view: &'v View<'a>, spans: Vec<(ViewIndex, Span)>, descending: bool) -> Self {
        let stream = |(slot, span): (ViewIndex, Span)| Stream {
            slot,
            rest: Span { descending, ..span },
            fetched: VecDeque::new(),
        };
        Self { view, streams: spans.into_iter().map(stream).collect(), descending }
    }

    /// Walks the paths that start with `prefix`, after a path in a slot.
    pub(super) fn by_path(
        view: &'v View<'a>,
        slots: &[ViewIndex],
        prefix: &str,
        after: Option<(&str, ViewIndex)>,
    ) -> Self {
        let mut spans = Vec::new();
        for &slot in slots {
            let partition = view.places[slot].partition;
            for table in [Table::Paths].into_iter().chain(view.as_of.map(|_| Table::PastPaths)) {
                let mut span = partition.span(table, &[prefix.as_bytes()]);
                if let Some((path, last)) = after {
                    // A past path's key goes on with a zero, and no path has a byte below 2.
                    let beyond: &[u8] = if slot <= last { &[1] } else { &[] };
                    span.start = span.start.max(partition.key(table, &[path.as_bytes(), beyond]));
                }
                spans.push((slot, span));
            }
        }
        Self::new(view, spans, false)
    }

    /// Walks the current records in the filter's period: those of an indexed `folder`, or else all.
    pub(super) fn by_time(
        view: &'v View<'a>,
        slots: &[ViewIndex],
        folder: Option<&str>,
        filter: &Filter,
        after: Option<Moment>,
        descending: bool,
    ) -> Self {
        let span = |&slot: &ViewIndex| {
            let partition = view.places[slot].partition;
            let key = |at: Timestamp, seq: Seq| match folder {
                Some(folder) => folder_index::key(partition, folder, at, seq),
                None => partition.key(
                    Table::BriefingIndex,
                    &[&[Topic::Learned as u8], &at.sort_key(), &seq.to_be_bytes()],
                ),
            };
            let mut start = key(filter.since.unwrap_or(Timestamp::MIN), Seq::MIN);
            let mut end = key(filter.until.unwrap_or(Timestamp::MAX), Seq::MAX);
            if let Some((at, last, seq)) = after {
                let other = if slot < last { Seq::MAX } else { Seq::MIN };
                let boundary = key(at, if slot == last { seq } else { other });
                if descending {
                    end = end.min(boundary);
                } else {
                    start = start.max(boundary.successor());
                }
            }
            (slot, Span::between(start, end).keys_only())
        };
        Self::new(view, slots.iter().map(span).collect(), descending)
    }

    /// Returns the next `count` entries in one round trip. Fewer means that there are no more.
    pub(super) fn take(&mut self, count: usize) -> Result<Vec<Entry>> {
        self.fetch(count)?;
        let mut entries = Vec::new();
        while entries.len() < count {
            let fronts = self.streams.iter().enumerate();
            let fronts = fronts.filter_map(|(index, it)| Some((it.fetched.front()?, index)));
            let first = if self.descending {
                fronts.min_by_key(|(entry, _)| Reverse(entry.position()))
            } else {
                fronts.min_by_key(|(entry, _)| entry.position())
            };
            let Some((_, index)) = first else { break };
            entries.extend(self.streams[index].fetched.pop_front());
        }
        Ok(entries)
    }

    /// Gives each stream `count` entries, or all that it has left.
    fn fetch(&mut self, count: usize) -> Result<()> {
        let is_short = |it: &&mut Stream| it.fetched.len() < count && !it.rest.is_empty();
        let short: Vec<_> = self.streams.iter_mut().filter(is_short).collect();
        let spans: Vec<_> =
            short.iter().map(|it| it.rest.clone().limit(count - it.fetched.len())).collect();
        for (stream, rows) in short.into_iter().zip(self.view.rows().scan_many(&spans)?) {
            for row in &rows {
                stream.fetched.push_back(Entry::of(stream.slot, row)?);
            }
            match rows.last().filter(|_| stream.fetched.len() == count) {
                Some((last, _)) if self.descending => stream.rest.end = last.clone(),
                Some((last, _)) => stream.rest.start = last.successor(),
                None => stream.rest.start = stream.rest.end.clone(),
            }
        }
        Ok(())
    }
}

//! Takes a page from the logs of several scopes, by time. It reads each log only from where the
//! page starts, and stops once the page is full.

use std::collections::{BTreeMap, VecDeque};

use serde::Deserialize;

use super::audit::{LogEntry, LogFilter};
use crate::ledger::rows::log::{Entry, Link};
use crate::ledger::rows::tables::{self, State};
use crate::ledger::{Place, Seq};
use crate::model::{Result, Scope, Timestamp};
use crate::storage::Reader;

/// The most entries that are fetched from one log at once.
const BATCH: usize = 256;

/// The place of a [`LogEntry`] among those of every scope. It is read from the entry's own JSON.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
pub struct LogPosition {
    scope: Scope,
    seq: u64,
    time: Timestamp,
}

impl From<&LogEntry> for LogPosition {
    fn from(entry: &LogEntry) -> Self {
        Self { scope: entry.scope.clone(), seq: entry.seq, time: entry.time }
    }
}

/// What entries are ordered by. It rises along each scope's log.
type Rank<'a> = (Timestamp, Seq, &'a Scope);

struct Log<'a> {
    place: &'a Place,
    /// The entries that have not been fetched: those after `low`, up to `high`.
    low: u64,
    high: u64,
    fetched: VecDeque<(Seq, Entry)>,
}

/// Returns the first entries that the filter admits, from the oldest or from the newest.
pub(super) fn take<'a>(
    rows: &dyn Reader,
    places: &'a [Place],
    filter: &LogFilter,
    descending: bool,
) -> Result<Vec<(&'a Place, Seq, Entry)>> {
    let limit = filter.limit.unwrap_or(usize::MAX);
    let mut logs = open(rows, places, filter, descending)?;
    let mut count = (limit / logs.len().max(1)).clamp(1, BATCH);
    fetch(rows, &mut logs, count, descending)?;
    let ranked = |log: Log<'a>| {
        let rank = log.fetched.front().map(|(seq, entry)| (entry.time, *seq, &log.place.scope));
        Some((rank?, log))
    };
    let mut logs: BTreeMap<Rank<'a>, Log<'a>> = logs.into_iter().filter_map(ranked).collect();
    let mut page = Vec::new();
    while page.len() < limit
        && let Some((_, mut log)) = if descending { logs.pop_last() } else { logs.pop_first() }
        && let Some((seq, entry)) = log.fetched.pop_front()
        && filter.admits_time(entry.time)
    {
        page.extend(filter.admits(&entry).then_some((log.place, seq, entry)));
        if log.fetched.is_empty() && log.low < log.high && page.len() < limit {
            count = BATCH.min(count * 2).min(limit.max(BATCH / 8));
            fetch(rows, std::slice::from_mut(&mut log), count, descending)?;
        }
        logs.extend(ranked(log));
    }
    Ok(page)
}

/// Finds where the page starts in each log, by one binary search through all of them.
fn open<'a>(
    rows: &dyn Reader,
    places: &'a [Place],
    filter: &LogFilter,
    descending: bool,
) -> Result<Vec<Log<'a>>> {
    let after = filter.after.as_ref().map(|it| (it.time, Seq(it.seq), &it.scope));
    // It is true of a log's entries up to the start, and false from there on.
    let is_below = |rank: Rank<'_>| {
        if descending {
            filter.until.is_none_or(|until| rank.0 <= until) && after.is_none_or(|it| rank < it)
        } else {
            filter.since.is_some_and(|since| rank.0 < since) || after.is_some_and(|it| rank <= it)
        }
    };
    let keys: Vec<_> = places.iter().map(|place| place.partition.state_key()).collect();
    let mut searches = Vec::new();
    for (place, state) in places.iter().zip(rows.load_many::<State>(&keys)?) {
        let Some(State { entries, committed, .. }) = state else { continue };
        let below = if is_below((committed, entries, &place.scope)) {
            entries.0..entries.0
        } else if is_below((Timestamp::MIN, Seq::MIN, &place.scope)) {
            0..entries.0
        } else {
            0..0
        };
        searches.push((place, entries.0, below));
    }
    loop {
        let open: Vec<_> = searches.iter_mut().filter(|(_, _, it)| it.start < it.end).collect();
        if open.is_empty() {
            break;
        }
        let middles: Vec<_> = open
            .iter()
            .map(|(place, _, it)| (*place, Seq(it.start.midpoint(it.end) + 1)))
            .collect();
        let probed = middles.iter().zip(load(rows, &middles)?);
        for ((_, _, below), ((place, seq), entry)) in open.into_iter().zip(probed) {
            if is_below((entry.time, *seq, &place.scope)) {
                below.start = seq.0;
            } else {
                below.end = seq.0 - 1;
            }
        }
    }
    let mut logs = Vec::new();
    for (place, entries, below) in searches {
        let (low, high) = if descending { (0, below.start) } else { (below.start, entries) };
        logs.extend((low < high).then(|| Log { place, low, high, fetched: VecDeque::new() }));
    }
    Ok(logs)
}

/// Fetches the next `count` entries of each log, in one round trip.
fn fetch(rows: &dyn Reader, logs: &mut [Log<'_>], count: usize, descending: bool) -> Result<()> {
    let (mut owners, mut wanted) = (Vec::new(), Vec::new());
    for (index, log) in logs.iter_mut().enumerate() {
        for _ in 0..(log.high - log.low).min(count as u64) {
            owners.push(index);
            if descending {
                wanted.push((log.place, Seq(log.high)));
                log.high -= 1;
            } else {
                log.low += 1;
                wanted.push((log.place, Seq(log.low)));
            }
        }
    }
    for ((index, (_, seq)), entry) in owners.into_iter().zip(&wanted).zip(load(rows, &wanted)?) {
        logs[index].fetched.push_back((*seq, entry));
    }
    Ok(())
}

fn load(rows: &dyn Reader, wanted: &[(&Place, Seq)]) -> Result<Vec<Entry>> {
    let keys: Vec<_> = wanted.iter().map(|(place, seq)| place.partition.log_key(*seq)).collect();
    let entry = |link: Option<Link>| Ok(link.ok_or_else(|| tables::missing("a log entry"))?.entry);
    rows.load_many(&keys)?.into_iter().map(entry).collect()
}

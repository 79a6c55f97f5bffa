//! Takes a page from the logs of several scopes, by time. It reads each log only from where the
//! page starts, and stops once the page is full.

use serde::Deserialize;

use super::audit::{LogEntry, LogFilter};
use crate::ledger::rows::log::{Entry, Link};
use crate::ledger::rows::tables::{self, State};
use crate::ledger::{Place, Seq};
use crate::model::{Arrange, Result, Scope, Timestamp};
use crate::storage::Reader;

/// The most entries that are fetched from a log at first, and how each round multiplies that.
const FIRST_COUNT: usize = 256;
const GROWTH: usize = 4;
/// A round takes no further log once it has this many entries.
const ROUND: usize = 16_384;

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
    /// None of those comes before this rank, in the order of the page.
    bound: Rank<'a>,
    /// How many to fetch next.
    count: usize,
}

impl Log<'_> {
    /// Returns the positions of the next entries, which then count as fetched.
    fn advance(&mut self, count: usize, descending: bool) -> Vec<Seq> {
        let count = (self.high - self.low).min(count as u64);
        if descending {
            self.high -= count;
            (self.high + 1..=self.high + count).rev().map(Seq).collect()
        } else {
            self.low += count;
            (self.low - count + 1..=self.low).map(Seq).collect()
        }
    }
}

/// Returns the first entries that the filter admits, from the oldest or from the newest.
///
/// Each round reads, in one round trip, from the logs that are likeliest to add to the page. The
/// rounds grow quickly, so there are few of them however many logs the page draws on.
pub(super) fn take<'a>(
    rows: &dyn Reader,
    places: &'a [Place],
    filter: &LogFilter,
    descending: bool,
) -> Result<Vec<(&'a Place, Seq, Entry)>> {
    let limit = filter.limit.unwrap_or(usize::MAX);
    let order = |one: &Rank<'_>, other: &Rank<'_>| {
        if descending { other.cmp(one) } else { one.cmp(other) }
    };
    let is_in_period = |time: Timestamp| match descending {
        true => filter.since.is_none_or(|since| since <= time),
        false => filter.until.is_none_or(|until| time <= until),
    };
    let mut logs = open(rows, places, filter, descending)?;
    let first_count = (limit / logs.len().max(1)).clamp(1, FIRST_COUNT);
    logs.iter_mut().for_each(|log| log.count = first_count);
    let (mut page, mut width) = (Vec::<(Rank<'a>, &'a Place, Entry)>::new(), limit);
    loop {
        let room = |log: &Log<'_>| {
            limit - page.partition_point(|(rank, ..)| order(rank, &log.bound).is_le())
        };
        logs.retain(|log| log.low < log.high && is_in_period(log.bound.0) && room(log) > 0);
        logs.arrange_by(|one, other| order(&one.bound, &other.bound));
        let (mut owners, mut wanted) = (Vec::new(), Vec::new());
        for (index, log) in logs.iter_mut().enumerate().take(width) {
            let most = if filter.names_an_author() { usize::MAX } else { room(log) };
            for seq in log.advance(log.count.min(most), descending) {
                owners.push(index);
                wanted.push((log.place, seq));
            }
            log.count = ROUND.min(log.count * GROWTH);
            if wanted.len() >= ROUND {
                break;
            }
        }
        if wanted.is_empty() {
            return Ok(page.into_iter().map(|(rank, place, it)| (place, rank.1, it)).collect());
        }
        let entries = wanted.iter().zip(load(rows, &wanted)?);
        for (index, (&(place, seq), entry)) in owners.into_iter().zip(entries) {
            let rank = (entry.time, seq, &place.scope);
            logs[index].bound = rank;
            page.extend(filter.admits(&entry).then_some((rank, place, entry)));
        }
        page.arrange_by(|one, other| order(&one.0, &other.0));
        page.truncate(limit);
        width = width.saturating_mul(GROWTH);
    }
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
        // No entry of a log is newer than its last, so most logs need not be read for the newest.
        let (time, seq) =
            if descending { (committed, entries) } else { (Timestamp::MIN, Seq::MIN) };
        searches.push((
            Log { place, low: 0, high: entries.0, bound: (time, seq, &place.scope), count: 1 },
            below,
        ));
    }
    loop {
        let open: Vec<_> = searches.iter_mut().filter(|(_, it)| it.start < it.end).collect();
        if open.is_empty() {
            break;
        }
        let middles: Vec<_> =
            open.iter().map(|(log, it)| (log.place, Seq(it.start.midpoint(it.end) + 1))).collect();
        let probed = middles.iter().zip(load(rows, &middles)?);
        for ((_, below), ((place, seq), entry)) in open.into_iter().zip(probed) {
            if is_below((entry.time, *seq, &place.scope)) {
                below.start = seq.0;
            } else {
                below.end = seq.0 - 1;
            }
        }
    }
    let mut logs = Vec::new();
    for (mut log, below) in searches {
        *(if descending { &mut log.high } else { &mut log.low }) = below.start;
        logs.extend((log.low < log.high).then_some(log));
    }
    Ok(logs)
}

fn load(rows: &dyn Reader, wanted: &[(&Place, Seq)]) -> Result<Vec<Entry>> {
    let keys: Vec<_> = wanted.iter().map(|(place, seq)| place.partition.log_key(*seq)).collect();
    let entry = |link: Option<Link>| Ok(link.ok_or_else(|| tables::missing("a log entry"))?.entry);
    rows.load_many(&keys)?.into_iter().map(entry).collect()
}

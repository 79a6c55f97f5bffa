//! The concerns that the last scan found. A scan reads every note, so it has a thread of its own,
//! and a page waits for it only in a store where it is quick.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use memcore::Result;
use parking_lot::{Condvar, Mutex};

const QUICK: Duration = Duration::from_millis(250);
/// How long after a scan has begun a page may still wait for it.
const PATIENCE: Duration = Duration::from_secs(1);
/// While agents write, slow scans rest this many times as long as they take.
const REST: u32 = 3;
/// Files change and time passes with no change to the store, so it is scanned anyway, but seldom.
const IDLE_REST: u32 = 30;
const LEAST_IDLE_REST: Duration = Duration::from_secs(5);

pub struct Inbox<T> {
    state: Mutex<State<T>>,
    scanned: Condvar,
}

struct State<T> {
    last: Option<Scan<T>>,
    /// When the scan that is under way began.
    began: Option<Instant>,
    /// The concerns that were settled here, each with the version of the store that has that.
    settled: Vec<(String, u64)>,
}

struct Scan<T> {
    found: Result<Arc<T>>,
    version: u64,
    ended: Instant,
    took: Duration,
}

pub struct Reading<T> {
    /// There is nothing until the first scan ends.
    pub found: Option<Result<Arc<T>>>,
    /// Whether the scan saw the store as it is.
    pub is_current: bool,
    /// The concerns that have been settled since.
    pub settled: Vec<String>,
}

impl<T: Send + Sync + 'static> Inbox<T> {
    pub fn new() -> Arc<Self> {
        let state = State { last: None, began: None, settled: Vec::new() };
        Arc::new(Self { state: Mutex::new(state), scanned: Condvar::new() })
    }

    /// Returns what is known of the store at `version`, and starts `scan` if one is due.
    pub fn read(
        self: &Arc<Self>,
        version: u64,
        may_wait: bool,
        scan: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Reading<T> {
        let (mut state, mut scan) = (self.state.lock(), Some(scan));
        loop {
            if state.is_due(version)
                && let Some(scan) = scan.take()
            {
                let inbox = self.clone();
                let started = thread::Builder::new().spawn(move || inbox.scan(version, scan));
                state.began = started.ok().map(|_| Instant::now());
            }
            let is_quick = state.last.as_ref().is_none_or(|last| last.took < QUICK);
            let Some(began) = state.began.filter(|_| may_wait && is_quick) else { break };
            if self.scanned.wait_until(&mut state, began + PATIENCE).timed_out() {
                break;
            }
            if state.last.as_ref().is_some_and(|last| last.version >= version) {
                break;
            }
        }
        Reading {
            found: state.last.as_ref().map(|last| last.found.clone()),
            is_current: state.last.as_ref().is_some_and(|last| last.version >= version),
            settled: state.settled.iter().map(|(id, _)| id.clone()).collect(),
        }
    }

    fn scan(&self, version: u64, scan: impl FnOnce() -> Result<T>) {
        let began = Instant::now();
        let found = scan().map(Arc::new);
        let mut state = self.state.lock();
        state.last = Some(Scan { found, version, ended: Instant::now(), took: began.elapsed() });
        state.began = None;
        state.settled.retain(|(_, since)| version < *since);
        self.scanned.notify_all();
    }

    /// Leaves a concern out until a scan has seen this version of the store. That scan does not
    /// wait for its turn, since the operator is waiting.
    pub fn settle(&self, concern: &str, version: u64) {
        self.state.lock().settled.push((concern.to_owned(), version));
    }

    /// Takes back [`settle`](Self::settle), and still hurries the next scan.
    pub fn reopen(&self, concern: &str, version: u64) {
        self.state.lock().settled.retain(|(id, _)| id != concern);
        self.settle("", version);
    }
}

impl<T> State<T> {
    fn is_due(&self, version: u64) -> bool {
        let has_rested = |last: &Scan<T>| match last.ended.elapsed() {
            _ if !self.settled.is_empty() => true,
            rest if last.version < version => last.took < QUICK || rest >= last.took * REST,
            rest => rest >= LEAST_IDLE_REST.max(last.took * IDLE_REST),
        };
        self.began.is_none() && self.last.as_ref().is_none_or(has_rested)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn found(reading: &Reading<u32>) -> Option<u32> {
        reading.found.clone().map(|found| *found.unwrap())
    }

    fn wait_for_scan(inbox: &Inbox<u32>) {
        let mut state = inbox.state.lock();
        inbox.scanned.wait_while(&mut state, |state| state.began.is_some());
    }

    #[test]
    fn a_slow_scan_holds_up_no_page_and_brings_back_nothing_that_was_settled() {
        let inbox = Inbox::new();
        let start = |version| {
            let (finish, finished) = mpsc::channel();
            (inbox.read(version, true, move || Ok(finished.recv().unwrap())), finish)
        };
        let (first, finish) = start(1);
        assert_eq!(found(&first), None);
        inbox.settle("overlap-1", 2);
        finish.send(10).unwrap();
        wait_for_scan(&inbox);

        let (second, finish) = start(2);
        assert_eq!((found(&second), second.is_current), (Some(10), false));
        assert_eq!(second.settled, ["overlap-1"]);
        finish.send(20).unwrap();
        wait_for_scan(&inbox);

        let third = inbox.read(2, false, || Ok(30));
        assert_eq!((found(&third), third.is_current, third.settled.len()), (Some(20), true, 0));
    }
}

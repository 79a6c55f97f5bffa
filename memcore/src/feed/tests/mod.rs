//! Tests of the feed, which drive it through the whole library.

mod rules;
mod wording;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use crate::{Draft, Identity, Memory, ScopeKind, Store, Timestamp};

const HOUR: Duration = Duration::from_secs(3600);

/// A store with a clock that moves only when it is told to.
struct World {
    store: Store,
    /// The handle whose feed is tested. It is on a branch.
    reader: Memory,
    /// Another agent, on the trunk.
    writer: Memory,
    micros: Arc<AtomicI64>,
}

impl World {
    fn new() -> Self {
        let start: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        let micros = Arc::new(AtomicI64::new(start.as_micros()));
        let clock = Arc::clone(&micros);
        let options =
            Store::options().clock(move || Timestamp::from_micros(clock.load(Ordering::Relaxed)));
        let store = options.in_memory().unwrap();
        let shop = Identity::new().user("me").workspace("shop");
        let reader = store.memory(shop.clone().agent("reader").branch("topic")).unwrap();
        let writer = store.memory(shop.agent("writer")).unwrap();
        Self { store, reader, writer, micros }
    }

    fn wait(&self, span: Duration) {
        self.micros.fetch_add(span.as_micros() as i64, Ordering::Relaxed);
    }
}

fn shared(text: impl Into<String>) -> Draft {
    Draft::new(text).scope(ScopeKind::Workspace)
}

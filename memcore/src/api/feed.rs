//! A model context's feed.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::Memory;
use super::store::catch_panic;
use crate::feed::{self, Cue, Delivery, Showing, Shown};
use crate::ledger::{Actor, View};
use crate::model::{Id, Result};
use crate::render::Budget;
use crate::storage::{Reader, Snapshot};

/// What one model context has been shown. It offers what is worth reading, never twice, and reports
/// corrections to what it offered before.
///
/// It never writes to the store. To carry it between processes, keep its [`state`](Self::state).
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let store = memcore::Store::open(folder.path())?;
/// # let memory = store.memory(memcore::Identity::new().agent("a"))?;
/// let fact = memory.remember("fleetup strands every cursor.")?;
/// let mut feed = memory.feed();
/// assert!(feed.surface("please run fleetup now")?.text.contains("strands"));
/// assert!(feed.surface("ok, go on")?.text.is_empty());
///
/// memory.supersede(&fact, "Cursors survive fleetup.")?;
/// assert!(feed.surface("ok, go on")?.text.contains("has been corrected"));
/// # Ok::<(), memcore::Error>(())
/// ```
#[derive(Clone)]
pub struct Feed {
    memory: Memory,
    shown: Shown,
    /// An account of its deliveries, while a conversation wants one.
    pub(crate) account: Option<Vec<Showing>>,
    /// The snapshot that the steps for one event share.
    rows: Option<Arc<Snapshot>>,
}

impl Memory {
    /// Creates a feed for a context that has been shown nothing.
    pub fn feed(&self) -> Feed {
        Feed { memory: self.clone(), shown: Shown::default(), account: None, rows: None }
    }

    /// Resumes a feed from its saved [`state`](Feed::state).
    ///
    /// # Errors
    /// `InvalidInput` if the state is damaged, or is that of another user, workspace, agent or
    /// session. `UnsupportedFormat` if it is in a form that this version does not read.
    pub fn resume_feed(&self, state: &str) -> Result<Feed> {
        Ok(Feed {
            memory: self.clone(),
            shown: Shown::from_state(state, &self.actor)?,
            account: None,
            rows: None,
        })
    }
}

impl Feed {
    /// Lists the view's records, one on each line: pinned, recently corrected, recently learned,
    /// needing attention, then the rest. The text fits [`Budget::BRIEFING`] and says what it left
    /// out.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub fn briefing(&mut self) -> Result<Delivery> {
        self.briefing_within(Budget::BRIEFING)
    }

    /// Returns a [`briefing`](Self::briefing) that fits `budget`.
    ///
    /// # Errors
    /// `InvalidInput` if the budget is too small to hold a record.
    pub fn briefing_within(&mut self, budget: Budget) -> Result<Delivery> {
        self.deliver("briefing", |view, actor, shown| feed::briefing(view, actor, shown, budget))
    }

    /// Returns corrections to what was shown earlier, whatever the cue is about, and then the few
    /// records worth reading now. Usually there is nothing.
    ///
    /// # Errors
    /// `TooLarge` if the cue is over the [`limits`](crate::limits).
    pub fn surface(&mut self, cue: impl Into<Cue>) -> Result<Delivery> {
        let cue = cue.into();
        self.deliver("surface", |view, actor, shown| feed::surface(view, actor, shown, &cue))
    }

    /// Returns the corrections to a text that the context is about to send, once for each claim.
    pub(crate) fn check_outgoing(&mut self, text: &str, budget: Budget) -> Result<Delivery> {
        self.deliver("outgoing", |view, actor, shown| {
            feed::check_outgoing(view, actor, shown, text, budget)
        })
    }

    /// Notes records that the context has read or written by other means, such as a recall or the
    /// memory tool. They are not offered again, and corrections to them are reported.
    ///
    /// # Errors
    /// `NotFound`, noting none of them, if one is not in the view.
    pub fn mark_shown(&mut self, ids: impl IntoIterator<Item = impl Into<Id>>) -> Result<()> {
        let ids: Vec<Id> = ids.into_iter().map(Into::into).collect();
        self.memory.with_view(|view| {
            for found in view.rows().side_by_side(&ids, |id| view.get(id))? {
                self.shown.mark_read(&view, &found);
            }
            Ok(())
        })
    }

    /// Says in words why `cue` would or would not surface a record. It changes nothing.
    ///
    /// # Errors
    /// `NotFound` if the record is not in the view.
    pub fn explain(&self, cue: impl Into<Cue>, id: impl Into<Id>) -> Result<String> {
        self.memory.with_view(|view| {
            feed::explain(&view, &self.memory.actor, &self.shown, &cue.into(), &id.into())
        })
    }

    /// Returns the state to pass to [`Memory::resume_feed`]. It is short and holds no record
    /// content.
    pub fn state(&self) -> String {
        self.shown.to_state(&self.memory.actor)
    }

    /// Takes several steps on one snapshot of a server, so that they share their round trips. `steps`
    /// may be called more than once, each time with the feed as it was.
    pub(crate) fn together<T>(&mut self, steps: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        if self.memory.store.location().folder().is_some() {
            return steps(self);
        }
        let snapshot = Arc::new(self.memory.store.snapshot()?);
        let rows: &dyn Reader = &**snapshot;
        let (feed, outcome) = rows.rehearsed(|| {
            let mut feed = Self { rows: Some(snapshot.clone()), ..self.clone() };
            steps(&mut feed).map(|outcome| (feed, outcome))
        })?;
        *self = Self { rows: None, ..feed };
        Ok(outcome)
    }

    /// Takes a step that shows something. Its span holds only numbers, never a cue or a note.
    fn deliver(
        &mut self,
        name: &'static str,
        step: impl Fn(&View<'_>, &Actor, &mut Shown) -> Result<Delivery>,
    ) -> Result<Delivery> {
        let _span = tracing::debug_span!("feed", step = name).entered();
        let start = Instant::now();
        let delivery = self.advance(step)?;
        if let Some(account) = &mut self.account {
            account.extend(Showing::all_in(&delivery, name == "briefing"));
        }
        tracing::debug!(
            records = delivery.records.len(),
            notices = delivery.notices.len(),
            omitted = delivery.omitted,
            bytes = delivery.text.len(),
            intercept = delivery.intercept,
            elapsed = ?start.elapsed(),
            "delivered"
        );
        Ok(delivery)
    }

    /// Runs `step` on a copy of the state, and keeps the copy only on success. A call that fails
    /// has shown nothing, so it must not change the state.
    fn advance(
        &mut self,
        step: impl Fn(&View<'_>, &Actor, &mut Shown) -> Result<Delivery>,
    ) -> Result<Delivery> {
        let take = |rows: &dyn Reader| {
            let (actor, now) = (&self.memory.actor, self.memory.store.now());
            self.memory.anticipate_search(rows);
            rows.rehearsed(|| {
                let mut shown = self.shown.clone();
                let delivery = step(&View::new(rows, &actor.places, now)?, actor, &mut shown)?;
                Ok(Some((delivery, shown)))
            })
        };
        let taken = match &self.rows {
            Some(snapshot) => {
                let rows: &dyn Reader = &***snapshot;
                catch_panic(|| rows.or_guess(|| take(rows)))?
            }
            None => self.memory.store.read(take)?,
        };
        let Some((delivery, shown)) = taken else { return Ok(Delivery::default()) };
        self.shown = shown;
        Ok(delivery)
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("memory", &self.memory).finish_non_exhaustive()
    }
}

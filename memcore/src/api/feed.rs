//! A model context's feed.

use std::fmt;
use std::time::Instant;

use super::Memory;
use crate::feed::{self, Cue, Delivery, Showing, Shown};
use crate::ledger::{Actor, View};
use crate::model::{Id, Result};
use crate::render::Budget;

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
}

impl Memory {
    /// Creates a feed for a context that has been shown nothing.
    pub fn feed(&self) -> Feed {
        Feed { memory: self.clone(), shown: Shown::default(), account: None }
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
        self.advance(|view, _, shown| {
            ids.into_iter().try_for_each(|id| {
                let found = view.get(&id.into())?;
                shown.mark_read(view, &found);
                Ok(())
            })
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

    /// Takes a step that shows something. Its span holds only numbers, never a cue or a note.
    fn deliver(
        &mut self,
        name: &'static str,
        step: impl FnOnce(&View<'_>, &Actor, &mut Shown) -> Result<Delivery>,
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
    fn advance<T>(
        &mut self,
        step: impl FnOnce(&View<'_>, &Actor, &mut Shown) -> Result<T>,
    ) -> Result<T> {
        let mut shown = self.shown.clone();
        let result = self.memory.with_view(|view| step(&view, &self.memory.actor, &mut shown))?;
        self.shown = shown;
        Ok(result)
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("memory", &self.memory).finish_non_exhaustive()
    }
}

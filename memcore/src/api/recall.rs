//! A handle's calls for finding and checking records.

use super::{Memory, Transaction, for_models};
use crate::attention::{self, Freshness, Hit};
use crate::ledger::{Correction, Reach, View};
use crate::model::{Draft, Id, Record, Result, limits};
use crate::render::{self, Advice, Lines};
use crate::search::Query;

impl Memory {
    /// Returns the live records that best match some text, best first. Wording that only an earlier
    /// version had leads to the current one. With an embedder, meaning counts too.
    ///
    /// # Errors
    /// `TooLarge` if the query or its limit is over the [`limits`](crate::limits).
    pub fn recall(&self, query: impl Into<Query>) -> Result<Vec<Hit>> {
        let query = self.store.with_meaning(query);
        self.store.read(|rows| {
            self.anticipate_search(rows);
            let view = View::new(rows, &self.actor.places, self.store.now())?;
            attention::recall(&view, &self.actor, &query)
        })
    }

    /// Renders hits as text for a model, fenced and labelled as a feed's are. The text is empty if
    /// there are no hits. It also names the notes that overlap them, if the store can be read.
    pub fn render(&self, hits: &[Hit]) -> String {
        self.with_view(|view| for_models::hits(&view, &self.actor, hits))
            .unwrap_or_else(|_| render::render_hits(hits, &Lines::default(), self.store.now()))
    }

    /// Renders a whole record as text for a model, fenced and labelled as [`render`](Self::render)
    /// does. A long one comes in pages, counted from 1, and each says how many there are.
    ///
    /// The text of one that is neither live nor proposed is withheld. The model is told so, and is
    /// given the current version if there is one.
    ///
    /// # Errors
    /// `InvalidInput` if there is no such page. Otherwise as for [`get`](Self::get).
    pub fn render_record(&self, record: &Record, page: usize) -> Result<String> {
        Ok(for_models::read(self, record, page)?.0)
    }

    /// Renders records as text for a model, one on each line, fenced and labelled as a briefing's
    /// are. The text of one that is neither live nor proposed is withheld.
    ///
    /// # Errors
    /// `NotFound` if one is not in the view.
    pub fn render_list(&self, records: &[Record]) -> Result<String> {
        self.with_view(|view| for_models::list(&view, &self.actor, records))
    }

    /// Checks whether a record still holds. Cited files are read now, and no command is run.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn freshness(&self, id: impl Into<Id>) -> Result<Freshness> {
        self.with_view(|view| attention::freshness_of(&view, &self.actor, &id.into()))
    }

    /// Returns the live records that are stale, due for a recheck or divergent, newest first.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub fn needing_attention(&self) -> Result<Vec<(Record, Freshness)>> {
        self.with_view(|view| attention::needing_attention(&view, &self.actor, None))
    }

    /// Returns the live records whose triggers or cited files cost more than one step of a feed
    /// will spend on them, each with the reason in words.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub(crate) fn over_budget(&self) -> Result<Vec<(Record, String)>> {
        self.with_view(|view| attention::over_budget(&view, &self.actor))
    }

    /// Returns the corrections and forgettings in this view whose retracted claims the text
    /// asserts, the latest first. A question, a denial and a refutation assert nothing.
    ///
    /// # Errors
    /// `TooLarge` if the text is longer than a record's or a query's may be.
    pub fn corrections_to(&self, text: &str) -> Result<Vec<Correction>> {
        let most = self.actor.max_text_bytes.max(limits::QUERY_BYTES);
        limits::check("the text", text.len(), most, "bytes")?;
        self.with_view(|view| attention::corrections_to(&view, text, Reach::All))
    }

    /// Returns advice on a draft, such as the live records that it probably repeats or corrects. It
    /// writes nothing.
    ///
    /// # Errors
    /// `InvalidInput` or `TooLarge` for a bad draft.
    pub fn advise(&self, draft: impl Into<Draft>) -> Result<Vec<Advice>> {
        let draft = draft.into();
        let meaning = self.meaning_of(&draft);
        self.with_view(|view| {
            let findings = attention::examine(&view, &self.actor, &draft, meaning)?;
            Ok(findings.into_iter().map(|finding| Advice::of(finding, view.now)).collect())
        })
    }
}

impl Transaction {
    /// As [`Memory::recall`]. The commit fails if any scope that it read has changed.
    pub fn recall(&mut self, query: impl Into<Query>) -> Result<Vec<Hit>> {
        let query = self.memory.store.with_meaning(query);
        self.read_whole_scopes(query.filter.scope, |view, actor| {
            attention::recall(view, actor, &query)
        })
    }
}

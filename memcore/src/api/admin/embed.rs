//! Catching up with the records that have no vectors.

use serde::Serialize;

use super::Admin;
use crate::api::catch_panic;
use crate::api::meaning::{Job, LOADED, Pending, groups};
use crate::index::vectors::{Embedder, Patience};
use crate::ledger::vectors::{self, Work};
use crate::ledger::{Place, admin};
use crate::model::{Error, ErrorKind, Result};

/// An embedder that fails on this many records in a row is taken to be at fault itself.
const MOST_FAILURES: usize = 8;

/// How to embed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Embed {
    dry_run: bool,
    prune: bool,
}

impl Embed {
    /// Embeds every live record that has no vectors of the store's embedder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only counts the records that lack vectors.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// First deletes the vectors of every other model, and those of another size.
    pub fn prune(mut self, prune: bool) -> Self {
        self.prune = prune;
        self
    }
}

/// What was embedded, and what was not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct EmbedReport {
    /// The name of the embedder's model.
    pub model: String,
    /// The records that gained vectors.
    pub embedded: usize,
    /// The records that were not sent, because they hold what looks like a secret.
    pub withheld: usize,
    /// The records that still lack vectors: all in a dry run, else those that the embedder refused.
    pub remaining: usize,
}

impl Admin {
    /// Embeds the live records that lack vectors, such as those written with no embedder. It
    /// commits as it goes and holds no lock while it embeds, so it may be stopped and run again.
    ///
    /// # Errors
    /// `InvalidInput` if the store was opened with no embedder. `Storage` if the embedder fails,
    /// and `Busy` if it is too slow. `UnsupportedFormat` on PostgreSQL until it is upgraded.
    pub fn embed(&self, options: Embed) -> Result<EmbedReport> {
        self.embed_with_progress(options, |_, _| {})
    }

    /// Runs [`embed`](Self::embed), calling `progress` with the records done and their total.
    pub fn embed_with_progress(
        &self,
        options: Embed,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<EmbedReport> {
        let store = &self.store;
        let embedder = store.embedder().ok_or_else(|| {
            Error::invalid("the store was opened with no embedder").with_hint("open it with one")
        })?;
        catch_panic(|| {
            let longest = embedder.longest_wait().max(store.wait_options().timeout);
            let patience = Patience::insisting(store.wait_options(), longest);
            let places = store.read(|rows| {
                rows.check_upgraded("the index of vectors")?;
                admin::places(rows)
            })?;
            let model = embedder.name_within(&patience)?;
            if options.prune && !options.dry_run {
                let kept = (model.as_str(), embedder.calibration(&patience)?.dimensions());
                for place in &places {
                    store.write_unembedded(|commit| vectors::prune(commit, place, kept))?;
                }
            }
            let compare = |place| self.compare(embedder, &model, place);
            let all = places.iter().map(compare).collect::<Result<Vec<_>>>()?;

            let (mut done, total) = (0, all.iter().map(|work| work.lacking.len()).sum());
            let mut tally =
                Tally { report: EmbedReport { model, ..Default::default() }, ..Default::default() };
            progress(done, total);
            for work in &all {
                if !work.ended.is_empty() && !options.dry_run {
                    store.write_unembedded(|commit| vectors::remove(commit, work))?;
                }
                for records in work.lacking.chunks(LOADED) {
                    let mut job = Job::new(store, embedder, &patience, &work.place)?;
                    let (pending, withheld) = job.prepare(records)?;
                    tally.report.withheld += withheld;
                    done += records.len() - pending.len();
                    for group in groups(&pending) {
                        if options.dry_run {
                            tally.report.remaining += group.len();
                        } else {
                            tally.embed(&mut job, group)?;
                        }
                        done += group.len();
                        progress(done, total);
                    }
                }
            }
            progress(done, total);
            tally.finish()
        })
    }

    fn compare(&self, embedder: &Embedder, model: &str, place: &Place) -> Result<Work> {
        self.store.read(|rows| {
            let shelf = embedder.shelves(rows, &[place.partition], model)?.pop().flatten();
            Work::of_scope(rows, place, shelf.as_deref(), self.store.now())
        })
    }
}

#[derive(Default)]
struct Tally {
    report: EmbedReport,
    failure: Option<Error>,
    failures_in_a_row: usize,
}

impl Tally {
    /// If a group fails, its records are tried alone, so that one that the model refuses does not
    /// hold back the rest.
    fn embed(&mut self, job: &mut Job<'_>, group: &[Pending]) -> Result<()> {
        match job.embed(group) {
            Ok(count) => {
                self.report.embedded += count;
                self.failures_in_a_row = 0;
                Ok(())
            }
            Err(error) if error.kind() != ErrorKind::Storage => Err(error),
            Err(_) if group.len() > 1 => group.chunks(1).try_for_each(|one| self.embed(job, one)),
            Err(error) if self.failures_in_a_row + 1 == MOST_FAILURES => Err(error),
            Err(error) => {
                self.report.remaining += 1;
                self.failures_in_a_row += 1;
                self.failure = Some(error);
                Ok(())
            }
        }
    }

    /// Returns the report, unless every record that was tried has failed.
    fn finish(self) -> Result<EmbedReport> {
        match self.failure {
            Some(error) if self.report.embedded == 0 => return Err(error),
            Some(error) => tracing::warn!("some records were not embedded, because {error}"),
            None => {}
        }
        Ok(self.report)
    }
}

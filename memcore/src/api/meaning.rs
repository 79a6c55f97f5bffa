//! What a store does with its embedder: it embeds queries, drafts and what has just been written.
//!
//! None of that can fail a call. Each failure is a warning, and the call goes on with words.

use super::{Memory, Store, catch_panic};
use crate::index::vectors::{self, Calibration, Direction, Embedder, Entry, Kind, Patience};
use crate::index::vectors::{inputs, writer};
use crate::ledger::Place;
use crate::ledger::vectors::{self as ledger, Current, Touched};
use crate::model::{Draft, ErrorKind, FactId, Result, item, limits};
use crate::search::{Meaning, Query};

/// Records are loaded this many at a time.
pub(super) const LOADED: usize = 256;
/// Vectors are committed once about this many have been made.
const COMMITTED: usize = 64;

impl Memory {
    /// Returns this handle with another embedder.
    pub(crate) fn with_embedder(&self, embedder: Embedder) -> Self {
        Self { store: self.store.with_embedder(embedder), actor: self.actor.clone() }
    }

    /// Embeds a draft's first passage, as it would be once it is written.
    pub(super) fn meaning_of(&self, draft: &Draft) -> Option<Meaning> {
        self.store.meaning(Kind::Passage, || {
            let (fact, fits) = (FactId([0; 16]), draft.text.len() <= self.actor.max_text_bytes);
            let draft = draft.written_by(self.identity());
            // Whoever goes on to use a bad draft says what is wrong with it.
            match fits.then(|| draft.to_content(fact, None, self.store.now())) {
                Some(Ok(content)) if !item::is_reserved(content.fields.path.as_str()) => {
                    Ok(inputs::of_record(&content, fact, true)?.into_iter().next())
                }
                _ => Ok(None),
            }
        })
    }
}

impl Store {
    /// Returns the query with its vector. Call it before a snapshot is taken, if that can be done.
    pub(crate) fn with_meaning(&self, query: impl Into<Query>) -> Query {
        let mut query = query.into();
        query.meaning = self.meaning(Kind::Query, || {
            let is_askable = query.text.len() <= limits::QUERY_BYTES && query.limit > 0;
            let has_words = query.text.contains(char::is_alphanumeric);
            (is_askable && has_words).then(|| inputs::of_query(&query.text)).transpose()
        });
        query
    }

    fn meaning(
        &self,
        kind: Kind,
        text: impl FnOnce() -> Result<Option<String>>,
    ) -> Option<Meaning> {
        let embedder = self.embedder()?;
        let embedded = catch_panic(|| {
            let Some(text) = text()? else { return Ok(None) };
            let patience = Patience::within(self.wait_options(), embedder.longest_wait());
            let texts = [text];
            let embed = |kind| -> Result<_> {
                Ok(Direction::of(&embedder.embed(kind, &texts, &patience)?.concat()))
            };
            let query = embed(Kind::Query)?;
            let passage = (kind == Kind::Passage).then(|| embed(kind)).transpose()?;
            let model = embedder.name_within(&patience)?;
            if let Some(passage) = &passage {
                writer::check_size(&model, passage.dimensions(), query.dimensions())?;
            }
            Ok(Some(Meaning { embedder: embedder.clone(), model, query, passage }))
        });
        embedded
            .inspect_err(|error| tracing::warn!("searched by words alone, because {error}"))
            .ok()?
    }

    /// Embeds the records that a commit wrote, and drops the vectors of those that it ended.
    pub(super) fn embed_written(&self, touched: &Touched) {
        let Some(embedder) = self.embedder().filter(|_| !touched.is_empty()) else { return };
        let patience = Patience::within(self.wait_options(), embedder.longest_wait());
        let embedded = catch_panic(|| {
            let all = self.read(|rows| {
                rows.check_upgraded("the index of vectors")?;
                touched.work(rows, self.now())
            })?;
            for work in all {
                // An ended record's vectors may serve its successor, so they go last.
                if !work.lacking.is_empty() {
                    let mut job = Job::new(self, embedder, &patience, &work.place)?;
                    job.earlier = self.read(|rows| {
                        vectors::entries(rows, work.place.partition, &job.model, &work.ended)
                    })?;
                    for records in work.lacking.chunks(LOADED) {
                        let (pending, _) = job.prepare(records)?;
                        groups(&pending).try_for_each(|group| job.embed(group).map(drop))?;
                    }
                }
                if !work.ended.is_empty() {
                    self.write_unembedded(|commit| ledger::remove(commit, &work))?;
                }
            }
            Ok(())
        });
        if let Err(error) = embedded {
            tracing::warn!("a write was stored without all of its vectors, because {error}");
        }
    }
}

/// A record that is about to be embedded.
pub(super) struct Pending {
    record: Current,
    entry: Entry,
    /// None is left if the entry has its vectors already.
    texts: Vec<String>,
}

/// Splits records into those that are embedded and committed together.
pub(super) fn groups(mut pending: &[Pending]) -> impl Iterator<Item = &[Pending]> {
    std::iter::from_fn(move || {
        let mut texts = 0;
        let is_last = |it: &Pending| {
            texts += it.texts.len();
            texts >= COMMITTED
        };
        let count = pending.iter().position(is_last).map_or(pending.len(), |last| last + 1);
        pending.split_off(..count).filter(|group| !group.is_empty())
    })
}

/// The embedding of some of one scope's records.
pub(super) struct Job<'a> {
    store: &'a Store,
    embedder: &'a Embedder,
    patience: &'a Patience,
    place: &'a Place,
    model: String,
    calibration: Option<Calibration>,
    /// Entries whose vectors serve any record with the same texts.
    earlier: Vec<Entry>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        store: &'a Store,
        embedder: &'a Embedder,
        patience: &'a Patience,
        place: &'a Place,
    ) -> Result<Self> {
        let model = embedder.name_within(patience)?;
        let calibration = store.read(|rows| vectors::calibration(rows, place.partition, &model))?;
        Ok(Self { store, embedder, patience, place, model, calibration, earlier: Vec::new() })
    }

    /// Returns those of these records that have something to embed, and how many hold a secret.
    pub(super) fn prepare(&self, records: &[Current]) -> Result<(Vec<Pending>, usize)> {
        let (mut pending, mut withheld) = (Vec::new(), 0);
        for (record, version) in self.store.read(|rows| ledger::load(rows, self.place, records))? {
            let Some(content) = version.content() else { continue };
            match inputs::of_record(content, version.header.fact, version.header.untrusted) {
                Ok(texts) if texts.is_empty() => {}
                Ok(mut texts) => {
                    let is_item = item::is_reserved(content.fields.path.as_str());
                    let mut entry = Entry::new(record.seq.0, version.id, is_item, &texts);
                    entry.inherit(&self.earlier);
                    texts.retain(|_| !entry.has_vectors());
                    pending.push(Pending { record, entry, texts });
                }
                Err(error) if error.kind() == ErrorKind::SecretDetected => withheld += 1,
                Err(error) => return Err(error),
            }
        }
        Ok((pending, withheld))
    }

    /// Embeds a group and commits its vectors. Returns how many records gained some.
    pub(super) fn embed(&mut self, group: &[Pending]) -> Result<usize> {
        let texts: Vec<_> = group.iter().flat_map(|it| &it.texts).cloned().collect();
        let vectors = self.embedder.embed(Kind::Passage, &texts, self.patience)?;
        let calibration = match &mut self.calibration {
            Some(known) => known,
            unknown => unknown.insert(self.embedder.calibration(self.patience)?),
        };
        if let Some(vector) = vectors.first() {
            writer::check_size(&self.model, calibration.dimensions(), vector.len())?;
        }
        let mut vectors = vectors.iter();
        let complete = |it: &Pending| {
            let mut entry = it.entry.clone();
            vectors.by_ref().take(it.texts.len()).for_each(|vector| entry.add(vector));
            (it.record, entry)
        };
        let entries: Vec<_> = group.iter().map(complete).collect();
        let (place, model) = (self.place, (self.model.as_str(), &*calibration));
        self.store.write_unembedded(|commit| ledger::store(commit, place, model, &entries))
    }
}

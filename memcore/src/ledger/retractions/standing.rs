//! Which retractions still stand in a view, and which of them a text runs against.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;

use super::edits::{correcting, edits_of};
use super::lookup::{Reach, Shelves};
use crate::index::claims::{self, Claim, Sentence};
use crate::ledger::read::fact_heads::ScopedHead;
use crate::ledger::rows::tables::{self, Base, Head};
use crate::ledger::{Address, LoadedRecord, View, ViewIndex};
use crate::model::{Author, Digest, FactId, Record, Result, Status, Timestamp};

/// The most relapses that are reported of one text.
const MOST_RELAPSES: usize = 256;
/// Any more edits are read as they are needed, which bounds the rows that are held at once.
const MOST_FETCHED_TOGETHER: usize = 4096;
/// A fact with this many versions within a day of an edit, or this many in all, is being used to
/// keep track of work.
const BUSY_DAY: usize = 10;
const BUSY_LIFE: usize = 50;
const DAY: Duration = Duration::from_secs(86_400);

/// A correction or a forgetting that a text runs against.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Correction {
    /// The version that made the claim. Do not show its text to a model.
    pub old: Record,
    /// What the fact says now, unless it has been forgotten or has expired.
    pub current: Option<Record>,
    /// Who took the claim back.
    pub by: Author,
    /// When they did.
    pub at: Timestamp,
}

/// A retracted claim that a text asserts.
#[derive(Clone)]
pub(crate) struct Relapse {
    pub(crate) correction: Correction,
    /// Where the correction's `current` is stored.
    pub(crate) current_at: Option<Address>,
    /// The old sentence. No model may be shown it.
    pub(crate) claim: String,
    /// Where the sentence that asserts it starts in the text.
    pub(crate) offset: usize,
}

impl Relapse {
    /// Returns what tells this retraction from others, and gives nothing of its text away.
    pub(crate) fn digest(&self) -> Digest {
        let old = &self.correction.old;
        let salt = old.version.body.as_ref().map(|body| body.salt.0).unwrap_or_default();
        Digest::in_domain("memcore claim", &[&salt, self.claim.as_bytes()])
    }
}

/// One record's edit of another, loaded.
struct Retraction {
    old: Address,
    claims: Vec<Claim>,
    /// For each claim that has been asked about, the relapse, or `None` if it does not stand.
    judged: HashMap<usize, Option<Relapse>>,
}

/// Finds relapses in a view. It keeps what it has read, so use one for many texts.
pub(crate) struct Relapses<'a> {
    view: &'a View<'a>,
    shelves: Rc<Shelves>,
    edits: HashMap<Address, Vec<Retraction>>,
    heads: HashMap<(ViewIndex, FactId), Rc<[Head]>>,
}

impl<'a> Relapses<'a> {
    pub(crate) fn new(view: &'a View<'a>, reach: Reach) -> Result<Self> {
        let shelves = view.shelves(reach)?;
        Ok(Self { view, shelves, edits: HashMap::new(), heads: HashMap::new() })
    }

    pub(crate) fn view(&self) -> &'a View<'a> {
        self.view
    }

    /// Returns true if the view has retracted nothing.
    pub(crate) fn are_impossible(&self) -> bool {
        self.shelves.is_empty()
    }

    /// Returns the last few corrections of each scope.
    pub(crate) fn latest(&self) -> &[Address] {
        &self.shelves.latest
    }

    /// Returns the sentences that the record at this address took back.
    pub(crate) fn retracted_by(&mut self, edit: Address) -> Result<Vec<String>> {
        self.load(edit)?;
        let claims = self.edits[&edit].iter().flat_map(|retraction| &retraction.claims);
        Ok(claims.map(|claim| claim.text.clone()).collect())
    }

    /// Returns the relapses of a text, the latest correction first.
    pub(crate) fn in_text(&mut self, text: &str) -> Result<Vec<Relapse>> {
        Ok(self.in_texts(&[text])?.pop().unwrap_or_default())
    }

    /// Does what [`Self::in_text`] does for each text, with the reads of one.
    pub(crate) fn in_texts(&mut self, texts: &[&str]) -> Result<Vec<Vec<Relapse>>> {
        if self.are_impossible() {
            return Ok(vec![Vec::new(); texts.len()]);
        }
        let digests: Vec<_> = texts.iter().map(|text| Digest::of(text.as_bytes())).collect();
        let read = |(text, digest): (&&str, &Digest)| {
            let is_innocent = self.shelves.innocent.borrow().contains(digest);
            if is_innocent { Vec::new() } else { claims::statements(text) }
        };
        let read: Vec<_> = texts.iter().zip(&digests).map(read).collect();
        let all: Vec<_> = read.iter().flatten().collect();
        let suggested = self.shelves.suggest(self.view, &all)?;
        self.fetch_together(&all, &suggested)?;
        let mut suggested = suggested.into_iter();
        let mut found = Vec::new();
        for (sentences, digest) in read.iter().zip(digests) {
            let mut relapses = BTreeMap::new();
            for (sentence, edits) in sentences.iter().zip(suggested.by_ref()) {
                for edit in edits.into_iter().rev() {
                    if relapses.len() < MOST_RELAPSES {
                        for relapse in self.against(edit, sentence)? {
                            let key = (Reverse(relapse.correction.at), edit, relapse.claim.clone());
                            relapses.entry((key, relapse.correction.old.id())).or_insert(relapse);
                        }
                    }
                }
            }
            self.shelves.innocent.borrow_mut().extend(relapses.is_empty().then_some(digest));
            found.push(relapses.into_values().take(MOST_RELAPSES).collect());
        }
        Ok(found)
    }

    /// Has a server send the rows of the suggested edits together, and not one edit at a time.
    fn fetch_together(
        &mut self,
        sentences: &[&Sentence],
        suggested: &[BTreeSet<Address>],
    ) -> Result<()> {
        let rows = self.view.rows();
        if rows.is_remote() {
            let pairs = sentences.iter().zip(suggested);
            let pairs = pairs.flat_map(|(it, edits)| edits.iter().map(move |edit| (*edit, *it)));
            let pairs: Vec<_> = pairs.take(MOST_FETCHED_TOGETHER).collect();
            rows.side_by_side(&pairs, |(edit, sentence)| self.against(*edit, sentence).map(drop))?;
        }
        Ok(())
    }

    /// Has the rows that judging an edit will read come in two round trips.
    fn anticipate(&self, edit: Address) {
        let (view, rows) = (self.view, self.view.rows());
        rows.anticipate(|| {
            rows.anticipate_keys([view.places[edit.0].partition.log_key(edit.1)]);
            let found = view.load_one(edit)?;
            // Most edits are their facts' heads, which say what they replaced and overlaid.
            if let Some(ScopedHead { head, .. }) = found.scoped_head() {
                let base = |base: &Base| Some((view.slot_with(base.partition)?, base.seq));
                let replaced = head.replaced.map(|seq| (edit.0, seq));
                view.anticipate_records(head.bases.iter().filter_map(base).chain(replaced));
            }
            rows.anticipate(|| view.in_place_of(&found));
            view.head_history(found.record.fact())
        });
    }

    fn load(&mut self, edit: Address) -> Result<()> {
        if self.edits.contains_key(&edit) {
            return Ok(());
        }
        self.anticipate(edit);
        let (view, holder) = (self.view, self.view.places[edit.0].partition);
        let mut loaded = Vec::new();
        for (seq, row) in correcting(view.rows(), holder, &[edit.1])? {
            for it in
                edits_of(view.rows(), holder, (seq, &row), &|it| view.slot_with(it).is_some())?
            {
                let retraction = |slot| Retraction {
                    old: (slot, it.old),
                    claims: it.claims,
                    judged: HashMap::new(),
                };
                loaded.extend(view.slot_with(it.source).map(retraction));
            }
        }
        self.edits.insert(edit, loaded);
        Ok(())
    }

    fn against(&mut self, edit: Address, sentence: &Sentence) -> Result<Vec<Relapse>> {
        self.load(edit)?;
        let mut retractions = self.edits.remove(&edit).unwrap_or_default();
        let mut found = Vec::new();
        for Retraction { old, claims, judged } in &mut retractions {
            for (at, claim) in claims.iter().enumerate() {
                if claim.outline.fits(sentence) && claim.is_asserted_by(sentence) {
                    let relapse = match judged.remove(&at) {
                        Some(known) => known,
                        None => self.judge(edit, *old, claim)?,
                    };
                    found.extend(
                        relapse.clone().map(|it| Relapse { offset: sentence.offset, ..it }),
                    );
                    judged.insert(at, relapse);
                }
            }
        }
        self.edits.insert(edit, retractions);
        Ok(found)
    }

    /// Returns the relapse that asserting the claim would be, or `None` if it has been restored.
    fn judge(&mut self, edit: Address, old: Address, claim: &Claim) -> Result<Option<Relapse>> {
        let view = self.view;
        let mut loaded = view.load(&[old, edit])?.into_iter();
        let (old, new) =
            loaded.next().zip(loaded.next()).ok_or_else(|| tables::missing("a record"))?;
        let at = new.record.committed();
        let is_withdrawn = old.slot != new.slot && old.fact_heads.at(new.slot).is_none();
        if is_withdrawn
            || old.record.status() == Status::Live
            || view.as_of.is_some_and(|it| it < at)
        {
            return Ok(None);
        }
        let asserts = |found: &LoadedRecord| {
            let text = found.record.body();
            claims::statements(text).iter().any(|sentence| claim.is_asserted_by(sentence))
        };
        let restores = |found: &LoadedRecord| !found.record.untrusted() && asserts(found);
        let live = view.in_place_of(&old)?;
        // A side of a divergence that is older than the correction is only a copy.
        let is_restored = match &live[..] {
            [] => (view.successor(old.record.fact())?)
                .is_some_and(|last| last.record.status() == Status::Expired && restores(&last)),
            [only] => restores(only),
            sides => sides.iter().any(|side| side.record.committed() >= at && restores(side)),
        };
        if is_restored || self.is_routine(&old, &new, claim, &live)? {
            return Ok(None);
        }
        let current = (live.into_iter())
            .filter(|found| !found.record.is_unindexed() && !asserts(found))
            .min_by_key(|found| (found.record.untrusted(), Reverse(found.record.committed())));
        Ok(Some(Relapse {
            current_at: current.as_ref().map(|found| (found.slot, found.seq)),
            correction: Correction {
                old: old.record,
                current: current.map(|found| found.record),
                by: new.record.author().clone(),
                at,
            },
            claim: claim.text.clone(),
            offset: 0,
        }))
    }

    /// Returns whether the edit only brought a busy note up to date. There, a sentence is taken to
    /// be corrected only if it had stood for a while, and what took its place still does.
    fn is_routine(
        &mut self,
        old: &LoadedRecord,
        new: &LoadedRecord,
        claim: &Claim,
        live: &[LoadedRecord],
    ) -> Result<bool> {
        if new.record.author().operator && !old.record.author().operator {
            return Ok(false);
        }
        let (view, fact) = (self.view, old.record.fact());
        let key = (old.slot, fact);
        let heads = match self.heads.get(&key) {
            Some(known) => known.clone(),
            None => {
                let own =
                    view.head_history(fact)?.into_iter().filter(|(slot, _)| *slot == old.slot);
                self.heads.entry(key).or_insert(own.map(|(_, head)| head).collect()).clone()
            }
        };
        let at = new.record.committed();
        let is_near = |head: &&Head| head.since.max(at).since(head.since.min(at)) <= DAY;
        if heads.len() < BUSY_LIFE && heads.iter().filter(is_near).count() < BUSY_DAY {
            return Ok(false);
        }
        let has = |found: &LoadedRecord, sentence: &str| {
            claims::has_sentence(found.record.body(), sentence)
        };
        if !claim.successor.as_ref().is_some_and(|it| live.iter().any(|found| has(found, it))) {
            return Ok(true);
        }
        let position = heads.partition_point(|head| head.seq < old.seq);
        let earlier = heads[position.saturating_sub(BUSY_DAY)].seq;
        Ok(!has(&view.load_one((old.slot, earlier))?, &claim.text))
    }
}

//! Suggests the edits that some sentences may run against, at a cost that does not grow with the
//! number of corrections.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::edits::{correcting, edits_of, read_ahead};
use super::index::{ANCHORS, INDEX, LATEST, SHELVES, Shelf, fingerprint};
use crate::index::claims::{Outline, Sentence, Term};
use crate::ledger::{Address, Seq, Topic, View, ViewIndex};
use crate::model::codec::{Codec, malformed};
use crate::model::{Digest, Result};
use crate::storage::{FIRST_FORMAT, Hint, Partition, Reader, Row, Span};

/// A term with more rows than this is looked up together with each other term of its sentence.
const CROWDED_TERM: usize = 24;
/// A pair with more rows than this tells no claim from another, so only the last few are tried.
const CROWDED_PAIR: usize = 12;
const TRIED_OF_A_CROWD: usize = 2;
/// How much of a log that no index covers is read for [`Reach::Recent`].
const RECENT_ENTRIES: u64 = 512;
const RECENT_CORRECTIONS: usize = 128;
const BATCH: usize = 256;

/// How far to read a log that no index covers, as in a store that has not been upgraded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Its latest entries and corrections. This is for what runs at every step of a model.
    Recent,
    All,
}

/// An edit's address, and its claim's terms.
type Lead = (Address, Outline);

/// What a view has retracted, as far as needs reading before any text is known.
#[derive(Default)]
pub(crate) struct Shelves {
    stored: Vec<(ViewIndex, Shelf)>,
    /// The claims that no index covers, under their first terms.
    loose: HashMap<Term, Vec<Lead>>,
    /// The latest corrections of each shelf.
    pub(super) latest: Vec<Address>,
    /// The texts that were found to assert nothing retracted. A hit is ranked and then labelled.
    pub(super) innocent: RefCell<HashSet<Digest>>,
}

impl View<'_> {
    pub(super) fn shelves(&self, reach: Reach) -> Result<Rc<Shelves>> {
        if let Some(known) = self.recent_shelves.get().filter(|_| reach == Reach::Recent) {
            return Ok(known.clone());
        }
        let shelves = Rc::new(Shelves::read(self, reach)?);
        self.recent_shelves.get_or_init(|| shelves.clone());
        Ok(shelves)
    }

    pub(super) fn slot_with(&self, partition: Partition) -> Option<ViewIndex> {
        ViewIndex::find(self.places, |place| place.partition == partition)
    }
}

impl Shelves {
    /// A scope's stamp and its list of shelves are adjacent, so one scan reads both.
    fn span(partition: Partition) -> Span {
        Span::between(INDEX.key(partition, &[]), INDEX.key(partition, &[SHELVES + 1]))
    }

    /// Has the scopes' shelves, and the lists of their terms, come with the next round trip.
    pub(crate) fn anticipate(rows: &dyn Reader, partitions: &[Partition]) {
        let Some(remote) = rows.remote() else { return };
        for partition in partitions {
            rows.anticipate(|| rows.scan(Self::span(*partition)));
            remote.note(Hint::Within(INDEX.span(*partition, &[ANCHORS])));
        }
    }

    fn read(view: &View<'_>, reach: Reach) -> Result<Self> {
        let slots = view.slots(None);
        let span = |slot: &ViewIndex| Self::span(view.places[*slot].partition);
        let found = match view.rows().format()? {
            FIRST_FORMAT => vec![Vec::new(); slots.len()],
            _ => view.rows().scan_many(&slots.iter().map(span).collect::<Vec<_>>())?,
        };
        let (mut shelves, mut covers) = (Self::default(), Vec::new());
        for (slot, rows) in slots.into_iter().zip(found) {
            let holder = view.places[slot].partition;
            let stamp = rows.first().filter(|(key, _)| *key == INDEX.key(holder, &[]));
            let covered =
                INDEX.covered_by(stamp.map(|(_, row)| Codec::from_bytes(row)).transpose()?);
            for (key, latest) in rows.iter().skip(1).filter(|_| covered > 0) {
                let (source, latest) = (Partition(key.tail()?), Vec::<Seq>::from_bytes(latest)?);
                if view.slot_with(source).is_some() && !latest.is_empty() {
                    shelves.stored.push((slot, Shelf { holder, source }));
                    shelves.latest.extend(latest.into_iter().map(|seq| (slot, seq)));
                }
            }
            covers.push((slot, covered));
        }
        let read_log = |(slot, covered): &_| Self::in_log(view, *slot, *covered, reach);
        for Self { loose, latest, .. } in view.rows().side_by_side(&covers, read_log)? {
            for (anchor, leads) in loose {
                shelves.loose.entry(anchor).or_default().extend(leads);
            }
            shelves.latest.extend(latest);
        }
        Ok(shelves)
    }

    /// Reads the entries after those that are `covered`.
    fn in_log(view: &View<'_>, slot: ViewIndex, covered: u64, reach: Reach) -> Result<Self> {
        let mut found = Self::default();
        let last = view.states[slot].as_ref().map_or(0, |state| state.entries.0);
        let skipped = match reach {
            Reach::All => covered,
            Reach::Recent => covered.max(last.saturating_sub(RECENT_ENTRIES)),
        };
        let mut positions = Vec::new();
        if skipped > covered {
            let [corrected] = view.briefing_index([Topic::Corrected], RECENT_CORRECTIONS)?;
            let own = corrected.into_iter().rev().filter(|(_, address)| address.0 == slot);
            positions.extend(own.map(|(_, (_, seq))| seq));
            positions.retain(|seq| covered < seq.0 && seq.0 <= skipped);
        }
        positions.extend(Seq(skipped).next().through(Seq(last)));
        let (rows, holder) = (view.rows(), view.places[slot].partition);
        let mut latest = Vec::new();
        for batch in positions.chunks(BATCH) {
            let records = correcting(rows, holder, batch)?;
            read_ahead(rows, holder, &records)?;
            for (seq, row) in &records {
                let edits =
                    edits_of(rows, holder, (*seq, row), &|it| view.slot_with(it).is_some())?;
                for claim in edits.iter().flat_map(|edit| &edit.claims) {
                    for anchor in claim.pairs().iter().map(|it| it.0).collect::<BTreeSet<_>>() {
                        let leads = found.loose.entry(anchor).or_default();
                        leads.push(((slot, *seq), claim.outline.clone()));
                    }
                    latest.push((slot, *seq));
                }
            }
        }
        latest.dedup();
        found.latest.extend(latest.into_iter().rev().take(LATEST));
        Ok(found)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.stored.is_empty() && self.loose.is_empty()
    }

    /// Returns, for each sentence, the edits that took back a claim with much the same terms.
    pub(super) fn suggest(
        &self,
        view: &View<'_>,
        sentences: &[&Sentence],
    ) -> Result<Vec<BTreeSet<Address>>> {
        let mut suggested = vec![BTreeSet::new(); sentences.len()];
        let mut offer = |at: usize, leads: &[Lead]| {
            let fitting = leads.iter().filter(|(_, outline)| outline.fits(sentences[at]));
            suggested[at].extend(fitting.map(|(address, _)| *address));
        };
        let mut holders = BTreeMap::<Term, Vec<usize>>::new();
        for (at, sentence) in sentences.iter().enumerate() {
            for term in sentence.terms() {
                let known = holders.entry(term).or_default();
                known.extend((known.last() != Some(&at)).then_some(at));
            }
        }
        for (term, leads) in holders.keys().filter_map(|term| Some((term, self.loose.get(term)?))) {
            holders[term].iter().for_each(|at| offer(*at, leads));
        }

        let anchors = self.anchors_among(view, &holders.keys().copied().collect::<Vec<_>>())?;
        let span = |(shelf, anchor): &(usize, Term)| {
            self.stored[*shelf].1.span(*anchor, None).limit(CROWDED_TERM + 1)
        };
        let mut pairs = BTreeMap::<_, Vec<usize>>::new();
        for (&(shelf, anchor), rows) in anchors.iter().zip(scan(view, anchors.iter().map(span))?) {
            if rows.len() <= CROWDED_TERM {
                let leads = self.leads(shelf, &rows)?;
                holders[&anchor].iter().for_each(|at| offer(*at, &leads));
                continue;
            }
            for at in &holders[&anchor] {
                for partner in sentences[*at].terms().filter(|term| *term != anchor) {
                    pairs.entry((shelf, anchor, partner)).or_default().push(*at);
                }
            }
        }
        let span = |(shelf, anchor, partner): &(usize, Term, Term)| {
            self.stored[*shelf].1.span(*anchor, Some(*partner)).descending().limit(CROWDED_PAIR + 1)
        };
        for (((shelf, ..), holders), rows) in pairs.iter().zip(scan(view, pairs.keys().map(span))?)
        {
            let tried = if rows.len() > CROWDED_PAIR { TRIED_OF_A_CROWD } else { rows.len() };
            let leads = self.leads(*shelf, &rows[..tried])?;
            holders.iter().for_each(|at| offer(*at, &leads));
        }
        Ok(suggested)
    }

    /// Returns those of the sorted terms under which a shelf files a claim, each with that shelf.
    fn anchors_among(&self, view: &View<'_>, terms: &[Term]) -> Result<Vec<(usize, Term)>> {
        let groups = || terms.chunk_by(|one, next| one >> 24 == next >> 24);
        let wanted: Vec<_> =
            (0..self.stored.len()).flat_map(|shelf| groups().map(move |it| (shelf, it))).collect();
        let keys: Vec<_> = wanted
            .iter()
            .map(|(shelf, group)| self.stored[*shelf].1.anchors_key(group[0]))
            .collect();
        let mut anchors = Vec::new();
        if !keys.is_empty() {
            view.rows().visit_many(&keys, &mut |at, row| {
                let ((shelf, group), listed) = (wanted[at], row.unwrap_or_default().as_chunks().0);
                let found =
                    group.iter().filter(|it| listed.binary_search(&fingerprint(**it)).is_ok());
                anchors.extend(found.map(|term| (shelf, *term)));
                Ok(())
            })?;
        }
        Ok(anchors)
    }

    fn leads(&self, shelf: usize, rows: &[Row]) -> Result<Vec<Lead>> {
        let lead = |(key, row): &Row| {
            let outline = Outline::from_bytes(row).ok_or_else(|| malformed("is cut short"))?;
            Ok(((self.stored[shelf].0, Seq::from_be_bytes(key.tail()?)), outline))
        };
        rows.iter().map(lead).collect()
    }
}

fn scan(view: &View<'_>, spans: impl Iterator<Item = Span>) -> Result<Vec<Vec<Row>>> {
    let spans: Vec<_> = spans.collect();
    if spans.is_empty() { Ok(Vec::new()) } else { view.rows().scan_many(&spans) }
}

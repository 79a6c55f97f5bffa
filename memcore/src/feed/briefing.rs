//! The briefing: a generated list of records that is shown at the start of a model context.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::shown::{READ, Shown, standing_marks};
use super::{Delivery, announcements};
use crate::attention::{Freshness, freshness, overlaps_among, retain_flagged};
use crate::index::{self, Term};
use crate::ledger::evidence_files::EvidenceReader;
use crate::ledger::{Actor, Address, LoadedRecord, Topic, View};
use crate::model::{Arrange, RecordId, Result, Status, Timestamp, limits};
use crate::render::{self, Budget, Listed, Page};
use crate::search::Search;

const PINNED: &str = "Pinned";
const RECENT: Duration = Duration::from_secs(7 * 86_400);
/// The minimum length of a line. With the budget, it bounds how many records must be read.
const LEAST_LINE_BYTES: usize = 48;
/// Records are read this many at a time, until the page is full.
const BATCH: usize = 64;
/// What a line with a brief label takes besides its headline.
const BRIEF_LABEL_BYTES: usize = "- [0123456789ab] \n".len();
/// Room that is kept for the headings of the sections.
const HEADINGS_BYTES: usize = 128;
/// A headline is never cut shorter than this, which leaves 60 bytes in any script.
const LEAST_HEADLINE_BYTES: usize = 66;
const LONGEST_HEADLINE_BYTES: usize = 240;
/// Where not every record can be listed, a headline may take this much.
const USUAL_HEADLINE_BYTES: usize = 120;

/// Lists the view's records with their full labels if they all fit so, and else with brief ones.
pub(crate) fn briefing(
    view: &View<'_>,
    actor: &Actor,
    shown: &mut Shown,
    budget: Budget,
) -> Result<Delivery> {
    let partitions: Vec<_> =
        view.slots(None).into_iter().map(|slot| view.places[slot].partition).collect();
    let counts = view.read_index(&partitions, |rows| index::record_counts(rows, &partitions))?;
    let count = counts.iter().sum::<u64>() as usize;
    // A briefing that is given again must not swallow what was pinned in between and does not fit.
    if shown.heard.is_none() {
        announcements::catch_up(view, shown);
    }
    let files = &mut EvidenceReader::for_a_step(actor.checkout());
    if count <= budget.lines.min(budget.bytes / LEAST_LINE_BYTES) {
        let mut trial = shown.clone();
        let delivery = list(view, files, &mut trial, budget, count, Labels::Full)?;
        if delivery.omitted == 0 {
            *shown = trial;
            return Ok(delivery);
        }
    }
    list(view, files, shown, budget, count, Labels::Brief)
}

#[derive(Clone, Copy, PartialEq)]
enum Labels {
    Full,
    Brief,
}

/// Lists as many of the view's `count` records as fit.
fn list(
    view: &View<'_>,
    files: &mut EvidenceReader<'_>,
    shown: &mut Shown,
    budget: Budget,
    count: usize,
    labels: Labels,
) -> Result<Delivery> {
    let page = Page::new(budget)?;
    let most =
        page.room().lines.min(page.room().bytes / LEAST_LINE_BYTES).min(limits::FEED_RECORDS);
    let rows = view.rows();
    let rules = match labels {
        Labels::Brief => rows.or_guess(|| standing_rules(view, 2 * most))?,
        Labels::Full => Vec::new(),
    };
    // Fetch twice as many as can be shown, because some will be expired or overlaid.
    let ([pinned, corrected, watched, learned], unindexed) = view.briefing_index_for_a_model(
        [Topic::Pinned, Topic::Corrected, Topic::Watched, Topic::Learned],
        2 * most,
    )?;
    let is_recent = |time: Timestamp| view.now.since(time) <= RECENT;
    let addresses =
        |list: &[(Timestamp, Address)], keep: &dyn Fn(Timestamp) -> bool| -> Vec<Address> {
            list.iter().filter(|(time, _)| keep(*time)).map(|(_, address)| *address).collect()
        };
    let lists = [&pinned, &corrected, &learned].map(|list| addresses(list, &|_| true));
    let overlaps = rows.or_guess(|| overlaps_within(view, lists.iter().chain([&rules]), most))?;
    let label_bytes = page.room().bytes / 2;
    let mut briefing = Briefing {
        view,
        files,
        shown,
        count,
        labels,
        page,
        delivery: Delivery::default(),
        passed: HashSet::new(),
        gone: unindexed,
        most,
        label_bytes,
        overlaps,
    };
    let mut flagged = rows.or_guess(|| briefing.load(&addresses(&watched, &|_| true)))?;
    rows.or_guess(|| retain_flagged(view, &mut flagged, |(found, it)| (&found.record, it)))?;
    let flagged: Vec<_> = flagged.iter().map(|(found, _)| (found.slot, found.seq)).collect();

    // Each section reserves room for later ones, so that one long section cannot fill the page.
    let corrected = addresses(&corrected, &is_recent);
    let recent = addresses(&learned, &is_recent);
    let reserve =
        |lists: &[&Vec<Address>]| lists.iter().map(|list| list.len().min(most / 8)).sum::<usize>();
    let pinned = addresses(&pinned, &|_| true);
    briefing.section(PINNED, &pinned, reserve(&[&corrected, &rules, &flagged]))?;
    // The user's rules may be old and many, and must outlast a busy week's corrections.
    let for_rules = rules.len().min(most / 3);
    briefing.section(
        "Recently corrected",
        &corrected,
        for_rules + reserve(&[&recent, &flagged]),
    )?;
    briefing.section("Standing rules", &rules, reserve(&[&flagged]))?;
    let unflagged: Vec<_> =
        recent.iter().copied().filter(|address| !flagged.contains(address)).collect();
    briefing.section("Recently learned", &unflagged, reserve(&[&flagged]))?;
    briefing.section("Needing attention", &flagged, 0)?;
    briefing.section("The rest", &addresses(&learned, &|_| true), 0)?;

    let Briefing { page, delivery, gone, shown, .. } = briefing;
    shown.keep_checked_only_for(view);
    let omitted = count.saturating_sub(delivery.records.len() + gone);
    Ok(Delivery { text: page.finish(omitted), omitted, ..delivery })
}

/// Returns the open overlaps among the first `most` records of each list. Looking each record up in
/// the index would take longer than the rest of the briefing.
fn overlaps_within<'a>(
    view: &View<'_>,
    lists: impl Iterator<Item = &'a Vec<Address>>,
    most: usize,
) -> Result<HashMap<RecordId, RecordId>> {
    let mut addresses: Vec<_> = lists.flat_map(|list| list.iter().take(most)).copied().collect();
    addresses.sort();
    addresses.dedup();
    let loaded = view.load(&addresses)?;
    overlaps_among(view, &loaded.iter().map(|found| &found.record).collect::<Vec<_>>())
}

/// Returns the latest notes of the kinds in which a user says how to work.
fn standing_rules(view: &View<'_>, most: usize) -> Result<Vec<Address>> {
    let search = Search::new(view, None, &[], &[Term::standing_rule()])?;
    let mut rules: Vec<_> = search.anchored().into_iter().map(|it| search.address(it)).collect();
    // Scopes take turns, so that one with a long log does not crowd out the others.
    rules.arrange_by_key(|(slot, seq)| (*slot, std::cmp::Reverse(*seq)));
    let by_scope = rules.chunk_by(|one, other| one.0 == other.0);
    let mut ranked: Vec<_> = by_scope.flat_map(|rules| rules.iter().enumerate()).collect();
    ranked.sort();
    Ok(ranked.into_iter().take(most).map(|(_, address)| *address).collect())
}

struct Briefing<'a, 'f> {
    view: &'a View<'a>,
    files: &'a mut EvidenceReader<'f>,
    shown: &'a mut Shown,
    page: Page,
    delivery: Delivery,
    /// The records that have been listed, or found not to be live. `gone` counts the latter.
    passed: HashSet<Address>,
    gone: usize,
    most: usize,
    label_bytes: usize,
    /// How many records the view has.
    count: usize,
    labels: Labels,
    /// Another side of each record that has an open overlap.
    overlaps: HashMap<RecordId, RecordId>,
}

impl Briefing<'_, '_> {
    /// Loads these records, and returns the live ones with their freshness.
    fn load(&mut self, addresses: &[Address]) -> Result<Vec<(LoadedRecord, Freshness)>> {
        let (live, gone): (Vec<_>, Vec<_>) =
            self.view.load(addresses)?.into_iter().partition(|found| {
                found.record.status() == Status::Live
                    && !found.record.is_unindexed()
                    && found.record.is_valid_at(self.view.now)
            });
        self.gone +=
            gone.iter().filter(|found| self.passed.insert((found.slot, found.seq))).count();
        let mut freshness = freshness(self.view, self.files, &live.iter().collect::<Vec<_>>())?;
        for (found, freshness) in live.iter().zip(&mut freshness) {
            freshness.overlaps.extend(self.overlaps.get(&found.record.id()));
        }
        Ok(live.into_iter().zip(freshness).collect())
    }

    /// Returns the bytes for the next headline. The room is shared evenly among all the records
    /// that are left, if that gives each enough, and else among the rest of the section. The flag
    /// is true in the first case.
    fn headline_bytes(&self, left_in_section: usize) -> (usize, bool) {
        let room = self.page.room();
        let share = |records: usize| {
            (room.bytes.saturating_sub(HEADINGS_BYTES) / records.clamp(1, room.lines.max(1)))
                .saturating_sub(BRIEF_LABEL_BYTES)
        };
        match share(self.count.saturating_sub(self.passed.len())) {
            bytes if bytes >= LEAST_HEADLINE_BYTES => (bytes.min(LONGEST_HEADLINE_BYTES), true),
            _ => (share(left_in_section).clamp(LEAST_HEADLINE_BYTES, USUAL_HEADLINE_BYTES), false),
        }
    }

    /// Lists records under a heading, leaving room for about `reserved` more.
    fn section(
        &mut self,
        title: &'static str,
        addresses: &[Address],
        reserved: usize,
    ) -> Result<()> {
        let mut heading = Some(render::heading(title));
        let unlisted: Vec<_> =
            addresses.iter().copied().filter(|address| !self.passed.contains(address)).collect();
        let after_section = self.passed.len() + unlisted.len();
        for batch in unlisted.chunks(BATCH) {
            let view = self.view;
            for (found, freshness) in view.rows().or_guess(|| self.load(batch))? {
                let room = self.page.room();
                let left = after_section.saturating_sub(self.passed.len());
                let (share, all_fit) = self.headline_bytes(left + reserved);
                let own_room =
                    room.bytes.saturating_sub(heading.as_ref().map_or(0, |it| it.size().bytes));
                let (record, now) = (&found.record, self.view.now);
                let Listed { line: own, is_whole } = match self.labels {
                    Labels::Full => {
                        render::listed(record, &freshness, now, self.label_bytes, own_room)
                    }
                    Labels::Brief if title == PINNED => {
                        let bytes = (own_room / (2 * left.max(1))).min(LONGEST_HEADLINE_BYTES);
                        render::listed_briefly(record, &freshness, bytes.max(share))
                    }
                    Labels::Brief => render::listed_briefly(record, &freshness, share),
                };
                let reserved = if all_fit && self.count < self.most { 0 } else { reserved };
                let is_first = heading.is_some();
                let mut line = heading.take().unwrap_or_default();
                line += &own;
                let is_crowded = reserved > 0
                    && (room.lines <= reserved + 2
                        || room.bytes <= (reserved + 1) * line.size().bytes);
                if (is_crowded && !is_first)
                    || self.delivery.records.len() >= self.most
                    || !self.page.add(&line)
                {
                    return Ok(());
                }
                self.shown.add(
                    self.view,
                    &found,
                    if is_whole { READ } else { 0 } | standing_marks(&found, &freshness),
                );
                self.passed.insert((found.slot, found.seq));
                self.delivery.records.push(found.record);
            }
        }
        Ok(())
    }
}

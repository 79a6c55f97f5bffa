//! The briefing: a generated list of records that is shown at the start of a model context.

use std::collections::HashSet;
use std::time::Duration;

use super::Delivery;
use super::shown::{READ, Shown, warning_mark};
use crate::attention::{Freshness, freshness};
use crate::index;
use crate::ledger::evidence_files::EvidenceReader;
use crate::ledger::{Actor, Address, LoadedRecord, Topic, View};
use crate::model::{Result, Status, Timestamp, limits};
use crate::render::{self, Budget, Listed, Page};

const RECENT: Duration = Duration::from_secs(7 * 86_400);
/// The minimum length of a line. With the budget, it bounds how many records must be read.
const LEAST_LINE_BYTES: usize = 48;
/// Records are read this many at a time, until the page is full.
const BATCH: usize = 64;

pub(crate) fn briefing(
    view: &View<'_>,
    actor: &Actor,
    shown: &mut Shown,
    budget: Budget,
) -> Result<Delivery> {
    let page = Page::new(budget)?;
    let most =
        page.room().lines.min(page.room().bytes / LEAST_LINE_BYTES).min(limits::FEED_RECORDS);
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
    let label_bytes = page.room().bytes / 2;
    let mut briefing = Briefing {
        view,
        files: EvidenceReader::for_a_step(actor.root()),
        shown,
        page,
        delivery: Delivery::default(),
        passed: HashSet::new(),
        gone: unindexed,
        most,
        label_bytes,
    };
    let mut flagged = briefing.load(&addresses(&watched, &|_| true))?;
    flagged.retain(|(found, freshness)| found.record.divergent() || freshness.needs_attention());
    let flagged: Vec<_> = flagged.iter().map(|(found, _)| (found.slot, found.seq)).collect();

    // Each section reserves room for later ones, so that one long section cannot fill the page.
    let corrected = addresses(&corrected, &is_recent);
    let recent = addresses(&learned, &is_recent);
    let reserve =
        |lists: &[&Vec<Address>]| lists.iter().map(|list| list.len().min(most / 8)).sum::<usize>();
    briefing.section("Pinned", &addresses(&pinned, &|_| true), reserve(&[&corrected, &flagged]))?;
    briefing.section("Recently corrected", &corrected, reserve(&[&recent, &flagged]))?;
    let unflagged: Vec<_> =
        recent.iter().copied().filter(|address| !flagged.contains(address)).collect();
    briefing.section("Recently learned", &unflagged, reserve(&[&flagged]))?;
    briefing.section("Needing attention", &flagged, 0)?;
    briefing.section("The rest", &addresses(&learned, &|_| true), 0)?;

    let Briefing { page, delivery, gone, shown, .. } = briefing;
    shown.keep_checked_only_for(view);
    let partitions: Vec<_> =
        view.slots(None).into_iter().map(|slot| view.places[slot].partition).collect();
    let counts = view.read_index(&partitions, |rows| index::record_counts(rows, &partitions))?;
    let omitted =
        (counts.iter().sum::<u64>() as usize).saturating_sub(delivery.records.len() + gone);
    Ok(Delivery { text: page.finish(omitted), omitted, ..delivery })
}

struct Briefing<'a> {
    view: &'a View<'a>,
    files: EvidenceReader<'a>,
    shown: &'a mut Shown,
    page: Page,
    delivery: Delivery,
    /// The records that have been listed, or found not to be live. `gone` counts the latter.
    passed: HashSet<Address>,
    gone: usize,
    most: usize,
    label_bytes: usize,
}

impl Briefing<'_> {
    /// Loads these records, and returns the live ones with their freshness.
    fn load(&mut self, addresses: &[Address]) -> Result<Vec<(LoadedRecord, Freshness)>> {
        let (live, gone): (Vec<_>, Vec<_>) =
            self.view.load(addresses)?.into_iter().partition(|found| {
                found.record.status() == Status::Live && !found.record.is_unindexed()
            });
        self.gone +=
            gone.iter().filter(|found| self.passed.insert((found.slot, found.seq))).count();
        let freshness = freshness(self.view, &mut self.files, &live.iter().collect::<Vec<_>>())?;
        Ok(live.into_iter().zip(freshness).collect())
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
        for batch in unlisted.chunks(BATCH) {
            for (found, freshness) in self.load(batch)? {
                let room = self.page.room();
                let Listed { line: own, is_whole } = render::listed(
                    &found.record,
                    &freshness,
                    self.view.now,
                    self.label_bytes,
                    room.bytes.saturating_sub(heading.as_ref().map_or(0, |it| it.size().bytes)),
                );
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
                    if is_whole { READ } else { 0 } | warning_mark(&found, &freshness),
                );
                self.passed.insert((found.slot, found.seq));
                self.delivery.records.push(found.record);
            }
        }
        Ok(())
    }
}

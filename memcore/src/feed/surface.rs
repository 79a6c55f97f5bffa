//! One step of a feed: the notices and announcements that are owed, then the records that the
//! cue selects.

use std::collections::HashSet;

use super::notices::{self, PendingNotice};
use super::select::{Selection, with_selector};
use super::showing::{Ground, Showing, ShownAs};
use super::shown::{INTERCEPTED, KNOWN_PINNED, MENTIONED, READ, Shown, WARNED, standing_marks};
use super::{Cue, Delivery, announcements};
use crate::attention::{Freshness, freshness, mark_overlaps, rank_corrections_first};
use crate::index::passages;
use crate::ledger::evidence_files::EvidenceReader;
use crate::ledger::{Actor, LoadedRecord, View};
use crate::model::{Record, Result};
use crate::render::{self, Budget, Excerpt, Focus, Lines, NoticeKind, Page};
use crate::search::Candidate;

/// The most space that one record may take, so that others have room.
const BLOCK: Budget = Budget::new(40, 2400);
/// The most records shown whole in one step whose overlaps are looked for.
const MOST_COMPARED: usize = 8;

pub(crate) fn surface(
    view: &View<'_>,
    actor: &Actor,
    shown: &mut Shown,
    cue: &Cue,
) -> Result<Delivery> {
    let page = Page::new(cue.budget.unwrap_or(Budget::SURFACE))?;
    // Each part guesses, so that on a server they all share their round trips.
    let rows = view.rows();
    let Selection { whole: mut candidates, mentioned, has_matched } =
        rows.or_guess(|| with_selector(view, actor, shown, cue, |selector| selector.select()))?;
    shown.is_on_topic |= has_matched;
    let is_true_now = |found: &LoadedRecord| found.record.is_valid_at(view.now);
    rows.or_guess(|| rank_corrections_first(view, &mut candidates, is_true_now))?;
    let pending = rows.or_guess(|| notices::pending(view, shown))?;
    let mut builder = DeliveryBuilder::new(view, actor, shown, page);

    // A paused action is retried at once, so the record that paused it must be shown now. Half of
    // the page is reserved so that notices cannot crowd that record out.
    let pauses = |candidate: &Candidate, shown: &Shown| {
        cue.can_pause
            && candidate.intercepts
            && shown.marks(candidate.found.record.id()).unwrap_or(0) & INTERCEPTED == 0
    };
    let kept = if candidates.iter().any(|candidate| pauses(candidate, builder.shown)) {
        builder.page.reserve_half()
    } else {
        Budget::new(0, 0)
    };
    pending.into_iter().try_for_each(|pending| builder.notice(pending))?;
    rows.or_guess(|| builder.correct_received(cue.received()))?;
    rows.or_guess(|| builder.report_copies(actor))?;
    rows.or_guess(|| builder.announce())?;
    builder.page.release(kept);

    let just_shown: HashSet<_> =
        builder.delivery.records.iter().map(|record| record.id()).collect();
    for candidate in &candidates {
        let id = candidate.found.record.id();
        let is_read = builder.shown.marks(id).unwrap_or(0) & READ != 0;
        let pauses = pauses(candidate, builder.shown);
        if is_read && !pauses {
            builder.explain(&candidate.found, ShownAs::Known, Ground::of(candidate));
            continue;
        }
        if just_shown.contains(&id)
            || builder.records(Lines::default(), &[(&candidate.found, excerpt(candidate))])?
        {
            builder.delivery.intercept |= candidate.intercepts && (pauses || !cue.can_pause);
            builder.shown.add(view, &candidate.found, if pauses { INTERCEPTED } else { 0 });
            let how = if pauses { ShownAs::Paused } else { ShownAs::Whole };
            builder.explain(&candidate.found, how, Ground::of(candidate));
        }
    }
    builder.mention(&mentioned)?;
    builder.mention_other_sides()?;
    Ok(builder.finish())
}

pub(super) struct DeliveryBuilder<'a> {
    pub(super) view: &'a View<'a>,
    files: EvidenceReader<'a>,
    pub(super) shown: &'a mut Shown,
    pub(super) page: Page,
    pub(super) delivery: Delivery,
    /// The notes that overlap those shown whole.
    other_sides: Vec<LoadedRecord>,
}

impl<'a> DeliveryBuilder<'a> {
    pub(super) fn new(
        view: &'a View<'a>,
        actor: &'a Actor,
        shown: &'a mut Shown,
        page: Page,
    ) -> Self {
        let files = EvidenceReader::for_a_step(actor.checkout());
        Self { view, files, shown, page, delivery: Delivery::default(), other_sides: Vec::new() }
    }

    pub(super) fn finish(self) -> Delivery {
        Delivery { text: self.page.finish(self.delivery.omitted), ..self.delivery }
    }

    /// Delivers a notice. One that does not fit stays pending for a later call.
    fn notice(&mut self, pending: PendingNotice) -> Result<()> {
        let is_new = |found: &&LoadedRecord| {
            self.delivery.records.iter().all(|record| record.id() != found.record.id())
        };
        let records: Vec<_> = pending
            .records
            .iter()
            .filter(is_new)
            .map(|found| (found, first_change(found, pending.old.as_ref())))
            .collect();
        let was_kept = pending.records.iter().any(|found| pending.entry.is(found.record.id()));
        let mut line = pending.line;
        for found in pending.records.iter().filter(|found| !is_new(found)) {
            line += &render::shown_above(found.record.id());
        }
        let mut is_given = self.records(line, &records)?;
        // A notice that does not fit on an empty page will never fit, so use its short form.
        if !is_given && self.page.is_empty() && self.page.add(&pending.short_line) {
            is_given = true;
            self.delivery.omitted -= 1;
            let warned = if pending.notice.kind == NoticeKind::Contested { WARNED } else { 0 };
            let marks = warned | (pending.entry.marks & KNOWN_PINNED);
            pending.records.iter().for_each(|found| self.shown.add(self.view, found, marks));
        }
        if is_given {
            self.shown.entries.retain(|entry| was_kept || *entry != pending.entry);
            self.delivery.notices.push(pending.notice);
        }
        Ok(())
    }

    /// Shows the notes that have become pinned. Those that do not fit come at a later call.
    fn announce(&mut self) -> Result<()> {
        for found in announcements::pending(self.view, self.shown)? {
            let passages = passages::split_body(found.record.body());
            let passage = passages.first().copied().unwrap_or_default().trim();
            let excerpt = Excerpt { passage, focus: Focus::Terms(&[]) };
            if self.records(render::announcement(), &[(&found, excerpt)])? {
                self.explain(&found, ShownAs::Whole, Ground::Announcement);
                continue;
            }
            // One that does not fit on an empty page will never fit, so only its id is given.
            if !(self.page.is_empty() && self.page.add(&render::short_announcement(&found.record)))
            {
                return Ok(());
            }
            self.delivery.omitted -= 1;
            self.shown.add(self.view, &found, KNOWN_PINNED);
        }
        announcements::catch_up(self.view, self.shown);
        Ok(())
    }

    /// Mentions those of the records that the context has not met, as far as they fit.
    fn mention(&mut self, candidates: &[Candidate]) -> Result<()> {
        for candidate in candidates {
            if self.shown.marks(candidate.found.record.id()).unwrap_or(0) & READ != 0 {
                self.explain(&candidate.found, ShownAs::Known, Ground::of(candidate));
            }
        }
        let is_new = |candidate: &&Candidate| {
            self.shown.marks(candidate.found.record.id()).unwrap_or(0) & (READ | MENTIONED) == 0
        };
        let candidates: Vec<_> = candidates.iter().filter(is_new).collect();
        let records: Vec<_> = candidates.iter().map(|candidate| &candidate.found).collect();
        let mut freshness = freshness(self.view, &mut self.files, &records)?;
        let notes: Vec<_> = records.iter().map(|found| &found.record).collect();
        mark_overlaps(self.view, &notes, &mut freshness)?;
        for (candidate, freshness) in candidates.into_iter().zip(freshness) {
            let found = &candidate.found;
            let mut lines = if self.delivery.mentions.is_empty() {
                render::mentions()
            } else {
                Lines::default()
            };
            let room = self.page.room().bytes.saturating_sub(lines.size().bytes);
            lines += &render::mention(&found.record, &freshness, excerpt(candidate), room);
            if self.page.add(&lines) {
                self.shown.add(self.view, found, MENTIONED | standing_marks(found, &freshness));
                self.delivery.mentions.push(found.record.clone());
                self.explain(found, ShownAs::Mentioned, Ground::of(candidate));
            } else {
                self.delivery.omitted += 1;
            }
        }
        Ok(())
    }

    /// Mentions the other sides that the context has not met. One that does not fit is still named
    /// in a label.
    fn mention_other_sides(&mut self) -> Result<()> {
        let mut heading = render::other_sides();
        for found in std::mem::take(&mut self.other_sides) {
            if self.shown.marks(found.record.id()).unwrap_or(0) & (READ | MENTIONED) != 0 {
                continue;
            }
            let freshness = &freshness(self.view, &mut self.files, &[&found])?[0];
            // A correction must not bring the retracted text along.
            if freshness.relapse.is_some() || !found.record.is_valid_at(self.view.now) {
                continue;
            }
            let mut lines = heading.clone();
            let room = self.page.room().bytes.saturating_sub(lines.size().bytes);
            lines += &render::other_side(&found.record, freshness, room);
            if self.page.add(&lines) {
                heading = Lines::default();
                self.shown.add(self.view, &found, MENTIONED | standing_marks(&found, freshness));
                self.explain(&found, ShownAs::Mentioned, Ground::Overlap);
                self.delivery.mentions.push(found.record);
            }
        }
        Ok(())
    }

    pub(super) fn explain(&mut self, found: &LoadedRecord, how: ShownAs, ground: Ground) {
        self.delivery.explained.push(Showing::new(&found.record, how, Some(ground)));
    }

    /// Shows `lines` and the records, each with its passage, if all fit.
    fn records(&mut self, lines: Lines, records: &[(&LoadedRecord, Excerpt<'_>)]) -> Result<bool> {
        self.show(lines, records, self.delivery.records.len() < MOST_COMPARED)
    }

    /// Does what [`Self::records`] does, and looks for their overlaps only if it `compares`.
    pub(super) fn show(
        &mut self,
        lines: Lines,
        records: &[(&LoadedRecord, Excerpt<'_>)],
        compares: bool,
    ) -> Result<bool> {
        let mut freshness = freshness(
            self.view,
            &mut self.files,
            &records.iter().map(|(found, _)| *found).collect::<Vec<_>>(),
        )?;
        let (left, used) = (self.page.room(), lines.size());
        let count = records.len().max(1);
        let room = Budget::new(
            BLOCK.lines.min(left.lines.saturating_sub(used.lines) / count),
            BLOCK.bytes.min(left.bytes.saturating_sub(used.bytes) / count),
        );
        let now = self.view.now;
        let compose = |page: &Page, freshness: &[Freshness]| {
            let mut lines = lines.clone();
            for ((found, excerpt), freshness) in records.iter().zip(freshness) {
                let block = render::block(&found.record, freshness, *excerpt, now, room);
                // If only a record's label fits, skip it: a later page may have room for its text.
                if !(page.is_empty() || block.has_quotation() || room == BLOCK) {
                    return None;
                }
                lines += &block;
            }
            let size = lines.size();
            (size.lines <= left.lines && size.bytes <= left.bytes).then_some(lines)
        };
        let Some(mut page_lines) = compose(&self.page, &freshness) else {
            self.delivery.omitted += 1;
            return Ok(false);
        };
        // Each look-up is a search, so it is made only for what is going to be shown.
        if compares {
            let notes: Vec<_> = records.iter().map(|(found, _)| &found.record).collect();
            self.other_sides.extend(mark_overlaps(self.view, &notes, &mut freshness)?);
            if freshness.iter().any(|it| !it.overlaps.is_empty()) {
                page_lines = compose(&self.page, &freshness).unwrap_or(page_lines);
            }
        }
        self.page.add(&page_lines);
        for ((found, _), freshness) in records.iter().zip(&freshness) {
            self.shown.add(self.view, found, READ | standing_marks(found, freshness));
            self.delivery.records.push(found.record.clone());
        }
        Ok(true)
    }
}

fn excerpt(candidate: &Candidate) -> Excerpt<'_> {
    Excerpt { passage: candidate.passage(), focus: Focus::Terms(&candidate.terms) }
}

/// Returns the passage with the first line that the old text did not have.
pub(super) fn first_change<'a>(found: &'a LoadedRecord, old: Option<&'a Record>) -> Excerpt<'a> {
    let old_passages = passages::split_body(old.map_or("", Record::body));
    let old = old.map_or("", Record::text);
    // Passages may end within a line, so the old text is divided in the same way.
    let old_lines: HashSet<_> =
        old.lines().chain(old_passages.into_iter().flat_map(str::lines)).collect();
    let passages = passages::split_body(found.record.body());
    let changed =
        passages.iter().find(|passage| passage.lines().any(|line| !old_lines.contains(line)));
    Excerpt {
        passage: changed.or(passages.first()).copied().unwrap_or_default().trim(),
        focus: Focus::ChangeFrom(old),
    }
}

//! Selects the few records that are worth reading for a cue. Often there are none.

use std::collections::HashSet;

use super::notices::{self, PendingNotice};
use super::shown::{INTERCEPTED, READ, Shown, WARNED, warning_mark};
use super::{Cue, Delivery, NoticeKind};
use crate::attention::freshness;
use crate::index::passages;
use crate::index::triggers::TriggerInput;
use crate::index::words::Specificity;
use crate::ledger::{Actor, LoadedRecord, View};
use crate::model::{Id, Record, Result, Status};
use crate::render::{Budget, Excerpt, Focus, Page, fence};
use crate::search::terms::{self, QueryTerm};
use crate::search::{Candidate, Collector, Ranking, Scored, Search, rank_weight};

/// The most records that are shown for their score.
const MOST_SCORED: usize = 3;
/// Each record after the first must reach this fraction of the best score.
const SHARE_OF_BEST: f32 = 0.5;
/// The relevance threshold, in units of one match on a word that only one record has. The threshold
/// rises with the size of the store, because chance matches do.
const THRESHOLD: f32 = 0.95;
const THRESHOLD_PER_TENFOLD: f32 = 0.25;
/// The threshold also rises with the length of the cue, because a longer text has more chance
/// matches.
const THRESHOLD_GROWTH_WITH_LENGTH: f32 = 0.25;
/// The threshold is halved for a match on a name that the cue uses as code, if at most this many
/// records have that name.
const RARE: usize = 2;
/// How many candidates are looked at, since some may prove expired or overlaid.
const CONSIDERED: usize = 24;
/// The most space that one record may take, so that others have room.
const BLOCK: Budget = Budget::new(40, 2400);

fn evidence_weight(term: &QueryTerm) -> f32 {
    match term.specificity {
        Specificity::Generic => 0.25,
        Specificity::Bigram => 0.5,
        Specificity::Ordinary => 1.0,
        Specificity::Name => 2.0,
    }
}

/// Returns a record's score as a multiple of the relevance threshold, or `None` if it matches only
/// words that could be used on any subject.
fn evidence(search: &Search<'_>, scored: Scored) -> Option<f32> {
    let matches = search.matches(scored.unit);
    let matched = || {
        matches.current.iter().chain(&matches.former).map(|index| (*index, &search.terms[*index]))
    };
    let is_named = matched().any(|(index, term)| {
        term.is_code && term.specificity == Specificity::Name && search.records_with(index) <= RARE
    });
    let length: f32 = search.terms.iter().map(evidence_weight).sum();
    let threshold = (THRESHOLD + THRESHOLD_PER_TENFOLD * (search.records.max(1) as f32).log10())
        * search.idf(1)
        * length.max(1.0).powf(THRESHOLD_GROWTH_WITH_LENGTH);
    matched()
        .any(|(_, term)| term.specificity != Specificity::Generic)
        .then(|| scored.score / threshold * if is_named { 2.0 } else { 1.0 })
}

/// Runs `judge` on the records that the cue selects, including those that have been shown already.
fn with_selection<T>(
    view: &View<'_>,
    actor: &Actor,
    cue: &Cue,
    judge: impl FnOnce(&Search<'_>, Collector<'_>) -> Result<T>,
) -> Result<T> {
    cue.check()?;
    let mut files = cue.files_given(actor.root());
    let terms = terms::parse(&cue.text, &files);
    files.extend(cue.files_mentioned(actor.root()));
    let trigger_input = TriggerInput::new(&cue.text, &files);
    let search = Search::new(view, None, &terms, &trigger_input.anchors())?;
    let ranked = Ranking::new(&search, rank_weight, false);
    let mut collector = Collector::new(view, &search);
    collector.add_triggered(&trigger_input, &ranked)?;

    let strongest = Ranking::new(&search, evidence_weight, false).best(CONSIDERED).into_iter();
    let mut passing: Vec<_> = strongest
        .filter_map(|scored| {
            Some(Scored {
                score: evidence(&search, scored).filter(|evidence| *evidence >= 1.0)?,
                ..scored
            })
        })
        .collect();
    let triggered = collector.candidates.len();
    let mut has_relevant = false;
    passing.sort_unstable();
    for first in passing.into_iter().rev() {
        has_relevant = view.load_one(search.address(first.unit)).and_then(|found| {
            Ok(found.record.status() == Status::Live || !view.in_place_of(&found)?.is_empty())
        })?;
        if has_relevant {
            collector.add_scored(&[first])?;
            break;
        }
    }
    if has_relevant {
        let mut others = ranked.best(CONSIDERED);
        others.retain(|scored| evidence(&search, *scored).is_some());
        let least = others.first().map_or(0.0, |best| best.score * SHARE_OF_BEST);
        for other in others.into_iter().take_while(|other| other.score >= least) {
            if collector.candidates.len() < MOST_SCORED.max(triggered + 1) {
                collector.add_scored(&[other])?;
            }
        }
    }
    judge(&search, collector)
}

pub(crate) fn surface(
    view: &View<'_>,
    actor: &Actor,
    shown: &mut Shown,
    cue: &Cue,
) -> Result<Delivery> {
    let page = Page::new(cue.budget.unwrap_or(Budget::SURFACE))?;
    let candidates = with_selection(view, actor, cue, |_, collector| Ok(collector.candidates))?;
    let pending = notices::pending(view, shown)?;
    let mut builder = DeliveryBuilder { view, actor, shown, page, delivery: Delivery::default() };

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
    builder.page.release(kept);

    let just_shown: HashSet<_> =
        builder.delivery.records.iter().map(|record| record.id()).collect();
    for candidate in &candidates {
        let id = candidate.found.record.id();
        let is_read = builder.shown.marks(id).unwrap_or(0) & READ != 0;
        let pauses = pauses(candidate, builder.shown);
        if (pauses || !is_read)
            && (just_shown.contains(&id)
                || builder.records(
                    "",
                    &[(
                        &candidate.found,
                        Excerpt {
                            passage: candidate.passage(),
                            focus: Focus::Terms(&candidate.terms),
                        },
                    )],
                )?)
        {
            builder.delivery.intercept |= candidate.intercepts && (pauses || !cue.can_pause);
            builder.shown.add(view, &candidate.found, if pauses { INTERCEPTED } else { 0 });
        }
    }
    let DeliveryBuilder { page, delivery, .. } = builder;
    Ok(Delivery { text: page.finish(delivery.omitted), ..delivery })
}

struct DeliveryBuilder<'a> {
    view: &'a View<'a>,
    actor: &'a Actor,
    shown: &'a mut Shown,
    page: Page,
    delivery: Delivery,
}

impl DeliveryBuilder<'_> {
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
            line += &format!("Record {}, above.\n", found.record.id().short());
        }
        let mut is_given = self.records(&line, &records)?;
        // A notice that does not fit on an empty page will never fit, so use its short form.
        if !is_given && self.page.is_empty() && self.page.add(&pending.short_line) {
            is_given = true;
            self.delivery.omitted -= 1;
            let warned = if pending.notice.kind == NoticeKind::Contested { WARNED } else { 0 };
            pending.records.iter().for_each(|found| self.shown.add(self.view, found, warned));
        }
        if is_given {
            self.shown.entries.retain(|entry| was_kept || *entry != pending.entry);
            self.delivery.notices.push(pending.notice);
        }
        Ok(())
    }

    /// Shows `line` and the records, each with its passage, if all fit.
    fn records(&mut self, line: &str, records: &[(&LoadedRecord, Excerpt<'_>)]) -> Result<bool> {
        let freshness = freshness(
            self.view,
            self.actor,
            &records.iter().map(|(found, _)| *found).collect::<Vec<_>>(),
        )?;
        let left = self.page.room;
        let count = records.len().max(1);
        let room = Budget::new(
            BLOCK.lines.min(left.lines.saturating_sub(line.lines().count()) / count),
            BLOCK.bytes.min(left.bytes.saturating_sub(line.len()) / count),
        );
        let blocks: Vec<_> = records
            .iter()
            .zip(&freshness)
            .map(|((found, excerpt), freshness)| {
                fence::block(&found.record, freshness, *excerpt, self.view.now, room)
            })
            .collect();
        // If only a record's label fits, skip the record: a later page may have room for its text.
        let is_worthwhile = self.page.is_empty()
            || blocks.iter().all(|block| block.contains("\n> ") || room == BLOCK);
        if !(is_worthwhile && self.page.add(&format!("{line}{}", blocks.concat()))) {
            self.delivery.omitted += 1;
            return Ok(false);
        }
        for ((found, _), freshness) in records.iter().zip(&freshness) {
            self.shown.add(self.view, found, READ | warning_mark(found, freshness));
            self.delivery.records.push(found.record.clone());
        }
        Ok(true)
    }
}

/// Returns the passage with the first line that the old text did not have.
fn first_change<'a>(found: &'a LoadedRecord, old: Option<&'a Record>) -> Excerpt<'a> {
    let old = old.map_or("", Record::text);
    // Passages may end within a line, so the old text is divided in the same way.
    let old_lines: HashSet<_> =
        old.lines().chain(passages::split(old).into_iter().flat_map(str::lines)).collect();
    let passages = passages::split(found.record.text());
    let changed =
        passages.iter().find(|passage| passage.lines().any(|line| !old_lines.contains(line)));
    Excerpt {
        passage: changed.or(passages.first()).copied().unwrap_or_default().trim(),
        focus: Focus::ChangeFrom(old),
    }
}

/// Explains why the cue would or would not surface a record.
pub(crate) fn explain(
    view: &View<'_>,
    actor: &Actor,
    shown: &Shown,
    cue: &Cue,
    id: &Id,
) -> Result<String> {
    let found = view.get(id)?;
    let record = &found.record;
    if record.status() != Status::Live {
        let instead = view.in_place_of(&found)?.first().map_or_else(String::new, |other| {
            format!(" Record {} stands in its place.", other.record.id().short())
        });
        return Ok(format!("It does not surface: it is {}.{instead}", record.status()));
    }
    with_selection(view, actor, cue, |search, collector| {
        if let Some(candidate) =
            collector.candidates.iter().find(|candidate| candidate.found.record.id() == record.id())
        {
            let is_read = shown.marks(record.id()).unwrap_or(0) & READ != 0;
            return Ok(format!(
                "{}: it {}.",
                if is_read {
                    "It would surface, but this feed has shown it already"
                } else {
                    "It surfaces"
                },
                candidate.why
            ));
        }
        let scores = Ranking::new(search, evidence_weight, false).best(usize::MAX);
        let reason = match scores
            .iter()
            .find(|scored| search.address(scored.unit) == (found.slot, found.seq))
            .map(|scored| (collector.why(&search.matches(scored.unit)), evidence(search, *scored)))
        {
            None => "it shares no word with the text".to_owned(),
            Some((why, None)) => format!("it {why}, which could be said of anything"),
            Some((why, Some(evidence))) if evidence < 1.0 => {
                format!(
                    "it {why}, which is {:.0}% of the evidence needed",
                    (evidence * 100.0).floor()
                )
            }
            Some((why, Some(_))) => format!("it {why}, but other records match better"),
        };
        let triggers = match record.triggers() {
            [] => "A trigger would bring it up whatever its score.",
            _ if record.untrusted() => "It is untrusted, so its triggers never fire.",
            _ => "None of its triggers fires.",
        };
        Ok(format!("It does not surface: {reason}. {triggers}"))
    })
}

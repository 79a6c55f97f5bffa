//! Tells a context, once, of each retracted claim that it meets: in what it is about to send, in
//! what it is given, and in its own notes.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::Delivery;
use super::showing::{Ground, Showing, ShownAs};
use super::shown::{Position, Shown};
use super::surface::{DeliveryBuilder, first_change};
use crate::attention;
use crate::ledger::{Actor, LoadedRecord, Reach, Relapse, Relapses, Topic, View, ViewIndex};
use crate::model::{Arrange, Digest, Record, Result};
use crate::render::{self, Budget, Page, Place};

/// The most corrections that one step shows. Any more in a paused text are counted.
const MOST_SHOWN: usize = 5;
/// The most claims that a context remembers having been told of. One text has far fewer.
const MOST_TOLD: usize = 1024;
/// How many of the latest notes in each scope are examined after a correction.
const PRIVATE_NOTES: usize = 64;
const SHARED_NOTES: usize = 16;
/// How many new corrections are searched for among the others, and how many hits are examined.
const EDITS_SOUGHT: usize = 4;
const HITS_EXAMINED: usize = 8;
const SMALL_VIEW_ENTRIES: u64 = 1000;

const SENT: &[u8] = b"sent";
const RECEIVED: &[u8] = b"received";

/// Returns what marks a claim as told on this occasion.
fn mark(relapse: &Relapse, occasion: &[u8]) -> [u8; 6] {
    Digest::in_domain("memcore told", &[&relapse.digest().0, occasion]).prefix()
}

fn note_told(shown: &mut Shown, marks: impl IntoIterator<Item = [u8; 6]>) {
    shown.told.extend(marks);
    shown.told.drain(..shown.told.len().saturating_sub(MOST_TOLD));
}

/// Returns the corrections to a text that the context is about to send. If there are any, the
/// action should be paused. None of its claims is ever given again, so a retry goes through.
pub(crate) fn check_outgoing(
    view: &View<'_>,
    actor: &Actor,
    shown: &mut Shown,
    text: &str,
    budget: Budget,
) -> Result<Delivery> {
    let mut relapses = Relapses::new(view, Reach::Recent)?.in_text(text)?;
    relapses.retain(|relapse| !shown.told.contains(&mark(relapse, SENT)));
    if relapses.is_empty() {
        return Ok(Delivery::default());
    }
    note_told(shown, relapses.iter().map(|relapse| mark(relapse, SENT)));
    let mut builder = DeliveryBuilder::new(view, actor, shown, Page::new(budget)?);
    let has_lines = text.trim().contains('\n');
    for (done, relapse) in one_for_each_fact(&relapses).into_iter().enumerate() {
        let line = has_lines.then(|| text[..relapse.offset].matches('\n').count() + 1);
        if done >= MOST_SHOWN || !builder.correction(Place::Sent(line), relapse)? {
            builder.delivery.omitted += 1;
        }
    }
    Ok(Delivery { intercept: true, ..builder.finish() })
}

fn one_for_each_fact(relapses: &[Relapse]) -> Vec<&Relapse> {
    let mut facts = HashSet::new();
    relapses.iter().filter(|relapse| facts.insert(relapse.correction.old.fact())).collect()
}

impl DeliveryBuilder<'_> {
    /// Shows the corrections to a prompt or to a tool's output.
    pub(super) fn correct_received(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let mut relapses = Relapses::new(self.view, Reach::Recent)?.in_text(text)?;
        let is_told = |it: &Relapse, occasion| self.shown.told.contains(&mark(it, occasion));
        relapses.retain(|relapse| !is_told(relapse, SENT) && !is_told(relapse, RECEIVED));
        for relapse in one_for_each_fact(&relapses).into_iter().take(MOST_SHOWN) {
            // A notice on this page has said it already.
            if self.has_current(relapse) || self.correction(Place::Received, relapse)? {
                let fact = relapse.correction.old.fact();
                let same = relapses.iter().filter(|it| it.correction.old.fact() == fact);
                note_told(self.shown, same.map(|it| mark(it, RECEIVED)));
            }
        }
        Ok(())
    }

    /// Tells the context of its own notes that a later correction has made relapses. It looks only
    /// when the view has a correction that it has not had before.
    pub(super) fn report_copies(&mut self, actor: &Actor) -> Result<()> {
        let view = self.view;
        let mut finder = Relapses::new(view, Reach::Recent)?;
        let latest: Vec<_> = finder.latest().iter().map(|it| Position::new(view, *it)).collect();
        let mut edits = finder.latest().to_vec();
        let swept = self.shown.swept.as_deref().unwrap_or_default();
        edits.retain(|edit| !swept.contains(&Position::new(view, *edit)));
        if edits.is_empty() {
            self.shown.swept.get_or_insert_default();
            return Ok(());
        }
        let rows = view.rows();
        let mut copies = rows
            .or_guess(|| attention::relapsing_among(&mut finder, latest_own_notes(view, actor)?))?;
        // Every new context would pay for searches of a large store. Its labels tell it anyway.
        let entries: u64 = view.states.iter().flatten().map(|state| state.entries.0).sum();
        let is_costly = self.shown.swept.is_none() && entries > SMALL_VIEW_ENTRIES;
        let sought = if is_costly { 0 } else { EDITS_SOUGHT };
        edits.arrange_by_key(|(slot, seq)| {
            Reverse((view.states[*slot].as_ref().map(|state| state.committed), *seq))
        });
        for edit in edits.into_iter().take(sought) {
            let seek = || attention::copies(view, actor, &mut finder, edit, HITS_EXAMINED);
            copies.extend(rows.or_guess(seek)?);
        }
        let mut is_all_told = true;
        for attention::Relapsing { found: LoadedRecord { record, .. }, relapses } in &copies {
            let later = relapses.iter().find(|it| record.committed() <= it.correction.at);
            let Some(relapse) = later.filter(|_| is_own(record, actor)) else { continue };
            let told = mark(relapse, &record.id().0);
            if self.shown.told.contains(&told) {
                continue;
            }
            if self.correction(Place::Note(record), relapse)? {
                note_told(self.shown, [told]);
            } else {
                is_all_told = false;
            }
        }
        if is_all_told {
            self.shown.swept = Some(latest);
        }
        Ok(())
    }

    fn has_current(&self, relapse: &Relapse) -> bool {
        let current = relapse.correction.current.as_ref();
        current
            .is_some_and(|current| self.delivery.records.iter().any(|it| it.id() == current.id()))
    }

    /// Says who took the claim back, and shows what holds now, or its id if that is all that fits.
    fn correction(&mut self, place: Place<'_>, relapse: &Relapse) -> Result<bool> {
        let correction = &relapse.correction;
        let (how, ground) = match place {
            Place::Sent(_) => (ShownAs::Paused, Ground::Relapse),
            Place::Received => (ShownAs::Whole, Ground::Relapse),
            Place::Note(_) => (ShownAs::Whole, Ground::Copy),
        };
        let told = Showing::new(&correction.old, ShownAs::Retracted, Some(ground.clone()));
        if let Some(address) = relapse.current_at.filter(|_| !self.has_current(relapse)) {
            let current = self.view.load_one(address)?;
            let excerpt = first_change(&current, Some(&correction.old));
            // Its overlaps take a search to find, and are most often copies of the claim.
            if self.show(render::relapse(place, correction, true), &[(&current, excerpt)], false)? {
                self.explain(&current, how, ground);
                self.delivery.explained.push(told);
                return Ok(true);
            }
            self.delivery.omitted -= 1;
        }
        let is_told = self.page.add(&render::relapse(place, correction, false));
        self.delivery.explained.extend(is_told.then_some(told));
        Ok(is_told)
    }
}

fn is_own(record: &Record, actor: &Actor) -> bool {
    !record.scope().kind().is_shared() || *record.author() == actor.caller.author
}

fn latest_own_notes(view: &View<'_>, actor: &Actor) -> Result<Vec<LoadedRecord>> {
    let latest = |&slot: &ViewIndex| {
        let place = &view.places[slot];
        let most = if place.scope.kind().is_shared() { SHARED_NOTES } else { PRIVATE_NOTES };
        let own = View::new(view.rows(), std::slice::from_ref(place), view.now)?;
        let [learned] = own.briefing_index([Topic::Learned], most)?;
        Ok(learned.into_iter().map(|(_, (_, seq))| (slot, seq)).collect::<Vec<_>>())
    };
    let addresses = view.rows().side_by_side(&view.slots(None), latest)?.concat();
    let mut notes = view.load(&addresses)?;
    notes.retain(|found| is_own(&found.record, actor));
    Ok(notes)
}

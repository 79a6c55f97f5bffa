//! Selects the few records that are worth showing for a cue, and at which size. Often there are
//! none.

use super::Cue;
use super::gate::{Bars, Scales};
use super::shown::Shown;
use super::subject::Subject;
use crate::index::triggers::TriggerInput;
use crate::ledger::{Actor, View};
use crate::model::Result;
use crate::search::{Candidate, Pipeline, Search, Triggered};

/// The most notes that are shown whole because the cue names them.
const MOST_NAMED: usize = 3;

/// What a cue selects, including the records that have been shown already.
#[derive(Default)]
pub(super) struct Selection {
    pub(super) whole: Vec<Candidate>,
    pub(super) mentioned: Vec<Candidate>,
    /// Whether any was selected for its words.
    pub(super) has_matched: bool,
}

/// A cue that has been looked up in a view.
pub(super) struct Selector<'a> {
    view: &'a View<'a>,
    input: &'a TriggerInput<'a>,
    pub(super) subject: &'a Subject,
    pub(super) search: &'a Search<'a>,
    pub(super) scales: Scales<'a>,
    pub(super) bars: Option<Bars>,
}

pub(super) fn with_selector<T>(
    view: &View<'_>,
    actor: &Actor,
    shown: &Shown,
    cue: &Cue,
    read: impl FnOnce(&Selector<'_>) -> Result<T>,
) -> Result<T> {
    cue.check()?;
    let mut files = cue.files_given(actor.root());
    let subject = &Subject::of(cue, &files);
    files.extend(cue.files_mentioned(actor.root(), actor.caller.identity.dir.as_deref()));
    let input = &TriggerInput::new(&cue.text, &files);
    let search = &Search::new(view, None, &subject.terms, &input.anchors())?;
    let bars = Bars::new(subject, cue.eagerness, shown.is_on_topic);
    read(&Selector { view, input, subject, search, scales: Scales::new(search, subject), bars })
}

impl Selector<'_> {
    /// Selects the triggered records, then the one with the most evidence if that is enough, and
    /// with it mentions of those that come close.
    pub(super) fn select(&self) -> Result<Selection> {
        let words = &self.scales.whole;
        let best = self.bars.map_or_else(Vec::new, |_| self.scales.best());
        if let (Some(bars), Some(first)) = (self.bars, best.first())
            && first.scored.score >= bars.mention
        {
            let likely = best.iter().take(2 * bars.most);
            self.view.anticipate_records(likely.map(|it| self.search.address(it.scored.unit)));
        }
        let triggered = Triggered::find(self.view, self.input, words)?;
        let mut pipeline = Pipeline::for_now(self.view);
        pipeline.add_all(&triggered)?;
        let by_trigger = pipeline.count();
        let mut whole = by_trigger;

        if let Some(bars) = self.bars {
            // A trigger has said which note is needed, so it brings no weaker one along.
            let fired = triggered.units().filter_map(|unit| self.scales.weigh(unit));
            let mut least = fired.map(|weighed| weighed.scored.score).fold(bars.mention, f32::max);
            let mut names = Vec::new();
            for weighed in best {
                let evidence = weighed.scored.score;
                if evidence < least || pipeline.count() >= by_trigger + bars.most {
                    break;
                }
                let before = pipeline.count();
                pipeline.add(words, &[words.lead(weighed.scored)])?;
                if before == by_trigger && pipeline.count() > before {
                    if evidence >= bars.whole_for(self.subject, &weighed) {
                        whole = pipeline.count();
                    }
                    let close = evidence * Bars::SHARE_OF_BEST;
                    // A tool call's words are not chosen to describe the work, so each note must
                    // pass the bar by itself.
                    let vouches = by_trigger == 0 && !self.subject.is_from_a_tool;
                    least = if vouches { close } else { close.max(least) };
                } else if before == whole
                    && whole > by_trigger
                    && weighed.name.is_some_and(|it| !names.contains(&it))
                {
                    // A cue that names several rare things is about each of them.
                    whole = if names.len() < MOST_NAMED { pipeline.count() } else { whole };
                }
                names.extend(weighed.name);
            }
        }
        let has_matched = pipeline.count() > by_trigger;
        let mut candidates = pipeline.finish();
        Ok(Selection { mentioned: candidates.split_off(whole), whole: candidates, has_matched })
    }
}

//! Selects the few records that are worth reading for a cue. Often there are none.

use super::Cue;
use super::shown::{READ, Shown};
use crate::index::triggers::TriggerInput;
use crate::index::words::Specificity;
use crate::ledger::{Actor, View};
use crate::model::{Id, Result, Status};
use crate::search::terms::{self, QueryTerm};
use crate::search::{Candidate, Pipeline, Ranking, Scored, Search, Source, Triggered, rank_weight};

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

/// Returns the records that the cue selects, including those that have been shown already.
pub(super) fn select(view: &View<'_>, actor: &Actor, cue: &Cue) -> Result<Vec<Candidate>> {
    with_search(view, actor, cue, |search, input| select_from(view, search, input))
}

fn with_search<T>(
    view: &View<'_>,
    actor: &Actor,
    cue: &Cue,
    read: impl FnOnce(&Search<'_>, &TriggerInput<'_>) -> Result<T>,
) -> Result<T> {
    cue.check()?;
    let mut files = cue.files_given(actor.root());
    let terms = terms::parse(&cue.text, &files);
    files.extend(cue.files_mentioned(actor.root()));
    let input = TriggerInput::new(&cue.text, &files);
    read(&Search::new(view, None, &terms, &input.anchors())?, &input)
}

/// Selects the triggered records, then the one with the most evidence if that is enough, and with
/// it the few that rank best.
fn select_from(
    view: &View<'_>,
    search: &Search<'_>,
    input: &TriggerInput<'_>,
) -> Result<Vec<Candidate>> {
    let words = Ranking::new(search, rank_weight, false);
    let mut pipeline = Pipeline::new(view);
    pipeline.add_all(&Triggered::find(view, input, &words)?)?;
    let most = MOST_SCORED.max(pipeline.count() + 1);

    let Some(strongest) = strongest(search, &words, &pipeline)? else {
        return Ok(pipeline.finish());
    };
    pipeline.add(&words, &[words.lead(strongest)])?;
    let mut others = words.best(CONSIDERED);
    others.retain(|scored| evidence(search, *scored).is_some());
    let least = others.first().map_or(0.0, |best| best.score * SHARE_OF_BEST);
    for other in others.into_iter().take_while(|other| other.score >= least) {
        if pipeline.count() < most {
            pipeline.add(&words, &[words.lead(other)])?;
        }
    }
    Ok(pipeline.finish())
}

/// Returns the current record with the most evidence, if any reaches the threshold.
fn strongest(
    search: &Search<'_>,
    words: &Ranking<'_>,
    pipeline: &Pipeline<'_>,
) -> Result<Option<Scored>> {
    let passes = |scored: Scored| {
        let score = evidence(search, scored).filter(|evidence| *evidence >= 1.0)?;
        Some(Scored { score, ..scored })
    };
    let best = Ranking::new(search, evidence_weight, false).best(CONSIDERED);
    let mut passing: Vec<_> = best.into_iter().filter_map(passes).collect();
    passing.sort_unstable();
    for scored in passing.into_iter().rev() {
        if pipeline.is_current(&words.lead(scored))? {
            return Ok(Some(scored));
        }
    }
    Ok(None)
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
    with_search(view, actor, cue, |search, input| {
        let selected = select_from(view, search, input)?;
        if let Some(candidate) = selected.iter().find(|it| it.found.record.id() == record.id()) {
            let verdict = match shown.marks(record.id()).unwrap_or(0) & READ {
                0 => "It surfaces",
                _ => "It would surface, but this feed has shown it already",
            };
            return Ok(format!("{verdict}: it {}.", candidate.why));
        }
        let ranking = Ranking::new(search, evidence_weight, false);
        let mut scores = ranking.best(usize::MAX).into_iter();
        let own = scores.find(|scored| search.address(scored.unit) == (found.slot, found.seq));
        let judge = |scored| (ranking.reason(&ranking.lead(scored)).why, evidence(search, scored));
        let reason = match own.map(judge) {
            None => "it shares no word with the text".to_owned(),
            Some((why, None)) => format!("it {why}, which could be said of anything"),
            Some((why, Some(evidence))) if evidence < 1.0 => {
                let percent = (evidence * 100.0).floor();
                format!("it {why}, which is {percent:.0}% of the evidence needed")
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

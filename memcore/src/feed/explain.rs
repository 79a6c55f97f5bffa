//! Says in words why a cue would or would not bring a record.

use super::select::{Selector, with_selector};
use super::shown::{MENTIONED, READ, Shown};
use super::{Cue, ShownAs, surface};
use crate::ledger::{Actor, LoadedRecord, View};
use crate::model::{Id, Result, Status};
use crate::search::{Candidate, Source};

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
    with_selector(view, actor, shown, cue, |selector| {
        let selection = selector.select()?;
        let is_own = |candidate: &&Candidate| candidate.found.record.id() == record.id();
        let marks = shown.marks(record.id()).unwrap_or(0);
        if let Some(Candidate { why, .. }) = selection.whole.iter().find(is_own) {
            return Ok(match marks & READ {
                0 => format!("It surfaces: it {why}."),
                _ => format!("It would surface, but this feed has shown it already: it {why}."),
            });
        }
        let weighing = weigh(selector, &found);
        if let Some(Candidate { why, .. }) = selection.mentioned.iter().find(is_own) {
            let verdict = match marks & (READ | MENTIONED) {
                0 => "It is mentioned",
                _ => "It would be mentioned, but this feed has shown it already",
            };
            return Ok(match weighing.and_then(|(_, shares)| shares) {
                Some([_, whole]) if whole < 100 => format!(
                    "{verdict}: it {why}, which is {whole}% of the evidence needed to show it whole."
                ),
                _ => format!("{verdict}: it {why}, and only the best match is shown whole."),
            });
        }
        // A correction, an announcement or an overlapping note comes whatever the cue's words.
        let step = surface(view, actor, &mut shown.clone(), cue)?;
        if let Some(own) = step.explained.iter().find(|it| it.record == record.id().short()) {
            let verdict = if own.how == ShownAs::Mentioned { "is mentioned" } else { "surfaces" };
            return Ok(format!("It {verdict}: {}.", own.why(Some(record))));
        }
        let tool = if selector.subject.is_from_a_tool { " for a tool call" } else { "" };
        let reason = match weighing {
            _ if selector.bars.is_none() => "the feed is set to triggers only".to_owned(),
            None if selector.subject.is_from_a_tool => {
                "it shares no word with the command, leaving out flags and routine words".to_owned()
            }
            None => "it shares no word with the text".to_owned(),
            Some((why, None)) => format!("it {why}, which could be said of anything"),
            Some((why, Some([mention, _]))) if mention < 100 => {
                format!("it {why}, which is {mention}% of the evidence needed{tool}")
            }
            Some((why, _)) => format!("it {why}, but other records match better"),
        };
        let triggers = match record.triggers() {
            [] => "A trigger would bring it up whatever its score.",
            _ if record.untrusted() => "It is untrusted, so its triggers never fire.",
            _ => "None of its triggers fires.",
        };
        Ok(format!("It does not surface: {reason}. {triggers}"))
    })
}

/// Returns what the record matches, if anything. With it is its evidence, if it has any, in percent
/// of the bars for a mention and for showing it whole.
fn weigh(selector: &Selector<'_>, found: &LoadedRecord) -> Option<(String, Option<[u32; 2]>)> {
    let Selector { scales, search, subject, bars, .. } = selector;
    let mut all = scales.whole.best(usize::MAX).into_iter();
    let own = all.find(|scored| search.address(scored.unit) == (found.slot, found.seq))?;
    let shares = scales.weigh(own.unit).zip(*bars).map(|(weighed, bars)| {
        [bars.mention, bars.whole_for(subject, &weighed)]
            .map(|bar| (100.0 * weighed.scored.score / bar) as u32)
    });
    Some((scales.whole.reason(&scales.whole.lead(own)).why, shares))
}

//! An account of what a context was shown and why, for a host to keep.
//!
//! It holds no word of a note or a prompt. A reason is a position in the note, which is read from
//! the store when someone asks, so erasing the note erases its reasons wherever they are kept.

use serde::{Deserialize, Serialize};

use super::Delivery;
use crate::index::tokens;
use crate::model::{FactId, Record, one_line};
use crate::render::NoticeKind;
use crate::search::Candidate;

const MOST_WORDS: usize = 8;
const WORD_CHARS: usize = 40;

/// One version of a note, as it reached a model. It holds no text, and serde can keep it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Showing {
    /// The short id of the version.
    pub record: String,
    /// Its fact, which a notice may lack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fact: Option<FactId>,
    /// How it was shown.
    pub how: ShownAs,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) occasion: Option<Occasion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ground: Option<Ground>,
}

/// How a note reached a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ShownAs {
    /// As a line of a briefing.
    Briefed,
    /// As a mention, on one line.
    Mentioned,
    /// With its text, unasked.
    Whole,
    /// With its text, in place of an action's result.
    Paused,
    /// It matched, and was not repeated, since the context had all of it already.
    Known,
    /// In the result of a memory tool that reads.
    Read,
    /// The model wrote it.
    Wrote,
    /// The model was told that it is corrected, forgotten or expired.
    Retracted,
    /// The model was told that it is disputed or divergent.
    Contested,
}

/// What was matched against notes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Occasion {
    Prompt,
    Command,
    Call,
    Output,
    Task,
    Answer,
}

/// Why a feed chose a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ground {
    /// The trigger at this position fired.
    Trigger(usize),
    /// Its [`words`] at these positions matched.
    Words(Vec<usize>),
    /// An earlier version or another side matched.
    OtherVersion,
    /// It takes the place of a record that was shown.
    Replacement,
    /// It overlaps a record that was shown.
    Overlap,
    /// The event's text asserts a claim that was retracted.
    Relapse,
    /// One of the context's own notes does.
    Copy,
    Announcement,
}

impl ShownAs {
    /// Returns the name used in every interface, such as `briefed`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Briefed => "briefed",
            Self::Mentioned => "mentioned",
            Self::Whole => "whole",
            Self::Paused => "paused",
            Self::Known => "known",
            Self::Read => "read",
            Self::Wrote => "wrote",
            Self::Retracted => "retracted",
            Self::Contested => "contested",
        }
    }
}

/// Returns the words by which a record is found, and whether each is in `passage` or in a field.
/// Hosts keep positions in this list, so add to it only at the end.
fn words<'a>(record: &'a Record, passage: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
    let within = passage.as_bytes().as_ptr_range();
    let text = record.text().split_whitespace().map(move |it| (it, within.contains(&it.as_ptr())));
    let fields = [record.summary().unwrap_or_default(), record.path()].into_iter();
    let fields = fields.chain(record.situations().iter().map(String::as_str));
    text.chain(fields.flat_map(str::split_whitespace).map(|word| (word, true)))
}

impl Ground {
    pub(super) fn of(candidate: &Candidate) -> Self {
        if let Some(position) = candidate.trigger {
            return Self::Trigger(position);
        }
        if candidate.terms.is_empty() {
            return Self::OtherVersion;
        }
        let mut sought = candidate.terms.clone();
        let mut is_match = |word: &str| {
            if sought.is_empty() {
                return false;
            }
            let (terms, before) = (tokens::terms(word), sought.len());
            sought.retain(|term| !terms.contains(term));
            sought.len() < before
        };
        let all = words(&candidate.found.record, candidate.passage()).enumerate();
        let matched = all.filter(|(_, (word, is_near))| *is_near && is_match(word));
        Self::Words(matched.map(|(position, _)| position).take(MOST_WORDS).collect())
    }
}

impl Showing {
    pub(crate) fn new(record: &Record, how: ShownAs, ground: Option<Ground>) -> Self {
        Self { record: record.id().short(), fact: Some(record.fact()), how, occasion: None, ground }
    }

    /// Accounts for all that is in a delivery.
    pub(crate) fn all_in(delivery: &Delivery, is_briefing: bool) -> Vec<Self> {
        let notices = delivery.notices.iter().map(|notice| {
            let how = match notice.kind {
                NoticeKind::Contested => ShownAs::Contested,
                _ => ShownAs::Retracted,
            };
            Self { record: notice.shown.clone(), fact: None, how, occasion: None, ground: None }
        });
        let (textless, given): (Vec<_>, Vec<_>) = delivery
            .explained
            .iter()
            .partition(|it| matches!(it.how, ShownAs::Known | ShownAs::Retracted));
        let explained = |record: &Record| {
            given.iter().copied().find(|it| it.record == record.id().short()).cloned()
        };
        let records = delivery.records.iter().chain(&delivery.mentions).map(|record| {
            explained(record).unwrap_or_else(|| match is_briefing {
                true => Self::new(record, ShownAs::Briefed, None),
                false => Self::new(record, ShownAs::Whole, Some(Ground::Replacement)),
            })
        });
        notices.chain(records).chain(textless.into_iter().cloned()).collect()
    }

    /// Says in words why it was shown. `record` is that version as the store has it now, if it
    /// does. The words are stored text, so they are for a person and not for a model.
    pub fn why(&self, record: Option<&Record>) -> String {
        let record = record.filter(|it| it.has_content() && it.id().short() == self.record);
        let cue = match self.occasion {
            Some(Occasion::Prompt) => "a prompt",
            Some(Occasion::Command) => "a command",
            Some(Occasion::Call) => "a tool call",
            Some(Occasion::Output) => "a tool's output",
            Some(Occasion::Task) => "a delegated task",
            Some(Occasion::Answer) => "an answer",
            None => "something",
        };
        let Some(ground) = &self.ground else {
            return match self.how {
                ShownAs::Briefed => "it was in the briefing",
                ShownAs::Wrote => "the model saved it",
                ShownAs::Retracted => "it had been shown, and was corrected or ended",
                ShownAs::Contested => "it had been shown, and was disputed or became divergent",
                _ => "a memory tool gave it",
            }
            .to_owned();
        };
        match ground {
            Ground::Trigger(position) => match record.and_then(|it| it.triggers().get(*position)) {
                Some(trigger) => format!("{cue} fired its trigger {:?}", trigger.pattern),
                None => format!("{cue} fired a trigger"),
            },
            Ground::Words(positions) => {
                let all = record.into_iter().flat_map(|record| words(record, "")).enumerate();
                let matched: Vec<_> = all
                    .filter(|(position, _)| positions.contains(position))
                    .map(|(_, (word, _))| word.trim_matches(|c: char| c.is_ascii_punctuation()))
                    .map(|word| one_line(word, WORD_CHARS))
                    .collect();
                if matched.is_empty() {
                    return format!("{cue} matched its words");
                }
                format!("{cue} matched {}", matched.join(", "))
            }
            Ground::OtherVersion => format!("{cue} matched another version of it"),
            Ground::Replacement => "it stands in place of a note that had been shown".to_owned(),
            Ground::Overlap => "it overlaps a note that was shown".to_owned(),
            Ground::Relapse => format!("{cue} repeated a retracted claim"),
            Ground::Copy => "one of the agent's own notes repeats a retracted claim".to_owned(),
            Ground::Announcement => "it was newly pinned".to_owned(),
        }
    }
}

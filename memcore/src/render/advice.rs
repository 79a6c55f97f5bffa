//! Advice on a draft, in words for its writer. Advice never blocks a write.

use serde::Serialize;

use super::fence::{inline, name};
use super::relapse::corrector;
use crate::attention::{Finding, Resemblance};
use crate::ledger::Correction;
use crate::model::{Record, ScopeKind, Timestamp, headline};

/// What a piece of [`Advice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AdviceKind {
    /// A live record says much the same.
    Repeats,
    /// A live record on the same subject differs in a number or a negation.
    Contradicts,
    /// A live record is on the same subject, and may be what the draft corrects.
    Overlaps,
    /// The summary names a topic, not the fact or when it applies.
    TopicSummary,
    /// The text has a date such as "yesterday", which will mislead later.
    RelativeDate,
    /// The text goes on to take back its own heading.
    RetractedHeading,
    /// A field of the frontmatter cannot be read, so it has no effect.
    UnreadField,
    /// A quote is not in its file, so the record is stale from the start.
    MissingQuote,
    /// The text was stored already, with other values for some fields, which were left as they are.
    LeftOut,
    /// No scope was named and the writer is no agent, so the record ends with its session.
    EndsWithSession,
    /// A note has no situations and no triggers, so only its own words will bring it up.
    NoSituations,
    /// The text asserts a claim that a correction or a forgetting took back.
    Relapse,
    /// Another live record still asserts what this correction takes back.
    LiveCopy,
    /// A live note is among the three nearest in meaning. Only the writer can tell whether it is
    /// the same fact.
    Near,
}

impl AdviceKind {
    /// Returns the name used in every interface, such as `topic-summary`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Repeats => "repeats",
            Self::Contradicts => "contradicts",
            Self::Overlaps => "overlaps",
            Self::TopicSummary => "topic-summary",
            Self::RelativeDate => "relative-date",
            Self::RetractedHeading => "retracted-heading",
            Self::UnreadField => "unread-field",
            Self::MissingQuote => "missing-quote",
            Self::LeftOut => "left-out",
            Self::EndsWithSession => "ends-with-session",
            Self::NoSituations => "no-situations",
            Self::Relapse => "relapse",
            Self::LiveCopy => "live-copy",
            Self::Near => "near",
        }
    }
}

/// A remark on a draft.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Advice {
    /// What it is about.
    pub kind: AdviceKind,
    /// The remark and what to do, fit to show a model.
    pub message: String,
    /// The record to consider superseding.
    pub record: Option<Record>,
    /// Triggers to consider adding.
    pub triggers: Vec<String>,
}

impl Advice {
    pub(crate) fn of(finding: Finding, now: Timestamp) -> Self {
        match finding {
            Finding::Resembles(record, how) => Self::resembles(*record, how),
            Finding::Relapse(correction) => Self::relapse(*correction),
            Finding::TopicSummary { summary, triggers } => Self::topic_summary(&summary, triggers),
            Finding::RelativeDate { phrase } => Self::new(
                AdviceKind::RelativeDate,
                format!(
                    "{} will mean another time when this is read. Write the date instead; it is \
                     now {}.",
                    name(&phrase),
                    now.to_utc().date()
                ),
            ),
            Finding::RetractedHeading { heading, phrase } => Self::new(
                AdviceKind::RetractedHeading,
                format!(
                    "The text opens with {} and later says \"{phrase}\". Readers may see only the \
                     opening, so rewrite it to say what is true now.",
                    name(&heading)
                ),
            ),
            Finding::UnreadField(error) => Self::new(
                AdviceKind::UnreadField,
                format!("Note that {}.", inline(error.message(), 400)),
            ),
            Finding::NoSituations => Self::new(
                AdviceKind::NoSituations,
                "It has no situations, so only its own words will bring it up. Remember the same \
                 text with three, in a user's words: a task that would run into it, a symptom and \
                 a question."
                    .to_owned(),
            ),
            Finding::MissingQuote { file, quote } => Self::new(
                AdviceKind::MissingQuote,
                format!(
                    "{} was not found in {}, so this is stale from the start. Quote the file \
                     exactly, and give its path from the root.",
                    name(&quote),
                    name(&file)
                ),
            ),
        }
    }

    /// Says that `record` keeps its own values for these fields of a draft.
    pub(crate) fn left_out(record: &Record, fields: &[&str]) -> Self {
        let message = format!(
            "Not set: {}. This text was stored already, with other values. Supersede record {} to \
             change them.",
            fields.join(", "),
            record.id().short()
        );
        Self { record: Some(record.clone()), ..Self::new(AdviceKind::LeftOut, message) }
    }

    pub(crate) fn situations_left_out() -> Self {
        let message = "Not set: situations. This store cannot hold them until its operator runs \
                       `memcore upgrade`.";
        Self::new(AdviceKind::LeftOut, message.to_owned())
    }

    /// Says that `copy` asserts what has just been corrected.
    pub(crate) fn live_copy(copy: Record) -> Self {
        let message = format!(
            "Record {} in the {} scope still says what you corrected. Supersede or forget it too.",
            copy.id().short(),
            copy.scope().kind(),
        );
        Self { record: Some(copy), ..Self::new(AdviceKind::LiveCopy, message) }
    }

    fn relapse(correction: Correction) -> Self {
        let (by, day) = (corrector(&correction), correction.at.to_utc().date());
        let current = correction.current;
        let message = match &current {
            Some(record) => format!(
                "This repeats a claim that {by} corrected on {day}. Record {} says what holds \
                 now: {}{}. Rewrite or forget yours, or supersede that one if it is wrong.",
                record.id().short(),
                name(&headline(record, 120)),
                if record.untrusted() { " (untrusted)" } else { "" },
            ),
            None => format!(
                "This repeats a claim that {by} retracted on {day}. Check that it holds again."
            ),
        };
        Self { record: current, ..Self::new(AdviceKind::Relapse, message) }
    }

    /// `lasting` is the scope to suggest instead.
    pub(crate) fn ends_with_session(lasting: ScopeKind) -> Self {
        Self::new(
            AdviceKind::EndsWithSession,
            format!(
                "It is gone with this session, since you have no agent name and gave no scope. To \
                 keep it, save it with the scope {lasting}, or promote it there."
            ),
        )
    }

    fn new(kind: AdviceKind, message: String) -> Self {
        Self { kind, message, record: None, triggers: Vec::new() }
    }

    fn resembles(record: Record, how: Resemblance) -> Self {
        let (kind, how) = match how {
            Resemblance::Repeats => (AdviceKind::Repeats, "says much the same".to_owned()),
            Resemblance::Contradicts(difference) => (
                AdviceKind::Contradicts,
                format!("is on the same subject, and differs in {difference}"),
            ),
            Resemblance::Overlaps => (AdviceKind::Overlaps, "is on the same subject".to_owned()),
            Resemblance::Near => (AdviceKind::Near, "is close in meaning".to_owned()),
        };
        let message = format!(
            "Record {} in the {} scope {how}: {}{}. If this replaces it, supersede it instead of \
             keeping both.",
            record.id().short(),
            record.scope().kind(),
            name(&headline(&record, 120)),
            if record.untrusted() { " (untrusted)" } else { "" },
        );
        Self { record: Some(record), ..Self::new(kind, message) }
    }

    fn topic_summary(summary: &str, triggers: Vec<String>) -> Self {
        let mut message = format!(
            "The summary {} names a topic. State the fact and when it applies, as in \"Before X, \
             do Y\".",
            name(summary)
        );
        if !triggers.is_empty() {
            let names: Vec<_> = triggers.iter().map(|trigger| name(trigger)).collect();
            message += &format!(" Triggers that would bring it up: {}.", names.join(", "));
        }
        Self { triggers, ..Self::new(AdviceKind::TopicSummary, message) }
    }
}

//! Finds what is amiss in a draft before it is written. `render` puts the findings into words.

use super::likeness::{Subject, TextFeatures};
use super::relapses::{corrections_to, is_about_the_same_time};
use super::retraction::{has_phrase, retraction};
use crate::ledger::{Actor, Correction, Reach, View, evidence_files};
use crate::model::{Content, Draft, Error, Evidence, FactId, Record, Result, frontmatter, limits};
use crate::search::{self, Candidate, Meaning, Query, terms};

const RECORDS_COMPARED: usize = 8;
const RECORDS_NAMED: usize = 3;
const TRIGGERS_SUGGESTED: usize = 5;
const SAME: f64 = 0.8;
const HALF_THE_SAME: f64 = 0.5;

const RELATIVE_DATES: [&str; 22] = [
    "yesterday",
    "today",
    "tomorrow",
    "tonight",
    "this morning",
    "this afternoon",
    "last night",
    "last week",
    "this week",
    "next week",
    "last month",
    "this month",
    "next month",
    "last year",
    "next year",
    "ago",
    "昨天",
    "今天",
    "明天",
    "上周",
    "下周",
    "本周",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Words that suggest a statement. A short summary with none of them is taken to name only a topic.
const CLAIM_WORDS: [&str; 30] = [
    "is", "are", "was", "were", "has", "have", "do", "does", "must", "should", "can", "cannot",
    "will", "never", "always", "not", "no", "don't", "use", "run", "prefer", "avoid", "keep",
    "when", "if", "before", "after", "only", "because", "instead",
];
const TOPIC_WORDS: [&str; 14] = [
    "notes",
    "note",
    "overview",
    "info",
    "information",
    "details",
    "about",
    "how",
    "setup",
    "architecture",
    "conventions",
    "guide",
    "configuration",
    "behavior",
];

/// Something that a draft's writer should know. Its strings are the user's text, not yet escaped.
pub(crate) enum Finding {
    /// A live record resembles the draft.
    Resembles(Box<Record>, Resemblance),
    /// The draft asserts what this took back.
    Relapse(Box<Correction>),
    TopicSummary {
        summary: String,
        triggers: Vec<String>,
    },
    RelativeDate {
        phrase: String,
    },
    RetractedHeading {
        heading: String,
        phrase: &'static str,
    },
    UnreadField(Error),
    NoSituations,
    MissingQuote {
        file: String,
        quote: String,
    },
}

/// How a record resembles a draft.
pub(crate) enum Resemblance {
    Repeats,
    /// They differ in this, such as "a number".
    Contradicts(&'static str),
    Overlaps,
    /// It is among the nearest in meaning, though it shares few words.
    Near,
}

pub(crate) fn examine(
    view: &View<'_>,
    actor: &Actor,
    draft: &Draft,
    meaning: Option<Meaning>,
) -> Result<Vec<Finding>> {
    limits::check("the text", draft.text.len(), actor.max_text_bytes, "bytes")?;
    let content =
        draft.written_by(&actor.caller.identity).to_content(FactId([0; 16]), None, view.now)?;
    let body = content.body();
    let mut query_text =
        format!("{}\n{body}", content.fields.summary.as_deref().unwrap_or_default());
    query_text.truncate(query_text.floor_char_boundary(limits::QUERY_BYTES));

    let features = (TextFeatures::of(body), Subject::of(body));
    let candidates =
        search::candidates(view, actor, &Query::new(query_text).limit(RECORDS_COMPARED))?;
    let asserted = format!("{body}\n\n{}", content.fields.summary.as_deref().unwrap_or_default());
    let corrections = corrections_to(view, &asserted, Reach::Recent)?.into_iter();
    let corrections = corrections.filter(|it| is_about_the_same_time(content.fields.valid, it));
    let mut findings: Vec<_> = candidates
        .iter()
        .filter(|candidate| candidate.found.record.period().meets(content.fields.valid))
        .filter_map(|candidate| compare(&content, &features, candidate))
        .take(RECORDS_NAMED)
        .collect();
    findings.splice(..0, corrections.take(RECORDS_NAMED).map(|it| Finding::Relapse(Box::new(it))));
    if let Some(meaning) = meaning {
        let near = search::close_notes(view, meaning, RECORDS_NAMED)?.into_iter();
        for record in near.map(|it| it.found.record).take(RECORDS_NAMED) {
            let names_it = |finding: &Finding| match finding {
                Finding::Resembles(named, _) => named.id() == record.id(),
                Finding::Relapse(it) => {
                    it.current.as_ref().is_some_and(|it| it.id() == record.id())
                }
                _ => false,
            };
            if !findings.iter().any(names_it) {
                findings.push(Finding::Resembles(Box::new(record), Resemblance::Near));
            }
        }
    }
    findings.extend(
        [topic_summary(&content), relative_date(body), retracted_heading(&content)]
            .into_iter()
            .flatten(),
    );
    let unread = frontmatter::Frontmatter::read(content.front()).unread;
    findings.extend(unread.into_iter().map(Finding::UnreadField));
    findings.extend(missing_quotes(&content.fields.evidence, actor));
    if wants_situations(draft, &content, actor) && view.rows().takes_features()? {
        findings.push(Finding::NoSituations);
    }
    Ok(findings)
}

/// Returns true for a note that only its own words would bring up. Turns of a chat and facts of a
/// few words are not notes: a note is a sentence from a model's tool, or is long and has a summary.
fn wants_situations(draft: &Draft, content: &Content, actor: &Actor) -> bool {
    const SENTENCE_BYTES: usize = 50;
    const LONG_BYTES: usize = 200;
    let (fields, bytes) = (&content.fields, content.body().len());
    let is_note = (draft.is_from_toolbox && bytes >= SENTENCE_BYTES)
        || (fields.summary.is_some() && bytes >= LONG_BYTES);
    let is_untrusted = draft.untrusted || actor.caller.identity.untrusted;
    let comes_up_anyway = fields.pinned || !fields.triggers.is_empty();
    is_note && !is_untrusted && !comes_up_anyway && content.situations().is_empty()
}

fn missing_quotes(evidence: &[Evidence], actor: &Actor) -> impl Iterator<Item = Finding> {
    let quotes = evidence.iter().filter_map(|evidence| match evidence {
        Evidence::File { file, quote: Some(quote), .. } => Some((file.as_str(), quote)),
        _ => None,
    });
    let files = evidence_files::EvidenceReader::for_a_step(actor.checkout()).read(evidence);
    let missing = quotes.filter(move |(file, quote)| files[file].has(quote) == Some(false));
    missing
        .map(|(file, quote)| Finding::MissingQuote { file: file.to_owned(), quote: quote.clone() })
}

fn compare(
    content: &Content,
    (features, subject): &(TextFeatures, Subject),
    candidate: &Candidate,
) -> Option<Finding> {
    let record = &candidate.found.record;
    let whole = TextFeatures::of(record.text());
    // A short draft is compared with the most similar line of a long record, not with the whole.
    let is_long = whole.words.len() > 3 * features.words.len();
    let lines = candidate.passage().lines().chain(record.summary()).filter(|_| is_long);
    let scored = lines.map(|line| (subject.similarity(&Subject::of(line)), line));
    let closest = scored.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, line)| line);
    let theirs = &closest.map_or(whole, TextFeatures::of);

    let is_identical = record.text() == content.text;
    let their_subject = Subject::of(closest.unwrap_or(record.text()));
    let is_close = features.resemblance(theirs) >= HALF_THE_SAME
        || (subject.is_shared_with(&their_subject)
            && (closest.is_none() || subject.is_told_in_line(&their_subject)));
    let resemblance = match features.disagreement(theirs) {
        _ if !is_close && !is_identical => return None,
        Some(difference) if !is_identical => Resemblance::Contradicts(difference),
        _ if is_identical || features.resemblance(theirs) >= SAME => Resemblance::Repeats,
        _ => Resemblance::Overlaps,
    };
    Some(Finding::Resembles(Box::new(record.clone()), resemblance))
}

fn topic_summary(content: &Content) -> Option<Finding> {
    let summary = content.fields.summary.as_deref()?;
    let lowercase = summary.to_lowercase();
    let words: Vec<_> = lowercase
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
        .collect();
    let has = |list: &[&str], words: &[&str]| words.iter().any(|word| list.contains(word));
    let is_labelled_so = has(&TOPIC_WORDS, &[words.first()?, words.last()?]) && words.len() <= 10;
    let is_bare = words.len() <= 4
        && summary.is_ascii()
        && !summary.ends_with('.')
        && !words.iter().skip(1).rev().skip(1).any(|word| word.ends_with('s'));
    if has(&CLAIM_WORDS, &words) || !(is_labelled_so || is_bare) {
        return None;
    }
    let mut triggers = commands_and_paths(content.body());
    triggers.retain(|suggested| {
        content.fields.triggers.iter().all(|trigger| trigger.pattern != *suggested)
    });
    triggers.truncate(TRIGGERS_SUGGESTED);
    Some(Finding::TopicSummary { summary: summary.to_owned(), triggers })
}

/// Returns each quoted command up to its first argument, then each word shaped like a path or a
/// script.
fn commands_and_paths(text: &str) -> Vec<String> {
    let is_subcommand = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
    };
    let commands =
        text.lines().flat_map(|line| line.split('`').skip(1).step_by(2)).filter_map(|span| {
            let mut words = span.split_whitespace();
            Some(
                [words.next()?]
                    .into_iter()
                    .chain(words.next().filter(is_subcommand))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        });
    let words = text
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '*'));
    let paths = words.filter(|word| {
        terms::is_identifier(word)
            && word.len() > 4
            && !word.contains("://")
            && word.contains(char::is_alphabetic)
    });
    let mut suggested = Vec::new();
    for trigger in
        commands.chain(paths.map(str::to_owned)).filter(|trigger| (3..=80).contains(&trigger.len()))
    {
        if suggested.len() < 4 * TRIGGERS_SUGGESTED && !suggested.contains(&trigger) {
            suggested.push(trigger);
        }
    }
    suggested
}

fn relative_date(body: &str) -> Option<Finding> {
    let prose = body.split('`').step_by(2).collect::<Vec<_>>().join(" ").to_lowercase();
    let weekdays = WEEKDAYS
        .iter()
        .flat_map(|day| ["last", "next", "this"].map(|which| format!("{which} {day}")));
    let phrase = RELATIVE_DATES
        .map(str::to_owned)
        .into_iter()
        .chain(weekdays)
        .find(|phrase| has_phrase(&prose, phrase))?;
    Some(Finding::RelativeDate { phrase })
}

fn retracted_heading(content: &Content) -> Option<Finding> {
    let body = content.body();
    let (opening, phrase) = retraction(content.fields.summary.as_deref(), body)?;
    Some(Finding::RetractedHeading { heading: opening.trim_start_matches('#').to_owned(), phrase })
}

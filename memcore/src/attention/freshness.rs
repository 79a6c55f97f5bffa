//! Whether a record still holds, as far as can be told without running anything.

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;

use super::relapses::relapses_of;
use crate::ledger::evidence_files::{Checkout, EvidenceFile, EvidenceReader};
use crate::ledger::{Actor, Check, LoadedRecord, Note, Reach, Relapses, Topic, View, ViewIndex};
use crate::model::{Evidence, Id, Record, RecordId, Result, Status, Timestamp, When, quoted};

/// How long the confirmation of a command lasts, unless `recheck_after` says otherwise.
const CONFIRMATION_LASTS: Duration = Duration::from_secs(7 * 86_400);

/// How far a record can be relied on, from best to worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FreshnessState {
    /// Its evidence holds, or someone has confirmed it.
    Fresh,
    /// It has no evidence, or none that can be checked here.
    Unchecked,
    /// Its `recheck_after` has passed.
    Due,
    /// Its evidence fails, or someone has disputed it.
    Stale,
}

impl FreshnessState {
    /// Returns the name used in every interface, such as `stale`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fresh => "fresh",
            Self::Unchecked => "unchecked",
            Self::Due => "due",
            Self::Stale => "stale",
        }
    }
}

impl fmt::Display for FreshnessState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A [`FreshnessState`], with the reason for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Freshness {
    /// The verdict.
    pub state: FreshnessState,
    /// Why, in words.
    pub reason: String,
    #[serde(skip)]
    pub(crate) is_disputed: bool,
    /// When it was last confirmed or disputed.
    #[serde(skip)]
    pub(crate) checked: Option<Timestamp>,
    /// Whether it rests on a command that was confirmed too long ago.
    #[serde(skip)]
    pub(crate) has_aged: bool,
    /// The notes with which it has an open overlap. They are looked for only to tell a model.
    #[serde(skip)]
    pub(crate) overlaps: Vec<RecordId>,
    /// Set if it asserts a retracted claim. It holds the record that says what is so, if any does.
    #[serde(skip)]
    pub(crate) relapse: Option<Option<RecordId>>,
}

impl Freshness {
    pub(crate) fn new(state: FreshnessState, reason: String) -> Self {
        Self {
            state,
            reason,
            is_disputed: false,
            checked: None,
            has_aged: false,
            overlaps: Vec::new(),
            relapse: None,
        }
    }

    pub(crate) fn needs_attention(&self) -> bool {
        self.state >= FreshnessState::Due
    }
}

pub(crate) fn freshness_of(view: &View<'_>, actor: &Actor, id: &Id) -> Result<Freshness> {
    let found = view.get(id)?;
    let files = &mut EvidenceReader::unhurried(actor.checkout());
    let judged = if found.is_current() { freshness(view, files, &[&found])?.pop() } else { None };
    Ok(judged.unwrap_or_else(|| {
        Freshness::new(FreshnessState::Stale, format!("it is {}", found.record.status()))
    }))
}

pub(crate) fn needing_attention(
    view: &View<'_>,
    actor: &Actor,
    only: Option<ViewIndex>,
) -> Result<Vec<(Record, Freshness)>> {
    let mut judged = watched(view, actor.checkout(), only)?;
    judged.retain(|(record, freshness)| record.divergent() || freshness.needs_attention());
    Ok(judged)
}

/// Returns the live records that could be stale, due or divergent, newest first. `only` keeps those
/// of one scope, and gives the oldest first.
pub(super) fn watched(
    view: &View<'_>,
    checkout: Checkout<'_>,
    only: Option<ViewIndex>,
) -> Result<Vec<(Record, Freshness)>> {
    let addresses = match only {
        Some(slot) => view.listed_under(slot, Topic::Watched)?,
        None => {
            let [watched] = view.briefing_index([Topic::Watched], usize::MAX)?;
            watched.into_iter().map(|(_, address)| address).collect()
        }
    };
    let mut live = view.load(&addresses)?;
    live.retain(|found| found.record.status() == Status::Live);
    let files = &mut EvidenceReader::unhurried(checkout);
    let judged = freshness(view, files, &live.iter().collect::<Vec<_>>())?;
    Ok(live.into_iter().map(|found| found.record).zip(judged).collect())
}

/// Returns the freshness of each of these current records.
pub(crate) fn freshness(
    view: &View<'_>,
    files: &mut EvidenceReader<'_>,
    records: &[&LoadedRecord],
) -> Result<Vec<Freshness>> {
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let rows = view.rows();
    let mut relapses =
        rows.or_guess(|| relapses_of(&mut Relapses::new(view, Reach::Recent)?, records))?;
    let mut checks = rows.or_guess(|| view.checks(records))?;
    relapses.resize(records.len(), Vec::new());
    checks.resize_with(records.len(), || None);
    let mut all = Vec::new();
    for ((found, check), relapses) in records.iter().zip(checks).zip(relapses) {
        let (record, now) = (&found.record, view.time_in(found.slot));
        let relapse = relapses.first().map(|it| it.correction.current.as_ref().map(Record::id));
        let local = record.evidence_in(files.checkout.workspace);
        all.push(Freshness { relapse, ..judge(record, check, &local, &files.read(&local), now) });
    }
    Ok(all)
}

/// `local` is the evidence that can be checked in this workspace.
fn judge(
    record: &Record,
    check: Option<(Check, Note)>,
    local: &[Evidence],
    files: &HashMap<&str, Rc<EvidenceFile>>,
    now: Timestamp,
) -> Freshness {
    use FreshnessState::*;
    let day = |time: Timestamp| time.to_utc().date();
    let mut findings = Vec::new();
    match &check {
        Some((Check { holds: false, by, time, .. }, note)) => {
            let reason = note
                .reason
                .as_ref()
                .filter(|_| !note.withheld)
                .map_or_else(String::new, |reason| format!(": {reason}"));
            return Freshness {
                is_disputed: true,
                checked: Some(*time),
                ..Freshness::new(Stale, format!("disputed by {by} on {}{reason}", day(*time)))
            };
        }
        Some((Check { by, time, .. }, _)) => {
            findings.push((Fresh, format!("confirmed by {by} on {}", day(*time))))
        }
        None => {}
    }
    for evidence in record.evidence() {
        findings.extend(match evidence {
            Evidence::File { file, .. } if !local.contains(evidence) => check
                .is_none()
                .then(|| (Unchecked, format!("{} was cited in another workspace", quoted(file)))),
            Evidence::File { file, quote, hash } => {
                let sighting = &files[file.as_str()];
                let confirmed_as = check
                    .iter()
                    .flat_map(|(_, note)| &note.files)
                    .find(|(confirmed, _)| confirmed == file);
                let is_as_confirmed =
                    confirmed_as.is_some_and(|(_, hash)| sighting.hash() == Some(*hash));
                (!is_as_confirmed)
                    .then(|| judge_file(&quoted(file), quote.as_deref(), hash.as_deref(), sighting))
            }
            Evidence::Command { .. } => {
                check.is_none().then(|| (Unchecked, "its command has not been run".to_owned()))
            }
        });
    }
    let last_known = check.as_ref().map_or(record.at(), |(check, _)| check.time);
    let is_spent =
        |when: &When| matches!(when, When::At(time) if check.is_some() && *time <= last_known);
    let due =
        record.recheck_after().filter(|it| !is_spent(it)).map(|it| it.counted_from(last_known));
    if let Some(due) = due.filter(|due| *due <= now) {
        findings.push((Due, format!("a recheck has been due since {}", day(due))));
    }
    // A file is read each time, but nothing runs a command again.
    let has_aged = check.is_some()
        && due.is_none()
        && now.since(last_known) >= CONFIRMATION_LASTS
        && record.evidence().iter().any(|it| matches!(it, Evidence::Command { .. }));
    let (state, reason) = findings
        .into_iter()
        .max_by_key(|(state, _)| *state)
        .unwrap_or((Unchecked, "it has no evidence".to_owned()));
    let checked = check.map(|(check, _)| check.time);
    Freshness { checked, has_aged, ..Freshness::new(state, reason) }
}

fn judge_file(
    file: &str,
    quote: Option<&str>,
    hash: Option<&str>,
    sighting: &EvidenceFile,
) -> (FreshnessState, String) {
    use FreshnessState::*;
    match (sighting, quote, hash) {
        (EvidenceFile::Unreadable(why), ..) => (Unchecked, format!("{file} was not read: {why}")),
        (EvidenceFile::Absent, ..) => (Stale, format!("{file} no longer exists")),
        (_, Some(quote), _) if sighting.has(quote) == Some(true) => {
            (Fresh, format!("{file} still has the quote"))
        }
        (_, Some(quote), _) => (Stale, format!("{file} no longer has {}", quoted(quote))),
        (_, None, Some(hash))
            if sighting
                .hash()
                .flatten()
                .is_some_and(|now| now.to_string().eq_ignore_ascii_case(hash)) =>
        {
            (Fresh, format!("{file} is unchanged"))
        }
        (_, None, Some(_)) => (Stale, format!("{file} has changed")),
        (_, None, None) => {
            (Unchecked, format!("{file} was not there to be hashed when the record was written"))
        }
    }
}

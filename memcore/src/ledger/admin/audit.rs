//! The logs as an operator reads them: who did what, and when.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::log_page::{self, LogPosition};
use super::scopes;
use crate::ledger::rows::log::{Action, Decision, Entry};
use crate::ledger::rows::tables::{self, Head, RecordRow};
use crate::ledger::{Note, Place, Seq};
use crate::model::{
    Author, Error, FactId, Order, Origin, RecordId, Result, Scope, Timestamp, check_name,
};
use crate::policy::rules::Policy;
use crate::storage::Reader;

/// Which log entries to take. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogFilter {
    scope: Option<Scope>,
    workspace: Option<String>,
    user: Option<String>,
    pub(super) agent: Option<String>,
    pub(super) since: Option<Timestamp>,
    #[serde(deserialize_with = "crate::model::end_of_period")]
    pub(super) until: Option<Timestamp>,
    pub(super) limit: Option<usize>,
    pub(super) order: Option<Order>,
    pub(super) after: Option<LogPosition>,
}

impl LogFilter {
    /// Creates a filter that matches every entry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only the entries of this scope.
    pub fn scope(mut self, scope: Scope) -> Self {
        self.scope = Some(scope);
        self
    }

    /// Keeps only the entries of the scopes in this workspace.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.workspace = Some(name.into());
        self
    }

    /// Keeps only what this user and its agents did.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// Keeps only what agents of this name did, whichever user they work for.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.agent = Some(name.into());
        self
    }

    /// Keeps only the entries at this time or later.
    pub fn since(mut self, time: impl Into<Timestamp>) -> Self {
        self.since = Some(time.into());
        self
    }

    /// Keeps only the entries at this time or earlier.
    pub fn until(mut self, time: impl Into<Timestamp>) -> Self {
        self.until = Some(time.into());
        self
    }

    /// Keeps only the latest `limit` entries or, given an order or `after`, the first `limit`.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Starts from the newest entry or from the oldest.
    pub fn order(mut self, order: Order) -> Self {
        self.order = Some(order);
        self
    }

    /// Starts after this entry, the last of the page before.
    pub fn after(mut self, entry: impl Into<LogPosition>) -> Self {
        self.after = Some(entry.into());
        self
    }

    pub(super) fn places(&self, rows: &dyn Reader) -> Result<Vec<Place>> {
        for (what, name) in
            [("workspace", &self.workspace), ("user", &self.user), ("agent", &self.agent)]
        {
            if let Some(name) = name {
                check_name(what, name)?;
            }
        }
        let mut places = self
            .scope
            .as_ref()
            .map_or_else(|| scopes::places(rows), |scope| Ok(vec![Place::of(scope)]))?;
        places.retain(|place| self.workspace.is_none() || place.scope.workspace == self.workspace);
        Ok(places)
    }

    /// Returns true if the entry passes the filter, whatever the limit. It narrows the entries of
    /// [`Admin::changes`](crate::Admin::changes).
    pub(crate) fn matches(&self, entry: &LogEntry) -> bool {
        self.scope.as_ref().is_none_or(|scope| *scope == entry.scope)
            && (self.workspace.is_none() || entry.scope.workspace == self.workspace)
            && self.admits_author(&entry.actor)
            && self.admits_time(entry.time)
    }

    pub(super) fn names_an_author(&self) -> bool {
        self.agent.is_some() || self.user.is_some()
    }

    pub(super) fn admits_author(&self, author: &Author) -> bool {
        let is_user =
            |user: &String| author.user == *user || (author.operator && user == Author::OPERATOR);
        (self.agent.is_none() || author.agent == self.agent)
            && self.user.as_ref().is_none_or(is_user)
    }

    pub(super) fn admits(&self, entry: &Entry) -> bool {
        self.admits_author(&entry.actor) && self.admits_time(entry.time)
    }

    pub(super) fn admits_time(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time <= until)
    }
}

/// One thing that happened in one scope.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct LogEntry {
    /// The scope in which it happened.
    pub scope: Scope,
    /// Its position in that scope's log, from 1.
    pub seq: u64,
    /// When it happened.
    pub time: Timestamp,
    /// Who did it.
    pub actor: Author,
    /// What: `remember`, `supersede`, `forget`, `import`, `promote`, `revert`, `withdraw`,
    /// `confirm`, `dispute`, `dismiss`, `propose`, `approve`, `reject`, `retract`, `grant`,
    /// `invite`, `revoke`, `visit`, `policy`, `sync`, `erase` or `gc`. Later versions may add
    /// more.
    pub action: &'static str,
    /// The record or proposal that it was about.
    pub record: Option<RecordId>,
    /// The fact that it was about.
    pub fact: Option<FactId>,
    /// That fact's path, unless it has been erased.
    pub path: Option<String>,
    /// A reason, or other details of the action.
    pub detail: Option<String>,
}

/// Returns the entries that match `filter`, oldest first unless it has another order.
pub(crate) fn log(rows: &dyn Reader, filter: &LogFilter) -> Result<Vec<LogEntry>> {
    if filter.order == Some(Order::Path) {
        return Err(Error::invalid("a log has no order by path").with_hint("use newest or oldest"));
    }
    let places = filter.places(rows)?;
    let keeps_latest = filter.order.is_none() && filter.after.is_none();
    let descending = keeps_latest || filter.order == Some(Order::Newest);
    let mut page = log_page::take(rows, &places, filter, descending)?;
    if keeps_latest {
        page.reverse();
    }
    let mut described = Vec::new();
    for batch in page.chunks(8192) {
        // A record's id leads to the same row as its entry does, so both can come at once.
        rows.anticipate_keys(batch.iter().filter_map(|(place, _, entry)| match &entry.action {
            Action::Wrote { record, .. } => Some(place.partition.id_key(record)),
            _ => None,
        }));
        let describe =
            |(place, seq, entry): &(&Place, Seq, Entry)| describe(rows, place, *seq, entry.clone());
        described.extend(rows.side_by_side(batch, describe)?);
    }
    Ok(described)
}

fn describe(rows: &dyn Reader, place: &Place, seq: Seq, entry: Entry) -> Result<LogEntry> {
    let entry = outline(rows, place, seq, entry)?;
    Ok(LogEntry { path: path_of(rows, place, entry.record, entry.fact)?, ..entry })
}

/// Describes an entry, but for its path.
pub(in crate::ledger) fn outline(
    rows: &dyn Reader,
    place: &Place,
    seq: Seq,
    entry: Entry,
) -> Result<LogEntry> {
    let partition = place.partition;
    let reason = || rows.load::<Note>(partition.note_key(seq)).map(|note| note?.reason);
    let (action, record, detail) = match &entry.action {
        Action::Wrote { record, .. } => {
            (write_action(&tables::load_row(rows, place, seq)?), Some(*record), None)
        }
        Action::Withdrew { record, .. } => ("withdraw", Some(*record), None),
        Action::Checked { record, holds, .. } => {
            (if *holds { "confirm" } else { "dispute" }, Some(*record), reason()?)
        }
        Action::Unchecked { .. } => {
            ("revert", None, Some("of a confirmation or dispute".to_owned()))
        }
        Action::Dismissed { dismissal } => {
            ("dismiss", Some(dismissal.record), Some(dismissal.concern.clone()))
        }
        Action::Synced { change } => ("sync", None, Some(change.to_string())),
        Action::Undismissed { concern } => {
            ("revert", None, Some(format!("of the dismissal of {concern}")))
        }
        Action::Proposed { proposal, .. } => ("propose", Some(*proposal), None),
        Action::Decided { proposal, decision: Decision::Approved, .. } => {
            ("approve", Some(*proposal), None)
        }
        Action::Decided { proposal, decision: Decision::Rejected, .. } => {
            ("reject", Some(*proposal), reason()?)
        }
        Action::Decided { proposal, decision: Decision::Withdrawn, .. } => {
            ("retract", Some(*proposal), None)
        }
        Action::Granted { grant, to, expires } => (
            "grant",
            None,
            Some(format!(
                "{grant} to {to} until {expires}{}",
                reason()?.map_or_else(String::new, |reason| format!(": {reason}"))
            )),
        ),
        Action::Invited { grant, scope } => {
            ("invite", None, Some(format!("{grant} to read {scope}")))
        }
        Action::Revoked { grant } => ("revoke", None, Some(grant.to_string())),
        Action::Visited { grant } => ("visit", None, Some(grant.to_string())),
        Action::Ruled { policy } => ("policy", None, Some(settings(policy))),
        Action::Erased { facts, records } => (
            if facts.is_empty() { "gc" } else { "erase" },
            None,
            Some(format!("{} versions", records.len())),
        ),
    };
    let fact = entry.action.facts().first().copied();
    Ok(LogEntry {
        scope: place.scope.clone(),
        seq: seq.0,
        time: entry.time,
        actor: entry.actor,
        action,
        record,
        fact,
        path: None,
        detail,
    })
}

fn settings(Policy { mode, reviewers, on_secret, max_records, max_bytes, .. }: &Policy) -> String {
    let mut settings = json!({"mode": mode, "reviewers": reviewers, "on_secret": on_secret});
    for (name, limit) in [("max_records", max_records), ("max_bytes", max_bytes)] {
        if let Some(limit) = limit {
            settings[name] = json!(limit);
        }
    }
    settings.to_string()
}

fn write_action(row: &RecordRow) -> &'static str {
    match row.header.origin {
        Origin::Imported => "import",
        Origin::Promoted(_) => "promote",
        Origin::Reverted => "revert",
        Origin::Minor => "forget",
        Origin::Written if row.header.content_hash.is_none() => "forget",
        Origin::Written if row.header.supersedes.is_empty() => "remember",
        Origin::Written => "supersede",
    }
}

/// Returns the record's path or, for a forgetting, the path of the forgotten record.
fn path_of(
    rows: &dyn Reader,
    place: &Place,
    record: Option<RecordId>,
    fact: Option<FactId>,
) -> Result<Option<String>> {
    let by_id = |id: &RecordId| rows.load::<Seq>(place.partition.id_key(id));
    let seq = match (record, fact) {
        (Some(id), _) => by_id(&id)?,
        (None, Some(fact)) => {
            rows.load::<Head>(place.partition.head_key(&fact))?.map(|head| head.seq)
        }
        (None, None) => None,
    };
    let mut row = seq.map(|seq| tables::load_row(rows, place, seq)).transpose()?;
    if let Some(ended) = row
        .as_ref()
        .filter(|row| row.header.content_hash.is_none())
        .and_then(|row| row.header.supersedes.first())
    {
        row = by_id(ended)?.map(|seq| tables::load_row(rows, place, seq)).transpose()?;
    }
    Ok(row.and_then(|row| row.body).map(|body| body.fields.path.to_string()))
}

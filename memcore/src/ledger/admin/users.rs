//! Finds all that is stored of one user, to export it or to remove it.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::audit::{self, LogEntry, LogFilter};
use super::{dump, scopes};
use crate::ledger::grants::GrantRow;
use crate::ledger::review::{decisions, proposals};
use crate::ledger::rows::log::{self, Action};
use crate::ledger::rows::tables;
use crate::ledger::{Commit, Place, View, ViewIndex, access};
use crate::model::{Author, GrantId, Record, RecordId, Result, Scope, Timestamp, check_name};
use crate::storage::{Reader, Table};

/// What the removal of a user deleted, and what remains.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RemovalReport {
    /// The user's own scopes, which are gone.
    pub dropped: Vec<Scope>,
    /// The proposals that waited in other scopes, and were rejected.
    pub proposals: Vec<RecordId>,
    /// The versions that the user wrote in shared scopes, live or not. They remain until erased.
    pub records: Vec<Record>,
    /// The user's disputes and rejections in shared scopes, whose reasons remain.
    pub reasons: Vec<LogEntry>,
    /// After a removal from one workspace: the scopes outside every workspace that belong to a user
    /// of this name, or in which one wrote. That may be someone else, so they are left alone.
    pub kept: Vec<Scope>,
}

/// One user, in one workspace or in all.
pub(crate) struct User<'a> {
    name: &'a str,
    workspace: Option<&'a str>,
}

impl<'a> User<'a> {
    pub(crate) fn new(name: &'a str, workspace: Option<&'a str>) -> Result<Self> {
        check_name("user", name)?;
        workspace.map_or(Ok(()), |workspace| check_name("workspace", workspace))?;
        Ok(Self { name, workspace })
    }

    fn reaches(&self, scope: &Scope) -> bool {
        self.workspace.is_none() || scope.workspace() == self.workspace
    }

    fn owns(&self, scope: &Scope) -> bool {
        self.reaches(scope) && scope.user() == Some(self.name)
    }

    fn is(&self, author: &Author) -> bool {
        author.user == self.name
    }

    /// Visits the versions with content that the user wrote or promoted in a scope, and returns the
    /// log entries that have a reason of theirs.
    fn words_in(
        &self,
        rows: &dyn Reader,
        place: &Place,
        now: Timestamp,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<Vec<LogEntry>> {
        const BATCH: usize = 128;
        let (mut addresses, mut has_acted) = (Vec::new(), false);
        log::for_each(rows, place.partition, |seq, link| {
            tables::read_ahead(rows, place.partition, seq);
            let is_actor = self.is(&link.entry.actor);
            if let Action::Wrote { .. } = link.entry.action {
                let row = tables::load_row(rows, place, seq)?;
                let is_theirs = row.body.is_some() && (is_actor || self.is(&row.header.author));
                addresses.extend(is_theirs.then_some((ViewIndex::FIRST, seq)));
            } else {
                has_acted |= is_actor;
            }
            Ok(())
        })?;
        let view = View::new(rows, std::slice::from_ref(place), now)?;
        for batch in addresses.chunks(BATCH) {
            view.load(batch)?.into_iter().try_for_each(|found| visit(found.record))?;
        }
        let filter = LogFilter::new().scope(place.scope.clone()).user(self.name);
        let mut reasons = if has_acted { audit::log(rows, &filter)? } else { Vec::new() };
        reasons.retain(|it| matches!(it.action, "dispute" | "reject") && it.detail.is_some());
        Ok(reasons)
    }

    pub(crate) fn export(
        &self,
        rows: &dyn Reader,
        now: Timestamp,
        out: &mut dyn Write,
    ) -> Result<Vec<Scope>> {
        let (own, others): (Vec<_>, Vec<_>) =
            scopes::places(rows)?.into_iter().partition(|place| self.owns(&place.scope));
        let shared = |write: &mut dyn FnMut(Value) -> Result<()>| {
            for place in others.iter().filter(|it| self.reaches(&it.scope) && is_common(&it.scope))
            {
                let reasons =
                    self.words_in(rows, place, now, |record| write(json!({"record": record})))?;
                reasons.iter().try_for_each(|entry| write(json!({"reason": entry})))?;
                let waiting = proposals::pending_in(rows, place.partition)?;
                let mut theirs = waiting.iter().filter(|pending| self.is(&pending.author));
                theirs.try_for_each(|pending| write(json!({"proposal": pending.to_proposal()})))?;
            }
            Ok(())
        };
        let exported = own.iter().map(|place| place.scope.clone()).collect();
        dump::dump_part(rows, own, shared, out).map(|()| exported)
    }

    pub(crate) fn remove(&self, commit: &mut Commit<'_>) -> Result<RemovalReport> {
        let (own, others): (Vec<_>, Vec<_>) =
            scopes::places(&commit.rows)?.into_iter().partition(|place| self.owns(&place.scope));
        let own: Vec<_> = own.into_iter().map(|place| place.scope).collect();
        let mut report = RemovalReport::default();
        for place in &others {
            let (scope, is_reached) = (&place.scope, self.reaches(&place.scope));
            if is_reached {
                self.revoke_grants(commit, place)?;
            } else if scope.workspace().is_some() {
                continue;
            }
            if !is_common(scope) {
                report.kept.extend((scope.user() == Some(self.name)).then(|| scope.clone()));
                continue;
            }
            let (unwanted, waiting): (Vec<_>, Vec<_>) =
                proposals::pending_in(&commit.rows, place.partition)?.into_iter().partition(|it| {
                    (is_reached && self.is(&it.author)) || scopes::is_made_from(it, &own)
                });
            decisions::discard(commit, &unwanted)?;
            report.proposals.extend(unwanted.iter().map(|pending| pending.id));
            let mut records = Vec::new();
            let reasons = self.words_in(&commit.rows, place, commit.time, |record| {
                records.push(record);
                Ok(())
            })?;
            if is_reached {
                report.records.extend(records);
                report.reasons.extend(reasons);
            } else if records.len() + reasons.len() > 0
                || waiting.iter().any(|pending| self.is(&pending.author))
            {
                report.kept.push(scope.clone());
            }
        }
        report.dropped = scopes::drop_scopes(commit, &|scope| self.owns(scope), &|_| false)?;
        access::revoke_all(commit, Some(self.name), self.workspace)?;
        Ok(report)
    }

    fn revoke_grants(&self, commit: &mut Commit<'_>, place: &Place) -> Result<()> {
        let span = place.partition.span(Table::Grants, &[]);
        for (key, row) in commit.rows.reader().load_span::<GrantRow>(span)? {
            if self.owns(&row.to) {
                let grant = GrantId(key.tail()?);
                commit.append(place, &Author::operator(), Action::Revoked { grant })?;
            }
        }
        Ok(())
    }
}

/// Returns true if the scope belongs to no user, so that any may have written in it.
fn is_common(scope: &Scope) -> bool {
    scope.user().is_none()
}

//! Converts the core's results to the package's dataclasses.

use memcore::{
    Advice, Author, Change, Clash, Delivery, Duplicates, EraseReport, Evidence, ExportReport,
    FactId, Freshness, GcReport, Grant, GrantId, Hit, ImportReport, LogEntry, MergeReport, Notice,
    OnSecret, Policy, Problem, Proposal, Record, RecordId, RevertReport, Reviewer, Scope,
    ScopeInfo, Skipped, ToolResult, Trigger, Verification,
};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::Object;
use crate::json::AsJson;

const HEADLINE_CHARS: usize = 120;

pub(crate) trait ToPython {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
}

/// A type that has a dataclass of the same name.
pub(crate) trait Class {
    fn class(py: Python<'_>) -> PyResult<&Object<'_>>;

    fn instance<'py>(fields: &Bound<'py, PyDict>) -> PyResult<Object<'py>> {
        Self::class(fields.py())?.call((), Some(fields))
    }
}

macro_rules! class {
    ($type:ident) => {
        impl Class for $type {
            fn class(py: Python<'_>) -> PyResult<&Object<'_>> {
                static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                CLASS.import(py, "memcore", stringify!($type))
            }
        }
    };
}

macro_rules! dataclasses {
    ($($type:ident($value:ident) { $($field:ident: $source:expr),* $(,)? })*) => {$(
        class!($type);

        impl ToPython for $type {
            fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
                let $value = self;
                let fields = PyDict::new(py);
                $(fields.set_item(intern!(py, stringify!($field)), $source.to_python(py)?)?;)*
                Self::instance(&fields)
            }
        }
    )*};
}

dataclasses! {
    Record(record) {
        id: record.id(),
        fact: record.fact(),
        scope: record.scope(),
        author: record.author(),
        committed: record.committed(),
        status: record.status().as_str(),
        divergent: record.divergent(),
        rivals: record.rivals(),
        untrusted: record.untrusted(),
        origin: record.origin().as_str(),
        promoted_from: AsJson(record.promoted_from()),
        supersedes: record.supersedes(),
        path: record.has_content().then(|| record.path()),
        text: record.has_content().then(|| record.text()),
        summary: record.summary(),
        headline: record.headline(HEADLINE_CHARS),
        kind: record.kind(),
        triggers: record.triggers(),
        pinned: record.pinned(),
        evidence: record.evidence(),
        expires: record.expires(),
        recheck_after: record.recheck_after(),
        at: record.at(),
        metadata: record.metadata(),
    }
    Author(author) { user: author.user, agent: author.agent, operator: author.operator }
    Trigger(trigger) {
        pattern: trigger.pattern,
        kind: AsJson(trigger.kind),
        intercept: trigger.intercept,
    }
    Clash(clash) {
        id: clash.id,
        reason: clash.reason.as_str(),
        ours: clash.ours,
        theirs: clash.theirs,
    }
    Skipped(skipped) { path: skipped.path, kind: AsJson(skipped.kind), reason: skipped.reason }
    ImportReport(report) {
        added: report.added[..],
        updated: report.updated[..],
        proposed: report.proposed[..],
        unchanged: report.unchanged[..],
        stale: report.stale[..],
        unread_fields: report.unread_fields[..],
        skipped: report.skipped[..],
    }
    ExportReport(report) {
        written: report.written[..],
        unchanged: report.unchanged[..],
        removed: report.removed[..],
        skipped: report.skipped[..],
    }
    ToolResult(result) {
        text: result.text,
        is_error: result.is_error,
        error_kind: AsJson(result.error_kind),
        records: result.records[..],
    }
    Freshness(freshness) { state: freshness.state.as_str(), reason: freshness.reason }
    Notice(notice) { kind: notice.kind.as_str(), shown: notice.shown, current: notice.current }
    Delivery(delivery) {
        text: delivery.text,
        records: delivery.records[..],
        notices: delivery.notices[..],
        omitted: delivery.omitted,
        intercept: delivery.intercept,
    }
    Advice(advice) {
        kind: advice.kind.as_str(),
        message: advice.message,
        record: advice.record,
        triggers: advice.triggers[..],
    }
    Grant(grant) {
        id: grant.id,
        scope: grant.scope,
        to: grant.to,
        by: grant.by,
        expires: grant.expires,
        reason: grant.reason,
    }
    Proposal(proposal) {
        id: proposal.id,
        scope: proposal.scope,
        author: proposal.author,
        proposed: proposal.proposed,
        records: proposal.records[..],
    }
    Change(change) {
        kind: change.kind.as_str(),
        path: change.path,
        ours: change.ours,
        theirs: change.theirs,
        diff: change.diff,
    }
    MergeReport(report) {
        changes: report.changes[..],
        clashes: report.clashes[..],
        records: report.records[..],
        proposal: report.proposal,
    }
    Reviewer(reviewer) { user: reviewer.user, agent: reviewer.agent }
    Policy(policy) {
        mode: policy.mode.as_str(),
        reviewers: policy.reviewers[..],
        on_secret: policy.on_secret.map(OnSecret::as_str),
        allowed_secrets: policy.allowed_secrets[..],
    }
    ScopeInfo(info) {
        scope: info.scope,
        records: info.records,
        bytes: info.bytes,
        log_entries: info.log_entries,
        proposals: info.proposals,
        updated: info.updated,
        policy: info.policy,
    }
    LogEntry(entry) {
        scope: entry.scope,
        seq: entry.seq,
        time: entry.time,
        actor: entry.actor,
        action: entry.action,
        record: entry.record,
        fact: entry.fact,
        path: entry.path,
        detail: entry.detail,
    }
    RevertReport(report) {
        reverted: report.reverted[..],
        written: report.written[..],
        kept: report.kept[..],
        others: report.others,
    }
    EraseReport(report) {
        records: report.records[..],
        scopes: report.scopes[..],
        same_text: report.same_text[..],
    }
    GcReport(report) { sessions: report.sessions[..], versions: report.versions[..] }
    Problem(problem) { scope: problem.scope, record: problem.record, message: problem.message }
    Verification(report) {
        scopes: report.scopes,
        log_entries: report.log_entries,
        records: report.records,
        problems: report.problems[..],
    }
    Duplicates(group) { records: group.records[..], disagreement: group.disagreement }
}

class!(Scope);
class!(Evidence);
class!(Hit);

impl ToPython for Evidence {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Self::instance(AsJson(self).to_python(py)?.cast()?)
    }
}

macro_rules! scalars {
    ($($type:ty => |$value:ident| $native:expr),* $(,)?) => {$(
        impl ToPython for $type {
            fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
                let $value = self;
                $native.into_bound_py_any(py)
            }
        }
    )*};
}

scalars! {
    bool => |flag| flag,
    usize => |count| count,
    u64 => |count| count,
    str => |text| text,
    String => |text| text,
    RecordId => |id| id.to_string(),
    FactId => |id| id.to_string(),
    GrantId => |id| id.to_string(),
}

impl<T: ToPython + ?Sized> ToPython for &T {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        T::to_python(self, py)
    }
}

impl<T: ToPython> ToPython for Option<T> {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.as_ref().map_or_else(|| Ok(py.None().into_bound(py)), |value| value.to_python(py))
    }
}

impl<A: ToPython, B: ToPython> ToPython for (A, B) {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        (self.0.to_python(py)?, self.1.to_python(py)?).into_bound_py_any(py)
    }
}

/// A slice becomes a tuple, because slices are used for the fields of frozen dataclasses.
impl<T: ToPython> ToPython for [T] {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        PyTuple::new(py, each(py, self)?).map(Bound::into_any)
    }
}

impl<T: ToPython> ToPython for Vec<T> {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        PyList::new(py, each(py, self)?).map(Bound::into_any)
    }
}

fn each<'py>(py: Python<'py>, items: &[impl ToPython]) -> PyResult<Vec<Object<'py>>> {
    items.iter().map(|item| item.to_python(py)).collect()
}

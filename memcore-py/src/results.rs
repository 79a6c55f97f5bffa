//! The core's results as the classes of `_values.py` and `_recall.py`.

use memcore::{
    Advice, Author, Clash, Delivery, Evidence, ExportReport, FactId, Freshness, Hit, ImportReport, Notice, Origin,
    Record, RecordId, Scope, Skipped, ToolResult, Trigger,
};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::Object;
use crate::json::AsJson;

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
                let ($value, fields) = (self, PyDict::new(py));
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
        origin: AsJson(origin_name(record.origin())),
        promoted_from: AsJson(promoted_from(record.origin())),
        supersedes: record.supersedes(),
        path: record.has_content().then(|| record.path()),
        text: record.has_content().then(|| record.text()),
        summary: record.summary(),
        kind: record.kind(),
        triggers: record.triggers(),
        pinned: record.pinned(),
        evidence: record.evidence(),
        expires: record.expires(),
        recheck_after: record.recheck_after(),
        at: record.at(),
        metadata: record.metadata(),
    }
    Scope(scope) {
        kind: scope.kind().as_str(),
        user: scope.user(),
        workspace: scope.workspace(),
        branch: scope.branch(),
        dir: scope.dir(),
        agent: scope.agent(),
        session: scope.session(),
    }
    Author(author) { user: author.user, agent: author.agent, operator: author.operator }
    Trigger(trigger) { pattern: trigger.pattern, kind: AsJson(trigger.kind), intercept: trigger.intercept }
    Clash(clash) { id: clash.id, reason: clash.reason.as_str(), ours: clash.ours, theirs: clash.theirs }
    Skipped(skipped) { path: skipped.path, kind: AsJson(skipped.kind), reason: skipped.reason }
    ImportReport(report) {
        added: report.added[..],
        updated: report.updated[..],
        proposed: report.proposed[..],
        unchanged: report.unchanged[..],
        stale: report.stale[..],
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
}

class!(Evidence);
class!(Hit);

impl ToPython for Evidence {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Self::instance(AsJson(self).to_python(py)?.cast()?)
    }
}

fn origin_name(origin: Origin) -> serde_json::Value {
    promoted_from(origin).map_or_else(|| serde_json::json!(origin), |_| "promoted".into())
}

fn promoted_from(origin: Origin) -> Option<memcore::ScopeKind> {
    if let Origin::Promoted(kind) = origin { Some(kind) } else { None }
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
    str => |text| text,
    String => |text| text,
    RecordId => |id| id.to_string(),
    FactId => |id| id.to_string(),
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

/// A slice is a field of something frozen, so it becomes a tuple.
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

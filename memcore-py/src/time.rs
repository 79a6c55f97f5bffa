//! Converts times and durations to and from Python, in whole microseconds.

use std::str::FromStr;
use std::time::Duration;

use memcore::{Timestamp, When, internal};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDateTime, PyDelta, PyString, PyTzInfo};

use crate::Object;
use crate::arguments::{FromPython, arg, parsed};
use crate::errors::{invalid_with_hint, wrong_type};
use crate::invoke::Invoke;

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

fn epoch(py: Python<'_>) -> PyResult<&Object<'_>> {
    static EPOCH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let make = || PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, Some(&*PyTzInfo::utc(py)?));
    Ok(EPOCH.get_or_try_init(py, || make().map(|epoch| epoch.into_any().unbind()))?.bind(py))
}

impl FromPython for Timestamp {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let py = value.py();
        if value.is_instance_of::<PyString>() {
            return parsed(name, value);
        } else if !value.is_instance_of::<PyDateTime>() {
            return Err(wrong_type(name, "a datetime or a str", value));
        } else if value.invoke_method("utcoffset", ())?.is_none() {
            // A naive datetime is ambiguous: Python reads it as local time, and the core as UTC.
            return Err(invalid_with_hint(
                py,
                format!("{name} has no time zone"),
                "give it one, as with .astimezone()",
            ));
        }
        let microsecond = PyDelta::new(py, 0, 0, 1, false)?;
        value.sub(epoch(py)?)?.floor_div(microsecond)?.extract().map(Self::from_micros)
    }
}

/// The end of a period, which includes the whole of a bare date.
pub(crate) struct Until(Timestamp);

impl FromStr for Until {
    type Err = memcore::Error;

    fn from_str(text: &str) -> memcore::Result<Self> {
        internal::end_of(text).map(Self)
    }
}

impl FromPython for Until {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            parsed(name, value)
        } else {
            arg(name, value).map(Self)
        }
    }
}

impl From<Until> for Timestamp {
    fn from(until: Until) -> Self {
        until.0
    }
}

impl FromPython for Duration {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let span = if value.is_instance_of::<PyDelta>() {
            value.extract().ok()
        } else {
            let seconds = value.extract().ok().filter(|_| !value.is_instance_of::<PyBool>());
            Self::try_from_secs_f64(
                seconds.ok_or_else(|| wrong_type(name, "seconds or a timedelta", value))?,
            )
            .ok()
        };
        span.ok_or_else(|| {
            invalid_with_hint(
                value.py(),
                format!("{name} is negative or endless"),
                "give a span of zero or more",
            )
        })
    }
}

impl FromPython for When {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            parsed(name, value)
        } else if value.is_instance_of::<PyDelta>() {
            arg(name, value).map(Self::After)
        } else if value.is_instance_of::<PyDateTime>() {
            arg(name, value).map(Self::At)
        } else {
            Err(wrong_type(name, "a datetime, a timedelta or a str", value))
        }
    }
}

/// Converts a time to a `datetime`, and a span to a `timedelta`.
pub(crate) fn to_python(py: Python<'_>, when: When) -> PyResult<Object<'_>> {
    let micros = match when {
        When::At(time) => time.as_micros(),
        When::After(span) => return span.into_pyobject(py).map(Bound::into_any),
    };
    let (days, rest) = (micros.div_euclid(DAY), micros.rem_euclid(DAY));
    let (seconds, micros) = (rest / SECOND, rest % SECOND);
    epoch(py)?.add(PyDelta::new(py, days as i32, seconds as i32, micros as i32, false)?)
}

//! Text and JSON, in both directions.

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use memcore::{JsonCalls, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::boundary::{self, invalid, non_null};

/// Borrowed UTF-8. It is absent if `data` is NULL, which is not the same as empty.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct memcore_str {
    /// The first byte.
    data: *const c_char,
    /// The number of bytes.
    len: usize,
}

impl memcore_str {
    pub(crate) const ABSENT: Self = Self { data: std::ptr::null(), len: 0 };

    /// Borrows text that ends in a NUL, which is not counted.
    pub(crate) fn terminated(text: &str) -> Self {
        Self { data: text.as_ptr().cast(), len: text.len() - 1 }
    }

    pub(crate) fn optional(&self, name: &str) -> Result<Option<&str>> {
        // SAFETY: Rust creates a `memcore_str` only as a return value, so this one came from C. The
        // header requires it to point to `len` bytes until the call returns.
        let bytes = unsafe { boundary::items(self.data.cast::<u8>(), self.len, name) }?;
        let text = str::from_utf8(bytes).map_err(|cause| {
            invalid(format!("the argument `{name}` is not UTF-8, at byte {}", cause.valid_up_to()))
                .with_hint("convert it first")
        })?;
        Ok((!self.data.is_null()).then_some(text))
    }

    pub(crate) fn required(&self, name: &str) -> Result<&str> {
        non_null(self.optional(name)?, name)
    }

    pub(crate) fn json(&self, name: &str) -> Result<Value> {
        serde_json::from_str(self.required(name)?).map_err(|cause| {
            invalid(format!("the argument `{name}` is not JSON: {cause}")).with_hint("correct it")
        })
    }

    /// Parses this text as a JSON request, and runs it on `handle`.
    pub(crate) fn call_json_on(&self, handle: &mut impl JsonCalls) -> Result<memcore_string> {
        handle.call(&self.json("request")?).map(memcore_string::new)
    }
}

/// The fields of one of the core's values, from a C struct and from the JSON object that extends
/// it.
pub(crate) struct Fields(Map<String, Value>);

impl Fields {
    pub(crate) fn from_json(object: memcore_str, name: &str) -> Result<Self> {
        match object.optional(name)?.map(|_| object.json(name)).transpose()? {
            None => Ok(Self(Map::new())),
            Some(Value::Object(members)) => {
                Ok(Self(members.into_iter().filter(|(_, value)| !value.is_null()).collect()))
            }
            Some(_) => Err(invalid(format!("the argument `{name}` is not a JSON object"))
                .with_hint("pass one, or leave it absent")),
        }
    }

    pub(crate) fn add(&mut self, name: &str, value: Option<impl Into<Value>>) -> Result<()> {
        match value.and_then(|value| self.0.insert(name.to_owned(), value.into())) {
            Some(_) => Err(invalid(format!("`{name}` is set in the struct and in its `extra`"))
                .with_hint("set it once")),
            None => Ok(()),
        }
    }

    pub(crate) fn add_texts<const N: usize>(
        &mut self,
        texts: [(&str, memcore_str); N],
    ) -> Result<()> {
        texts.iter().try_for_each(|(name, text)| self.add(name, text.optional(name)?))
    }

    pub(crate) fn parse<T: DeserializeOwned>(self, name: &str) -> Result<T> {
        memcore::internal::from_json(Value::Object(self.0), &format!("the argument `{name}`"))
    }
}

/// A string that the caller owns.
pub struct memcore_string(String);

impl memcore_string {
    pub(crate) fn new(text: impl ToString) -> Self {
        Self(text.to_string() + "\0")
    }

    pub(crate) fn lend(text: Option<&Self>) -> memcore_str {
        text.map_or(memcore_str::ABSENT, |text| memcore_str::terminated(&text.0))
    }
}

/// A value and its JSON, which is serialised on first use and then cached.
pub(crate) struct WithJson<T> {
    pub(crate) value: T,
    json: OnceLock<Option<memcore_string>>,
}

impl<T: Serialize> WithJson<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value, json: OnceLock::new() }
    }

    pub(crate) fn lend(of: Option<&Self>) -> memcore_str {
        // An accessor returns no status, so a failure or a panic yields an absent text.
        let write = |value| {
            catch_unwind(AssertUnwindSafe(|| serde_json::to_string(value).ok()))
                .ok()
                .flatten()
                .map(memcore_string::new)
        };
        memcore_string::lend(of.and_then(|of| of.json.get_or_init(|| write(&of.value)).as_ref()))
    }
}

/// Returns the text of a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_string_get(string: Option<&memcore_string>) -> memcore_str {
    memcore_string::lend(string)
}

/// Frees a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_string_free(string: Option<Box<memcore_string>>) {
    boundary::free(string);
}

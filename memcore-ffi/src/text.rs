//! Text, in both directions.

use std::ffi::c_char;
use std::str::FromStr;

use memcore::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::boundary::{self, given, invalid};

/// Borrowed UTF-8. It is absent if `data` is NULL.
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
        // SAFETY: Rust makes these only to hand out, so this one is C's, whose contract is that it
        // points to `len` bytes for the length of the call.
        let bytes = unsafe { boundary::items(self.data.cast::<u8>(), self.len, name) }?;
        let text = str::from_utf8(bytes).map_err(|cause| {
            invalid(format!("the argument `{name}` is not UTF-8, at byte {}; convert it first", cause.valid_up_to()))
        })?;
        Ok((!self.data.is_null()).then_some(text))
    }

    pub(crate) fn required(&self, name: &str) -> Result<&str> {
        given(self.optional(name)?, name)
    }

    pub(crate) fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        self.optional(name)?.map(str::parse).transpose()
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_str(self.required(name)?)
            .map_err(|cause| invalid(format!("the argument `{name}` is not the JSON expected: {cause}")))
    }
}

/// Text that you own.
pub struct memcore_string(String);

impl memcore_string {
    pub(crate) fn new(text: impl ToString) -> Self {
        Self(text.to_string() + "\0")
    }

    pub(crate) fn json(value: &impl Serialize) -> Self {
        Self::new(serde_json::to_string(value).unwrap_or_else(|_| "null".to_owned()))
    }

    pub(crate) fn lend(text: Option<&Self>) -> memcore_str {
        text.map_or(memcore_str::ABSENT, |text| memcore_str::terminated(&text.0))
    }
}

/// The text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_string_get(string: Option<&memcore_string>) -> memcore_str {
    memcore_string::lend(string)
}

/// Frees a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_string_free(string: Option<Box<memcore_string>>) {
    boundary::free(string);
}

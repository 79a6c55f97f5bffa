//! What a request's headers say of its caller.

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderName};
use memcore::{Error, ErrorKind, Identity, Result};
use percent_encoding::percent_decode;
use serde_json::{Map, Value};

use crate::hosts::only;

pub(crate) const SESSION: HeaderName = HeaderName::from_static("memcore-session");
pub(crate) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
pub(crate) const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

/// Returns the token's secret.
pub(crate) fn secret(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = only(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}

/// Returns a header's percent-decoded text.
pub(crate) fn text(headers: &HeaderMap, name: &HeaderName) -> Result<Option<String>> {
    let malformed = |how: &str| {
        Error::new(ErrorKind::InvalidInput, format!("the header {:.40} {how}", name.as_str()))
    };
    match headers.get_all(name).iter().collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [value] => match percent_decode(value.as_bytes()).decode_utf8() {
            Ok(text) => Ok(Some(text.into_owned())),
            Err(_) => Err(malformed("is not UTF-8").with_hint("percent-encode it as that")),
        },
        _ => Err(malformed("is repeated").with_hint("send it once")),
    }
}

/// Returns who the caller asks to be. Each field of an identity is a header, such as
/// `Memcore-Agent`. An unknown one is an error, since it may be a misspelt restriction.
pub(crate) fn identity(headers: &HeaderMap) -> Result<Identity> {
    let mut fields = Map::new();
    for name in headers.keys() {
        let Some(field) = name.as_str().strip_prefix("memcore-") else { continue };
        let text = text(headers, name)?.unwrap_or_default();
        let value = match (field, text.as_str()) {
            ("untrusted" | "frontmatter", "true" | "false") => Value::Bool(text == "true"),
            ("sees" | "writes", "none") => Value::Array(Vec::new()),
            ("sees" | "writes", list) => list.split(',').map(str::trim).collect(),
            _ => Value::String(text),
        };
        fields.insert(field.to_owned(), value);
    }
    memcore::internal::from_json(fields.into(), "the Memcore- headers")
}

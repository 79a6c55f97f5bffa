//! A failure as an HTTP response. Its body keeps the library's kind of error.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use memcore::{Error, ErrorKind};
use serde_json::{Value, json};

/// Every status of a failure, and what it means.
pub(crate) const STATUSES: [(u16, &str); 13] = [
    (400, "InvalidInput"),
    (401, "Denied: the token is missing, unknown, expired or revoked"),
    (403, "Denied"),
    (404, "NotFound"),
    (405, "InvalidInput: the path does not take that method"),
    (408, "Busy: the request's body came too slowly"),
    (409, "Exists or Conflict"),
    (410, "NotFound: there is no such session"),
    (413, "TooLarge"),
    (422, "SecretDetected or UnsupportedFormat"),
    (429, "Busy: the token is over its rate or its concurrency"),
    (500, "Storage, Corrupt or OutcomeUnknown"),
    (503, "Busy"),
];

pub(crate) struct Refusal {
    status: StatusCode,
    pub(crate) error: Error,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, kind: ErrorKind, cause: &str, hint: &str) -> Self {
        Self { status, error: Error::new(kind, cause).with_hint(hint) }
    }

    /// Gives an error of this `kind` another status than its usual one.
    pub(crate) fn with_status_for(kind: ErrorKind, status: StatusCode, error: Error) -> Self {
        if error.kind() == kind { Self { status, error } } else { error.into() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Exists | ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::SecretDetected | ErrorKind::UnsupportedFormat => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            ErrorKind::Busy => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let Some(plain) = in_general_terms(error.kind()) else { return Self { status, error } };
        tracing::warn!(kind = %error.kind(), cause = error.message(), "the store failed");
        Self { status, error: plain }
    }
}

/// Returns what a caller is told of a failure of the store. Its own message may name the server's
/// files, hosts, roles and processes, so that goes to the log alone.
fn in_general_terms(kind: ErrorKind) -> Option<Error> {
    let (cause, hint) = match kind {
        ErrorKind::Busy => ("the store is busy, and nothing was written", "retry"),
        ErrorKind::Storage => ("the store failed, and nothing was written", "see the server's log"),
        ErrorKind::Corrupt => ("the store is damaged", "see the server's log"),
        ErrorKind::OutcomeUnknown => (
            "the write may or may not have been stored",
            "send it again with the same idempotency key, or look for it",
        ),
        _ => return None,
    };
    Some(Error::new(kind, cause).with_hint(hint))
}

/// A tool reports a failure of the store in its result. This makes that an error like any other.
pub(crate) fn of_tool(result: &Value) -> Option<Refusal> {
    let kind: ErrorKind = serde_json::from_value(result.get("error_kind")?.clone()).ok()?;
    in_general_terms(kind)?;
    Some(Error::new(kind, result["text"].as_str().unwrap_or_default()).into())
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({"error": self.error}))).into_response();
        let headers = response.headers_mut();
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if self.error.kind() == ErrorKind::Busy {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

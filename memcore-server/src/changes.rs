//! The operator's `changes`, as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderName};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use memcore::{Error, ErrorKind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::admission::Admitted;
use crate::calls::Caller;
use crate::hosts::only;
use crate::listener::Stop;
use crate::refusal::Refusal;

const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
/// An idle stream notices a revocation within so many seconds.
const WAIT_SECONDS: u64 = 1;

#[derive(Deserialize)]
pub(crate) struct Start {
    after: Option<String>,
}

pub(crate) async fn follow(
    Extension(caller): Caller,
    State(stop): State<Stop>,
    start: Result<Query<Start>, QueryRejection>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let Query(start) =
        start.map_err(|_| Error::new(ErrorKind::InvalidInput, "the query is malformed"))?;
    let after = only(&headers, LAST_EVENT_ID).map(str::to_owned).or(start.after);
    // The first page is read before the response begins, so that a refusal gets its status.
    let first = page(&caller, after.into(), 0).await?;
    let rest = stream::unfold(Some((caller, first["cursor"].clone())), |state| async {
        let (caller, cursor) = state?;
        Some(match next_page(&caller, cursor).await {
            Ok(page) => (event(&page), Some((caller, page["cursor"].clone()))),
            Err(refusal) => {
                let data = json!({"error": refusal.error}).to_string();
                (Event::default().event("error").data(data), None)
            }
        })
    });
    let events = stream::iter([event(&first)]).chain(rest).take_until(stop.cancelled_owned());
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}

async fn page(caller: &Arc<Admitted>, after: Value, wait: u64) -> Result<Value, Refusal> {
    let arguments = json!({"after": after, "wait": wait});
    Ok(caller.run(move |bearer| bearer.call("admin", "changes", arguments)).await?.value)
}

/// Waits for a page that has entries.
async fn next_page(caller: &Arc<Admitted>, mut cursor: Value) -> Result<Value, Refusal> {
    loop {
        let mut page = page(caller, cursor, WAIT_SECONDS).await?;
        // This comes second, so that nothing from after a revocation is sent.
        caller.check_again().await?;
        if page["entries"] != json!([]) {
            return Ok(page);
        }
        cursor = page["cursor"].take();
    }
}

fn event(page: &Value) -> Event {
    let cursor = page["cursor"].as_str().unwrap_or_default();
    Event::default().event("changes").id(cursor).data(page.to_string())
}

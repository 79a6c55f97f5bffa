//! Every route, and what stands before them all: the check of Host and Origin, and the log.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use memcore::{Error, ErrorKind, Store};
use serde_json::{Value, json};

use crate::admission::{self, Admitted, Door, TokenId};
use crate::hosts::Hosts;
use crate::limits::Limits;
use crate::listener::Stop;
use crate::metrics::{self, Metrics};
use crate::refusal::Refusal;
use crate::{calls, changes, description, mcp};

const HEALTH: &str = "/health";
const METRICS: &str = "/metrics";
const MCP: &str = "/mcp";
const DESCRIPTION: &str = "/v1/openapi.json";

struct Watch {
    hosts: Hosts,
    metrics: Metrics,
    /// Any other path is a caller's text, which must reach neither the log nor a label.
    known: HashSet<String>,
}

pub(crate) fn router(
    store: Store,
    hosts: Hosts,
    limits: Limits,
    has_public_metrics: bool,
    stop: Stop,
) -> Router {
    let described = description::describe();
    let paths = described["paths"].as_object().into_iter().flatten().map(|(path, _)| &path[..]);
    let known = paths.chain([HEALTH, METRICS, MCP, DESCRIPTION]).map(str::to_owned).collect();
    let watch = Arc::new(Watch { hosts, metrics: Metrics::new(), known });
    let door = Arc::new(Door::new(store, limits));
    let described = Bytes::from(described.to_string());
    let describe = move || std::future::ready(([(CONTENT_TYPE, "application/json")], described));

    let mut open = Router::new()
        .route(HEALTH, get(health).with_state(door.clone()))
        .route(DESCRIPTION, get(describe));
    let mut guarded = Router::new()
        .route("/v1/{handle}/{name}", post(calls::call))
        .route("/v1/transaction", post(calls::transaction))
        .route("/v1/sessions", post(calls::open_session))
        .route("/v1/token", get(calls::token))
        .route("/v1/changes", get(changes::follow).with_state(stop))
        .route_service(MCP, mcp::service(limits.body_bytes));
    if has_public_metrics {
        open = open.route(METRICS, get(measure).with_state(watch.clone()));
    } else {
        guarded = guarded.route(METRICS, get(measure_for_operator).with_state(watch.clone()));
    }
    guarded
        .method_not_allowed_fallback(async || wrong_method())
        .route_layer(from_fn_with_state(door, admission::admit))
        .merge(open.method_not_allowed_fallback(async || wrong_method()))
        .fallback(async || no_route())
        // The door has applied the limit already.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(watch, observe))
}

fn no_route() -> Refusal {
    let error = Error::new(ErrorKind::NotFound, "there is nothing at this path");
    error.with_hint(format!("see {DESCRIPTION}")).into()
}

fn wrong_method() -> Refusal {
    let (cause, hint) = ("this path does not take that method", "use one from the Allow header");
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, ErrorKind::InvalidInput, cause, hint)
}

async fn observe(State(watch): State<Arc<Watch>>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let route = watch.known.get(request.uri().path()).map_or("other", String::as_str);
    let mut response = match watch.hosts.check(request.headers()) {
        // A load balancer probes by address.
        Err(foreign) if route != HEALTH => {
            let error = Error::new(ErrorKind::Denied, foreign.to_string());
            Refusal::from(error.with_hint("`memcore serve --host NAME` adds a name"))
                .into_response()
        }
        _ => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));

    let (status, time) = (response.status().as_u16(), began.elapsed());
    let token = response.extensions().get::<TokenId>().map(|id| id.0.as_str());
    watch.metrics.record(route, status, time);
    tracing::info!(route, status, token_id = token, ?time, "answered");
    response
}

/// A server is healthy if it can tell that a token is unknown, which takes a read of the store.
async fn health(State(door): State<Arc<Door>>) -> (StatusCode, Json<Value>) {
    match door.authenticate("").await {
        Err(refusal) if refusal.error.kind() == ErrorKind::Denied => {
            (StatusCode::OK, Json(json!({"status": "ok"})))
        }
        _ => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": "failing"}))),
    }
}

async fn measure(State(watch): State<Arc<Watch>>) -> Response {
    ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], watch.metrics.text()).into_response()
}

/// The counts would tell one tenant when the others are at work.
async fn measure_for_operator(
    Extension(caller): Extension<Arc<Admitted>>,
    watch: State<Arc<Watch>>,
) -> Result<Response, Refusal> {
    if caller.bearer.token().operator.is_none() {
        let error = Error::new(ErrorKind::Denied, "the metrics are the operator's");
        return Err(error.with_hint("use an operator's token").into());
    }
    Ok(measure(watch).await)
}

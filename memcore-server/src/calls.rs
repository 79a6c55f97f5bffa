//! The routes that pass a request to the library, which decides whether its token may make it.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use memcore::internal::Answer;
use memcore::{Error, ErrorKind, Token};
use serde_json::{Value, json};

use crate::admission::Admitted;
use crate::headers;
use crate::refusal::{self, Refusal};

/// A longer wait for changes would hold up a stop. The caller simply asks again.
const LONGEST_WAIT_SECONDS: f64 = 10.0;

pub(crate) type Caller = Extension<Arc<Admitted>>;

pub(crate) async fn call(
    Extension(caller): Caller,
    path: Result<Path<(String, String)>, PathRejection>,
    body: Bytes,
) -> Result<Response, Refusal> {
    let Path((handle, name)) =
        path.map_err(|_| Error::new(ErrorKind::InvalidInput, "the path is not UTF-8"))?;
    let is_tool = name == "run";
    let answer = caller.run(move |bearer| {
        let mut arguments = parse(&body)?;
        if arguments["wait"].as_f64().is_some_and(|wait| wait > LONGEST_WAIT_SECONDS) {
            arguments["wait"] = LONGEST_WAIT_SECONDS.into();
        }
        bearer.call(&handle, &name, arguments)
    });
    let answer = answer.await?;
    match is_tool.then(|| refusal::of_tool(&answer.value["result"])).flatten() {
        Some(refusal) => Err(refusal),
        None => Ok(respond(answer)),
    }
}

pub(crate) async fn transaction(
    Extension(caller): Caller,
    body: Bytes,
) -> Result<Response, Refusal> {
    caller.run(move |bearer| bearer.transact(parse(&body)?)).await.map(respond)
}

pub(crate) async fn open_session(Extension(caller): Caller) -> Result<Json<Value>, Refusal> {
    Ok(Json(json!({"key": caller.run(|bearer| bearer.open_session()).await?})))
}

pub(crate) async fn token(Extension(caller): Caller) -> Json<Token> {
    Json(caller.bearer.token().clone())
}

fn parse(body: &[u8]) -> memcore::Result<Value> {
    if body.is_empty() {
        return Ok(json!({}));
    }
    // The parser's messages about syntax give a position, and never quote the input.
    serde_json::from_slice(body).map_err(|cause| match cause.to_string() {
        deep if deep.starts_with("recursion limit") => {
            let most = memcore::limits::REQUEST_DEPTH;
            Error::new(
                ErrorKind::TooLarge,
                format!("the request has over {most} levels of nesting"),
            )
            .with_hint("flatten it")
        }
        cause => Error::new(ErrorKind::InvalidInput, format!("the body is not JSON: {cause}"))
            .with_hint("send the call's arguments as one object"),
    })
}

fn respond(answer: Answer) -> Response {
    let replayed = answer.is_replay.then_some([(headers::REPLAYED, "true")]);
    (replayed, Json(answer.value)).into_response()
}

//! Checks each request, and hands it to its page.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::body::to_bytes;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use memcore::{Error, ErrorKind, Result};

use super::access::without_root;
use super::app::App;
use super::outcomes::Undo;
use super::pages::{concerns, edit, fact, notes, overview, sessions, trial};
use super::params::{Exact, Params};
use super::parts::Problem;
use super::request::{Request, redirect, render};
use crate::hosts::{Foreign, Hosts};

/// Room for the longest text of a record, with each byte percent-encoded.
const MOST_FORM_BYTES: usize = 8 << 20;
const FORM_TIMEOUT: Duration = Duration::from_secs(30);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer` a browser would withhold the origin of our own forms.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/pages.css"),
);
const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/ui.css", "text/css; charset=utf-8", STYLE),
    ("/assets/ui.js", "text/javascript; charset=utf-8", include_str!("assets/ui.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// A page for a browser that has not signed in. It says nothing of the store, or of the root.
#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    next: Exact,
    problem: Option<Problem>,
}

pub fn router(app: Arc<App>) -> Router {
    Router::new().fallback(serve).with_state(app)
}

async fn serve(State(app): State<Arc<App>>, request: axum::extract::Request) -> Response {
    let mut response = checked(app, request).await.unwrap_or_else(IntoResponse::into_response);
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn checked(
    app: Arc<App>,
    request: axum::extract::Request,
) -> std::result::Result<Response, (StatusCode, String)> {
    let (head, body) = request.into_parts();
    check_source(&head).map_err(|foreign| (StatusCode::FORBIDDEN, foreign.to_string()))?;
    if ![Method::GET, Method::HEAD, Method::POST].contains(&head.method) {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "use GET or POST".to_owned()));
    }
    if let Some((_, kind, text)) = ASSETS.iter().find(|(path, ..)| *path == head.uri.path()) {
        return Ok(([(header::CONTENT_TYPE, *kind)], *text).into_response());
    }
    let form = tokio::time::timeout(FORM_TIMEOUT, to_bytes(body, MOST_FORM_BYTES))
        .await
        .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the form took too long to arrive".to_owned()))?
        .map_err(|_| (StatusCode::PAYLOAD_TOO_LARGE, "the form is over 8 MiB".to_owned()))?;
    tokio::task::spawn_blocking(move || answer(app, &head, Params::parse(&form)))
        .await
        .map_err(|_| (StatusCode::INTERNAL_SERVER_ERROR, "memcore has a bug here".to_owned()))
}

/// Another origin's page may link to ours, and do nothing else. A form must say where it is from.
fn check_source(head: &Parts) -> std::result::Result<(), Foreign> {
    Hosts::loopback().check(&head.headers)?;
    let sent = |name| head.headers.get(name).map(HeaderValue::as_bytes);
    let is_ours = sent("sec-fetch-site").is_none_or(|it| it == b"same-origin" || it == b"none");
    let is_allowed = match head.method {
        Method::POST => is_ours && sent("origin").is_some(),
        _ => is_ours || sent("sec-fetch-dest").is_some_and(|it| it == b"document"),
    };
    if is_allowed { Ok(()) } else { Err(Foreign::Origin) }
}

fn answer(app: Arc<App>, head: &Parts, form: Params) -> Response {
    let is_post = head.method == Method::POST;
    let query = Params::parse(head.uri.query().unwrap_or_default().as_bytes());
    if head.uri.path() == "/" {
        return sign_in(&app, if is_post { &form } else { &query });
    }
    let page = without_root(head.uri.path()).to_owned();
    let operator = match app.access.operator(&app.store, &head.headers) {
        Ok(Some(operator)) if head.uri.path().starts_with(&app.access.root) => operator,
        refused => return signed_out(&query.link(&page, &[]), refused.err()),
    };
    if is_post && page == "sign-out" {
        app.access.sign_out(&head.headers);
        return redirect("/", "");
    }
    // If the store cannot be read, the page that says so still has its frame.
    let (catalogue, error) = match app.follower.current() {
        Ok(catalogue) => (catalogue, None),
        Err(error) => (app.follower.last(), Some(error)),
    };
    let request = Request { app, operator, catalogue, page, query, form };
    let answered = error.map_or_else(|| dispatch(&request, is_post), Err);
    answered.unwrap_or_else(|error| request.failure(&error))
}

fn dispatch(request: &Request, is_post: bool) -> Result<Response> {
    match (is_post, &request.page.split('/').collect::<Vec<_>>()[..]) {
        (false, [""]) => overview::show(request),
        (false, ["concerns"]) => concerns::list(request),
        (false, ["concerns", id]) => concerns::show(request, id),
        (true, ["concerns", id]) => concerns::settle(request, id),
        (false, ["notes"]) => notes::show(request),
        (false, ["facts", id]) => fact::show(request, id),
        (true, ["facts", id]) => edit::change(request, id),
        (false, ["sessions"]) => sessions::list(request),
        (false, ["session"]) => sessions::show(request),
        (false, ["try"]) => trial::show(request),
        (true, ["undo"]) => undo(request),
        _ => Err(Error::new(ErrorKind::NotFound, "there is no such page")
            .with_hint("check the link, or start from the overview")),
    }
}

fn undo(request: &Request) -> Result<Response> {
    let (app, form) = (&request.app, &request.form);
    let concern =
        app.outcomes.undo(&request.operator.admin, form.get("done").parse().unwrap_or(0))?;
    app.inbox.reopen(&concern, app.follower.current()?.version);
    // The version that the page showed may be the one that has just been undone.
    let back = form.get("back");
    let back =
        back.split_once('?').filter(|_| back.starts_with("./facts/")).map_or(back, |it| it.0);
    Ok(request.done(back, "Undone.", "", Undo::Impossible))
}

fn sign_in(app: &App, fields: &Params) -> Response {
    let next = fields.get("next");
    let Some(given) = fields.given("key") else { return signed_out(next, None) };
    // People paste the whole link as readily as its key.
    let link = given.split_once('?').map(|(_, query)| Params::parse(query.as_bytes()));
    let secret = link.as_ref().map_or(given, |link| link.get("key")).trim();
    match app.access.sign_in(&app.store, secret) {
        Ok(Some(cookie)) => {
            ([(header::SET_COOKIE, cookie)], redirect(&app.access.root, next)).into_response()
        }
        Ok(None) => {
            let cause = "that is neither this run's link nor an operator's token in force";
            let hint = "each run of `memcore ui` prints a new link";
            signed_out(next, Some(Error::new(ErrorKind::Denied, cause).with_hint(hint)))
        }
        Err(error) => signed_out(next, Some(error)),
    }
}

fn signed_out(next: &str, error: Option<Error>) -> Response {
    // The store's own errors name its location, which a stranger is not told.
    let problem = error.map(|error| match error.kind() {
        ErrorKind::Denied => Problem::of(&error),
        kind => Problem::of(&Error::new(kind, "the store cannot be read to check a token")),
    });
    (StatusCode::UNAUTHORIZED, render(&SignIn { next: Exact::of(next), problem }, None))
        .into_response()
}

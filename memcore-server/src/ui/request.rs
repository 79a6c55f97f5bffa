//! A request from a browser that has signed in, and the ways to answer it.

use std::sync::Arc;

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use memcore::{Error, ErrorKind, Memory, Result, Scope};

use super::access::Operator;
use super::app::{App, Concerns};
use super::catalogue::Catalogue;
use super::outcomes::{Notice, Undo};
use super::params::{Exact, Params};
use super::parts::{Problem, number};

pub struct Request {
    pub app: Arc<App>,
    pub operator: Operator,
    pub catalogue: Arc<Catalogue>,
    /// The page's path from the root.
    pub page: String,
    pub query: Params,
    pub form: Params,
}

/// What surrounds every page.
pub struct Frame {
    pub root: String,
    /// The link to this page.
    pub here: String,
    pub section: &'static str,
    pub title: String,
    pub store: String,
    pub operator: Option<String>,
    /// The number of concerns, or nothing if there are none.
    pub concerns: String,
    pub notice: Option<Notice>,
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    frame: Frame,
    problem: Problem,
    /// The text of the form that failed, which must not be lost.
    typed: Option<Exact>,
}

pub fn status_of(error: &Error) -> StatusCode {
    match error.kind() {
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Exists | ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::Denied => StatusCode::FORBIDDEN,
        ErrorKind::InvalidInput | ErrorKind::SecretDetected => StatusCode::BAD_REQUEST,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Busy => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Renders a page, with the status of its error if it shows one. A character that could hide or
/// reorder text is spelled out, wherever on the page it is.
pub fn render(page: &impl Template, error: Option<&Error>) -> Response {
    match page.render() {
        Ok(html) => {
            let html = Html(memcore::printable(&html).into_owned());
            (error.map_or(StatusCode::OK, status_of), html).into_response()
        }
        Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()).into_response(),
    }
}

/// Sends the browser to a link that a form gave. It stays under the root, whatever that holds.
pub fn redirect(root: &str, link: &str) -> Response {
    let is_plain = link.bytes().all(|byte| byte.is_ascii_graphic());
    let location = format!("{root}{}", if is_plain { link } else { "" });
    (StatusCode::SEE_OTHER, [(header::LOCATION, location)]).into_response()
}

impl Request {
    /// Returns the concerns, after a quick scan if the store has changed.
    pub fn concerns(&self) -> Concerns {
        self.app.concerns(self.catalogue.version, true)
    }

    pub fn frame(&self, section: &'static str, title: impl Into<String>) -> Frame {
        let concerns = self.app.concerns(self.catalogue.version, false).iter().count();
        let done = self.query.get("done").parse().ok();
        Frame {
            root: self.app.access.root.clone(),
            // Without the dot, a path could pass for another host or scheme.
            here: self.query.link(&format!("./{}", self.page), &[]),
            section,
            title: title.into(),
            store: self.app.store.location().to_string(),
            operator: self.operator.name.clone(),
            concerns: if concerns == 0 { String::new() } else { number(concerns) },
            notice: done.and_then(|number| self.app.outcomes.notice(number)),
        }
    }

    /// Returns the operator's handle on these scopes and those wider than them.
    pub fn memory_over(&self, scopes: &[&Scope]) -> Result<Memory> {
        self.operator.admin.memory(self.app.checkout()?.identity_over(scopes))
    }

    /// Returns a handle that sees what the agent that the query names does.
    pub fn agents_view(&self) -> Result<Memory> {
        let checkout = self.app.checkout()?;
        let named = self.app.store.memory(self.query.identity(&checkout.user))?;
        self.app.store.memory(checkout.identity_over(&named.scopes().iter().collect::<Vec<_>>()))
    }

    /// Keeps what was done, and goes to the page `link`, which says so.
    pub fn done(&self, link: &str, message: &str, concern: &str, undo: Undo) -> Response {
        let number = self.app.outcomes.add(message, concern, undo);
        let joint = if link.contains('?') { '&' } else { '?' };
        redirect(&self.app.access.root, &format!("{link}{joint}done={number}"))
    }

    pub fn failure(&self, error: &Error) -> Response {
        let title = match error.kind() {
            ErrorKind::NotFound => "Not found",
            ErrorKind::Conflict | ErrorKind::Exists => "Something has changed",
            ErrorKind::Busy => "The store is busy",
            _ => "That did not work",
        };
        let (frame, typed) = (self.frame("", title), self.form.given("text").map(Exact::of));
        render(&ErrorPage { frame, problem: Problem::of(error), typed }, Some(error))
    }
}

//! The changes that a fact's page makes. Each is written in the scope of the version that it saw.

use axum::response::Response;
use memcore::{Draft, Error, ErrorKind, Record, Result, Trigger};

use super::fact;
use crate::ui::outcomes::Undo;
use crate::ui::parts::link_to;
use crate::ui::request::Request;

pub fn change(request: &Request, id: &str) -> Result<Response> {
    let history = request.catalogue.among.outline(id)?;
    let seen =
        &fact::version(&history, request.form.get("version"))?.ok_or_else(fact::no_version)?;
    let error = match write(request, seen) {
        Ok((_, written)) if written.id() == seen.id() => {
            return Ok(request.done(&link_to(seen), "Nothing changed.", "", Undo::Impossible));
        }
        Ok((message, written)) => {
            let undo = Undo::Revert(vec![written.id().to_string()]);
            return Ok(request.done(&link_to(&written), message, "", undo));
        }
        Err(error) => error,
    };
    // After a conflict the page is of the current version, so sending the form again replaces that.
    let history = request.app.follower.current()?.among.outline(id)?;
    let current = error.current().filter(|_| error.kind() == ErrorKind::Conflict).unwrap_or(seen);
    let current = fact::version(&history, &current.id().to_string())?;
    let current = current.as_ref().unwrap_or(seen);
    let error = match current.id() == seen.id() {
        true => error,
        false => {
            let cause = format!("after you opened it, {} changed this note", current.author());
            Error::new(ErrorKind::Conflict, cause)
                .with_hint("nothing was written, and what you typed is still in its form")
        }
    };
    fact::page(request, &history, current, Some((seen, error)))
}

fn write(request: &Request, seen: &Record) -> Result<(&'static str, Record)> {
    let (form, kind) = (&request.form, seen.scope().kind());
    let memory = request.memory_over(&[seen.scope()])?;
    let same = Draft::new(seen.text());
    let (message, draft) = match form.get("action") {
        "forget" if form.has("minor") => {
            return Ok(("Forgotten.", memory.forget_minor(seen, kind)?));
        }
        "forget" => return Ok(("Forgotten.", memory.forget(seen, kind)?)),
        "pin" => ("Pinned.", same.pinned(true)),
        "unpin" => ("Unpinned.", same.pinned(false)),
        "triggers" => {
            ("Triggers saved.", same.triggers(fact::typed_triggers(request).map(trigger)))
        }
        "correct" => {
            let draft = Draft::new(form.edit_of("text", seen.text())).minor(form.has("minor"));
            ("Corrected.", form.given("summary").into_iter().fold(draft, Draft::summary))
        }
        _ => {
            return Err(Error::new(ErrorKind::InvalidInput, "the form names no action")
                .with_hint("use the page's buttons"));
        }
    };
    Ok((message, memory.supersede(seen, draft.scope(kind))?))
}

fn trigger((pattern, kind, intercepts): (&str, &str, bool)) -> Trigger {
    let trigger = match kind {
        "literal" => Trigger::literal(pattern),
        "glob" => Trigger::glob(pattern),
        _ => pattern.into(),
    };
    if intercepts { trigger.intercepting() } else { trigger }
}

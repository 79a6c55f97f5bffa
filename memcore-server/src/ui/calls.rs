//! Makes one of the calls that the library says would settle a concern.

use axum::response::Response;
use memcore::{
    Concern, Draft, Error, ErrorKind, Filter, Merge, Record, RecordId, Result, Scope, ScopeKind,
    Status,
};
use memcore_host::sessions;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::outcomes::Undo;
use super::parts::{Note, count};
use super::request::Request;

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum Call {
    Supersede {
        ids: Vec<RecordId>,
        scope: Option<ScopeKind>,
    },
    Forget {
        ids: Vec<RecordId>,
        scope: Option<ScopeKind>,
        #[serde(default)]
        minor: bool,
    },
    Withdraw {
        id: RecordId,
    },
    Promote {
        id: RecordId,
        to: ScopeKind,
    },
    Confirm {
        id: RecordId,
    },
    Approve {
        id: RecordId,
    },
    Reject {
        id: RecordId,
    },
    Merge {
        branch: Scope,
    },
    DropScope {
        scope: Scope,
    },
    Dismiss {},
}

impl Call {
    /// Returns a concern's calls, each with the key by which a form names it.
    pub fn all(concern: &Concern) -> impl Iterator<Item = (String, Self)> {
        concern.calls.iter().filter_map(|call: &Map<String, Value>| {
            let call = Value::Object(call.clone());
            let key = blake3::hash(call.to_string().as_bytes()).to_hex()[..16].to_owned();
            Some((key, Self::deserialize(call).ok()?))
        })
    }

    /// Returns the records of the concern that the call changes, in the call's order.
    pub fn records<'a>(&self, concern: &'a Concern) -> Vec<&'a Record> {
        let ids = match self {
            Self::Supersede { ids, .. } | Self::Forget { ids, .. } => &ids[..],
            Self::Withdraw { id } | Self::Promote { id, .. } | Self::Confirm { id } => &[*id],
            _ => &[],
        };
        ids.iter().filter_map(|id| concern.records.iter().find(|it| it.id() == *id)).collect()
    }
}

pub fn has_changed() -> Error {
    Error::new(ErrorKind::Conflict, "this concern has been settled, or its notes have changed")
        .with_hint("nothing was written; look at the concerns again")
}

/// Returns false if a note that was live when the concern was found is no longer. Keeping one of
/// two must not lose both, though the call names only the other.
pub fn still_stands(request: &Request, concern: &Concern) -> Result<bool> {
    for record in concern.records.iter().filter(|it| it.status() == Status::Live).take(16) {
        match request.operator.admin.memory(record.scope().identity())?.get(record) {
            Ok(now) if matches!(now.status(), Status::Live | Status::Overlaid) => {}
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Makes the call that the form names, and goes back to the page that it came from.
pub fn settle(request: &Request, concern: &Concern) -> Result<Response> {
    let call = Call::all(concern).find(|(key, _)| key == request.form.get("call"));
    let (_, call) = call.ok_or_else(has_changed)?;
    if !still_stands(request, concern)? {
        return Err(has_changed());
    }
    let (app, id) = (request.app.clone(), concern.id.clone());
    let hide = move || app.follower.current().map(|now| app.inbox.settle(&id, now.version));
    let (message, undo) = match make(request, concern, call)? {
        (message, Undo::Cancel(job)) => {
            (message, Undo::Cancel(Box::new(move || job().and_then(|()| hide()))))
        }
        made => hide().map(|()| made)?,
    };
    Ok(request.done(request.form.given("back").unwrap_or("concerns"), &message, &concern.id, undo))
}

fn make(request: &Request, concern: &Concern, call: Call) -> Result<(String, Undo)> {
    let (admin, form) = (request.operator.admin.clone(), &request.form);
    let records = call.records(concern);
    // Withdrawing a side needs the view in which it overlays the others.
    let around = if matches!(call, Call::Withdraw { .. }) { &concern.records[..] } else { &[] };
    let scopes: Vec<_> = records.iter().copied().chain(around).map(Record::scope).collect();
    let memory = || request.memory_over(&scopes);
    let reverting = |message: &str, written: &[Record]| {
        (message.to_owned(), Undo::Revert(written.iter().map(|it| it.id().to_string()).collect()))
    };
    let forgot = || {
        format!("Forgot “{}”", records.first().map(|it| Note::of(it).headline).unwrap_or_default())
    };
    Ok(match call {
        Call::Supersede { ids, scope } => {
            let first = records.first().map_or("", |it| it.text());
            let text = if form.has("text") { form.edit_of("text", first) } else { first.into() };
            let draft = Draft::new(text).scope(scope).minor(form.has("minor"));
            let written = memory()?.supersede(ids.clone(), draft)?;
            if ids.contains(&written.id()) {
                return Err(Error::new(ErrorKind::InvalidInput, "the text is unchanged")
                    .with_hint("edit it, or settle the concern another way"));
            }
            let message = match ids.len() {
                _ if !form.has("text") => "Kept one side.",
                1 => "Corrected.",
                _ => "Merged into one note.",
            };
            reverting(message, &[written])
        }
        Call::Forget { ids, scope, minor: true } => {
            reverting(&forgot(), &[memory()?.forget_minor(ids, scope)?])
        }
        Call::Forget { ids, scope, .. } => reverting(&forgot(), &[memory()?.forget(ids, scope)?]),
        Call::Withdraw { id } => reverting("Withdrew the overlay.", &[memory()?.withdraw(id)?]),
        Call::Promote { id, to } => {
            reverting(&format!("Promoted to the {to} scope."), &[memory()?.promote(id, to)?])
        }
        Call::Approve { id } => reverting("Approved.", &admin.approve(id)?),
        Call::Merge { branch } => {
            check_nothing_is_new(&admin, &branch, concern)?;
            let report = admin.merge(&branch, Merge::new())?;
            let changes = count(report.changes.len(), "change");
            reverting(&format!("Merged {changes} into the workspace."), &report.records)
        }
        Call::Dismiss {} => {
            admin.dismiss(concern)?;
            ("Dismissed.".to_owned(), Undo::Revert(vec![concern.id.clone()]))
        }
        Call::Confirm { id } => {
            let memory = memory()?;
            ("Confirmed.".to_owned(), Undo::Cancel(Box::new(move || memory.confirm(id).map(drop))))
        }
        Call::Reject { id } => {
            ("Rejected.".to_owned(), Undo::Cancel(Box::new(move || admin.reject(id, ""))))
        }
        Call::DropScope { scope } => {
            let (concern, store) = (concern.clone(), request.app.store.location().clone());
            let job = move || {
                check_nothing_is_new(&admin, &scope, &concern)?;
                admin.drop_scope(&scope)?;
                sessions::remove(&store, |session| session.owns(&scope))
            };
            ("Deleted the scope and its notes.".to_owned(), Undo::Cancel(Box::new(job)))
        }
    })
}

/// A call on a whole scope names no version, so it would also take what the operator has not seen.
fn check_nothing_is_new(admin: &memcore::Admin, scope: &Scope, concern: &Concern) -> Result<()> {
    let seen = concern.records.iter().map(Record::committed).max();
    match admin.list(scope, Filter::new())?.iter().any(|it| Some(it.committed()) > seen) {
        true => Err(has_changed()),
        false => Ok(()),
    }
}

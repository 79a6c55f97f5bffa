//! Grants: time-limited permission for an agent to read another scope.
//!
//! A grant is stored in the scope that it opens. The grantee's own scope holds an invitation that
//! points to it, so a grant can be found without reading any other scope.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ledger::rows::log::Action;
use crate::ledger::rows::tables::State;
use crate::ledger::write::secret_check::reason_note;
use crate::ledger::{Actor, Commit, Note, Place, Seq, View};
use crate::model::codec::codec_struct;
use crate::model::{
    Arrange, Author, Error, GrantId, Identity, Result, Scope, ScopeKind, Timestamp, When,
};
use crate::storage::{Partition, Reader, Table};

const DEFAULT_DURATION: Duration = Duration::from_secs(86_400);

/// The terms of a [`Grant`] to be made. The grantee's name converts to one.
#[derive(Clone, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    agent: String,
    user: Option<String>,
    pub(crate) scope: Option<ScopeKind>,
    expires: Option<When>,
    #[serde(default)]
    reason: String,
}

impl Terms {
    /// Creates terms for a one-day grant to this agent, in the same workspace and of the same user.
    pub fn to(agent: impl Into<String>) -> Self {
        Self { agent: agent.into(), user: None, scope: None, expires: None, reason: String::new() }
    }

    /// Sets the grantee's user, if it differs from the grantor's.
    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.user = Some(user.into());
        self
    }

    /// Sets which of the handle's private scopes to open. The default is its home scope.
    pub fn scope(mut self, scope: impl Into<Option<ScopeKind>>) -> Self {
        self.scope = scope.into();
        self
    }

    /// Sets when the grant expires.
    pub fn expires(mut self, when: impl Into<When>) -> Self {
        self.expires = Some(when.into());
        self
    }

    /// Sets the reason, which appears in the log.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = reason.into();
        self
    }
}

impl From<&str> for Terms {
    fn from(agent: &str) -> Self {
        Self::to(agent)
    }
}

/// Permission for one agent to read one whole scope, by visiting it.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Grant {
    /// The id to visit or revoke it by.
    pub id: GrantId,
    /// The scope that it opens.
    pub scope: Scope,
    /// The grantee, as its agent scope.
    pub to: Scope,
    /// Who made it.
    pub by: Author,
    /// When the grant expires.
    pub expires: Timestamp,
    /// Why it was given.
    pub reason: Option<String>,
}

/// A grant that has not been revoked.
#[derive(Clone, Debug)]
pub(in crate::ledger) struct GrantRow {
    pub(in crate::ledger) entry: Seq,
    pub(in crate::ledger) to: Scope,
    pub(in crate::ledger) by: Author,
    pub(in crate::ledger) expires: Timestamp,
}

codec_struct!(GrantRow { entry, to, by, expires });

/// Opens `scope` to an agent of `workspace`.
pub(crate) fn grant(
    commit: &mut Commit<'_>,
    actor: &Actor,
    scope: &Scope,
    workspace: Option<&str>,
    terms: &Terms,
) -> Result<Grant> {
    let author = &actor.caller.author;
    actor.caller.check_writes(scope)?;
    if actor.caller.identity.untrusted {
        return Err(
            Error::denied("an untrusted handle cannot grant").with_hint("do it from a trusted one")
        );
    }
    if scope.kind().is_shared() && !author.operator {
        return Err(Error::denied(format!(
            "the {} scope is shared, so only the operator grants it",
            scope.kind()
        ))
        .with_hint("name a private scope"));
    }
    let user = terms.user.clone().or(scope.user.clone());
    let to = Identity {
        user,
        workspace: workspace.map(str::to_owned),
        ..Identity::new().agent(&terms.agent)
    }
    .scope(ScopeKind::Agent)?;
    let expires = terms.expires.unwrap_or(When::After(DEFAULT_DURATION)).counted_from(commit.time);
    let note = reason_note(&commit.view(&actor.places)?, scope, &terms.reason)?;

    let id = GrantId(commit.draw_seed().next());
    let place = Place::of(scope);
    let seq =
        commit.append(&place, author, Action::Granted { grant: id, to: to.clone(), expires })?;
    if let Some(note) = &note {
        commit.rows.put(place.partition.note_key(seq), note);
    }
    commit.append(&Place::of(&to), author, Action::Invited { grant: id, scope: scope.clone() })?;
    Ok(Grant {
        id,
        scope: scope.clone(),
        to,
        by: author.clone(),
        expires,
        reason: note.and_then(|note| note.reason),
    })
}

/// Returns the grant, unless it has been revoked or has expired.
fn load_active(
    rows: &dyn Reader,
    scope: &Scope,
    id: GrantId,
    now: Timestamp,
) -> Result<Option<Grant>> {
    let partition = Partition::of(scope);
    let now =
        rows.load::<State>(partition.state_key())?.map_or(now, |state| state.committed.max(now));
    let Some(row) =
        rows.load::<GrantRow>(partition.grant_key(&id))?.filter(|row| now < row.expires)
    else {
        return Ok(None);
    };
    let reason = rows.load::<Note>(partition.note_key(row.entry))?.and_then(|note| note.reason);
    Ok(Some(Grant {
        id,
        scope: scope.clone(),
        to: row.to,
        by: row.by,
        expires: row.expires,
        reason,
    }))
}

/// Lists the active grants that open one of the view's scopes or were made to one. Only the
/// operator sees the grants of a shared scope.
///
/// It needs the whole store, because a grant is kept in the scope that it opens.
pub(crate) fn list(store: &dyn Reader, viewer: &Actor, now: Timestamp) -> Result<Vec<Grant>> {
    let view = View::new(store, &viewer.places, now)?;
    let (identity, viewer) = (&viewer.caller.identity, &viewer.caller.author);
    let mut grants: Vec<Grant> = Vec::new();
    for place in view
        .slots(None)
        .into_iter()
        .map(|slot| &view.places[slot])
        .filter(|place| viewer.operator || !place.scope.kind().is_shared())
    {
        let made = view
            .rows()
            .scan(place.partition.span(Table::Grants, &[]))?
            .into_iter()
            .map(|(key, _)| (key, place.scope.clone()));
        for (key, scope) in made
            .chain(view.rows().load_span::<Scope>(place.partition.span(Table::Invitations, &[]))?)
        {
            let id = GrantId(key.tail()?);
            if identity.may_see(scope.kind()) && grants.iter().all(|known| known.id != id) {
                grants.extend(load_active(store, &scope, id, now)?);
            }
        }
    }
    grants.arrange_by_key(|grant| grant.expires);
    Ok(grants)
}

fn unknown(id: GrantId) -> Error {
    Error::not_found(format!("no grant in this view has the id {id}")).with_hint("list the grants")
}

pub(crate) fn revoke(commit: &mut Commit<'_>, actor: &Actor, id: GrantId) -> Result<()> {
    let author = &actor.caller.author;
    let owned: Vec<_> = actor
        .places
        .iter()
        .filter(|place| author.operator || !place.scope.kind().is_shared())
        .collect();
    let rows = commit
        .rows
        .get_many(&owned.iter().map(|place| place.partition.grant_key(&id)).collect::<Vec<_>>())?;
    let (place, _) =
        owned.into_iter().zip(rows).find(|(_, row)| row.is_some()).ok_or_else(|| unknown(id))?;
    actor.caller.check_writes(&place.scope)?;
    commit.append(place, author, Action::Revoked { grant: id }).map(drop)
}

/// Returns the grant, if it was made to `visitor` and is still active.
pub(crate) fn admit_visitor(
    rows: &dyn Reader,
    visitor: &Actor,
    id: GrantId,
    now: Timestamp,
) -> Result<Grant> {
    let keys: Vec<_> =
        visitor.places.iter().map(|place| place.partition.invitation_key(&id)).collect();
    let mut invited = rows.load_many::<Scope>(&keys)?.into_iter().flatten();
    let scope = invited.find(|scope| visitor.caller.identity.may_see(scope.kind()));
    let scope = scope.ok_or_else(|| unknown(id))?;
    load_active(rows, &scope, id, now)?.ok_or_else(|| {
        Error::denied(format!("the grant {id} has expired or been revoked"))
            .with_hint("ask its owner for another")
    })
}

pub(crate) fn visit(commit: &mut Commit<'_>, visitor: &Actor, id: GrantId) -> Result<Grant> {
    let grant = admit_visitor(&commit.rows, visitor, id, commit.time)?;
    commit.append(
        &Place::of(&grant.scope),
        &visitor.caller.author,
        Action::Visited { grant: id },
    )?;
    Ok(grant)
}

//! The table of operations, for a caller who holds a token and not the store.

mod handles;
mod replay;
mod steps;

use std::fmt;

use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::table::{Authority, HandleKind, Operation, Trait};
use crate::api::{Store, catch_panic};
use crate::ledger::access::Request;
use crate::ledger::access::sessions::{self, SessionHash};
use crate::model::{Error, Identity, Result, Token, check_name, limits, quoted};

/// The bearer of a token. It can make only the calls that the table of operations serves to that
/// token, as an identity that the token allows. A server makes one for each request.
///
/// ```
/// use memcore::{ErrorKind, Store, TokenTerms, internal};
/// use serde_json::json;
///
/// let store = Store::in_memory();
/// let terms = TokenTerms::new().user("ann").workspace("shop").agents(["builder"]);
/// let bearer = internal::bearer(&store, &store.admin().create_token(terms)?.secret)?;
/// let saved = bearer.call("memory", "remember", json!({"text": "Brokers survive."}))?;
/// assert_eq!(saved.value["author"]["agent"], "builder");
/// assert_eq!(bearer.call("admin", "scopes", json!({})).unwrap_err().kind(), ErrorKind::Denied);
/// # Ok::<(), memcore::Error>(())
/// ```
#[derive(Clone)]
pub struct Bearer {
    store: Store,
    secret: String,
    token: Token,
    asked: Identity,
    session: Option<InSession>,
    idempotency_key: Option<String>,
}

#[derive(Clone)]
struct InSession {
    hash: SessionHash,
    /// The name of its scope.
    name: String,
    untrusted: bool,
}

/// What a [`Bearer`]'s call gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The call's JSON. For a feed or a conversation, that is under `result`, beside the `state`.
    pub value: Value,
    /// Whether an earlier call with the same idempotency key did the work.
    pub is_replay: bool,
}

impl Store {
    /// Returns the bearer of the token that has this secret.
    ///
    /// # Errors
    /// As for [`Admin::authenticate`](crate::Admin::authenticate).
    pub(crate) fn bearer(&self, secret: &str) -> Result<Bearer> {
        Ok(Bearer {
            token: self.admin().authenticate(secret)?,
            store: self.clone(),
            secret: secret.to_owned(),
            asked: Identity::new(),
            session: None,
            idempotency_key: None,
        })
    }
}

impl Bearer {
    /// Returns its token.
    pub fn token(&self) -> &Token {
        &self.token
    }

    /// Opens a session, and returns its key. Any token of the same user and workspace can use it.
    ///
    /// # Errors
    /// `Denied` for an operator's token.
    pub fn open_session(&self) -> Result<String> {
        self.check_has_identity()?;
        let key = sessions::new_key()?;
        self.store.serving(self.request(None)).write(|commit| {
            sessions::open(commit, SessionHash::of(&key), &self.token);
            Ok(())
        })?;
        Ok(key)
    }

    /// Sets who it acts as, within its token: an agent, a branch, a directory, a home, fewer
    /// scopes, less trust. A user, workspace or fleet must be the token's own.
    ///
    /// The `session` is a key from [`open_session`](Self::open_session). `KEY/NAME` is a subagent
    /// of that session, with a scope of its own. If `asked` is untrusted, the session stays so.
    ///
    /// # Errors
    /// `Denied` if the token does not allow it. `NotFound` if there is no such session.
    pub fn acting_as(mut self, asked: Identity) -> Result<Self> {
        if asked != Identity::new() {
            self.check_has_identity()?;
        }
        self.session = asked.session.as_deref().map(|named| self.enter(named)).transpose()?;
        if asked.untrusted {
            self.distrust_session()?;
        }
        self.asked = Identity { session: None, ..asked };
        Ok(self)
    }

    /// Sets an idempotency key. For a day, a write with this token and key takes effect only once.
    ///
    /// # Errors
    /// `InvalidInput` or `TooLarge` unless the key would do as a name.
    pub fn once(mut self, key: &str) -> Result<Self> {
        check_name("idempotency key's", key)?;
        self.idempotency_key = Some(key.to_owned());
        Ok(self)
    }

    /// Makes one call of the table on a `memory`, `visit`, `feed`, `conversation` or `admin` handle.
    ///
    /// Besides the call's own arguments, a visit takes its `grant`, a feed its `state`, and a
    /// conversation its `state`, `toolbox`, `capture`, `eagerness` and `max_bytes`.
    ///
    /// # Errors
    /// Those of the call, and `Denied` if it is not served or the token lacks its authority.
    /// `Exists` for the retry of a write whose answer cannot be given again.
    pub fn call(&self, handle: &str, name: &str, arguments: Value) -> Result<Answer> {
        catch_panic(|| {
            let kind = serde_json::from_value(handle.into())
                .ok()
                .filter(|kind| !matches!(kind, HandleKind::Past | HandleKind::Transaction))
                .ok_or_else(|| {
                    Error::invalid(format!("there is no handle {}", quoted(handle)))
                        .with_hint("use memory, visit, feed, conversation or admin")
                })?;
            let operation = self.permitted(kind, name)?;
            let members = members(arguments)?;
            let writes =
                operation.authority != Authority::Read && !operation.has(Trait::Repeatable);
            let once = self.fingerprint(writes, &[handle, name], &members)?;
            let store = self.store.serving(self.request(once));
            self.run(&store, kind, operation, Arguments::named(name, members))
        })
    }

    /// Returns the operation, if this token may call it. This is the only way to one.
    fn permitted(&self, kind: HandleKind, name: &str) -> Result<&'static Operation> {
        let operation = super::find(kind, &Arguments::named(name, Map::new()))?;
        if !operation.is_served() {
            return Err(Error::denied(format!("a server does not offer `{name}`"))
                .with_hint("do it where the store is"));
        }
        match operation.authority_on(kind) {
            Authority::Operator if self.token.operator.is_some() => {}
            Authority::Operator => {
                return Err(Error::denied(format!("`{name}` on this handle is the operator's"))
                    .with_hint("use an operator's token"));
            }
            Authority::Read => self.check_has_identity()?,
            Authority::Write | Authority::Review | Authority::Grant => {
                self.check_has_identity()?;
                // Some of a conversation's tools only read. The gate refuses the others.
                if self.token.writes.is_empty() && kind != HandleKind::Conversation {
                    return Err(Error::denied(format!(
                        "`{name}` writes, and this token only reads"
                    ))
                    .with_hint("ask the operator for another"));
                }
            }
        }
        Ok(operation)
    }

    fn check_has_identity(&self) -> Result<()> {
        match self.token.operator {
            Some(_) => Err(Error::denied("an operator's token has no identity to act as")
                .with_hint("use the admin handle, or make a token for a user")),
            None => Ok(()),
        }
    }

    fn identity(&self) -> Result<Identity> {
        let mut identity = self.token.identity(&self.asked)?;
        if let Some(session) = &self.session {
            // A token's only agent is the default, but a subagent must not get its parent's notes.
            if session.name.contains('/') && self.asked.agent.is_none() && identity.agent.is_some()
            {
                return Err(Error::denied("a subagent names no agent, and the token is for one")
                    .with_hint("name that agent, or use a token for any agent"));
            }
            identity.session = Some(session.name.clone());
            identity.untrusted |= session.untrusted;
        }
        Ok(identity)
    }

    fn enter(&self, named: &str) -> Result<InSession> {
        let (key, subagent) = named.split_at(named.find('/').unwrap_or(named.len()));
        let hash = SessionHash::of(key);
        let found =
            self.store.read(|rows| sessions::find(rows, hash, &self.token, self.store.now()))?;
        Ok(InSession { hash, name: hash.name() + subagent, untrusted: found.untrusted })
    }

    fn distrust_session(&self) -> Result<()> {
        match self.session.as_ref().filter(|session| !session.untrusted) {
            Some(it) => self.store.write(|commit| sessions::distrust(commit, it.hash, &self.token)),
            None => Ok(()),
        }
    }

    fn request(&self, fingerprint: Option<String>) -> Request {
        let once = self.idempotency_key.as_deref().zip(fingerprint);
        Request::of_bearer(&self.secret, self.token.operator.clone(), once)
    }

    /// Returns what a retry must repeat, if this request gets a receipt. Its state and its trust
    /// may have moved on meanwhile.
    fn fingerprint(
        &self,
        writes: bool,
        names: &[&str],
        members: &Map<String, Value>,
    ) -> Result<Option<String>> {
        if !writes || self.idempotency_key.is_none() {
            return Ok(None);
        }
        let mut members = members.clone();
        members.remove("state");
        let mut asked = json!([names, self.identity()?.untrusted(false), members]);
        asked.sort_all_objects();
        Ok(Some(asked.to_string()))
    }
}

impl fmt::Debug for Bearer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bearer").field("token", &self.token).finish_non_exhaustive()
    }
}

fn members(arguments: Value) -> Result<Map<String, Value>> {
    limits::check("the request", depth(&arguments), limits::REQUEST_DEPTH, "levels of nesting")?;
    match arguments {
        Value::Object(members) => Ok(members),
        _ => Err(Error::invalid("the arguments are not a JSON object")
            .with_hint("send one, which may be empty")),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

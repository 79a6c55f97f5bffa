//! A store that is reached through `memcore serve`. The client blocks, and starts no runtime.

mod conversation;
mod http;
#[cfg(feature = "mcp")]
mod tool;

use std::time::{Duration, Instant};

use memcore::{Error, ErrorKind, Identity, Location, Result, Token, internal};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

pub(crate) use self::conversation::put;
use self::http::{Connection, Headers, Response};
#[cfg(feature = "mcp")]
pub(crate) use self::tool::{RemoteTool, ToolText};
use crate::options::UNNAMED;
use crate::state::{Folder, Slot};

/// It is longer than a server waits for its store.
const TIMEOUT: Duration = Duration::from_secs(45);
/// The pauses before a request is sent again.
const RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b' ');
/// The status that says that the server does not know a session.
const SESSION_GONE: u16 = 410;
const OVER_A_LIMIT: u16 = 429;
const IDEMPOTENCY_KEY: &str = "idempotency-key";

/// A memcore server, and the token for it from `MEMCORE_TOKEN` or `MEMCORE_TOKEN_FILE`.
pub struct Remote {
    connection: Connection,
    location: Location,
    /// A hook's. It has time for one request, so it opens its session in passing and never retries.
    deadline: Option<Instant>,
}

/// Returns true if the location is a server's address.
pub fn is_server(location: &Location) -> bool {
    let text = location.expose().as_encoded_bytes();
    text.starts_with(b"https://") || text.starts_with(b"http://")
}

impl Remote {
    /// Returns the server at `location`, or `None` if that is a store's own.
    ///
    /// # Errors
    /// `Denied` if there is no token. `InvalidInput` for plain HTTP to another machine.
    pub fn at(location: &Location) -> Result<Option<Self>> {
        is_server(location).then(|| Self::new(location, None)).transpose()
    }

    pub(crate) fn new(location: &Location, deadline: Option<Instant>) -> Result<Self> {
        Ok(Self { connection: Connection::new(location)?, location: location.clone(), deadline })
    }

    /// Asks the server what the token allows.
    ///
    /// # Errors
    /// `Denied` if it refuses the token. `Storage` if it does not answer.
    pub fn token(&self) -> Result<Token> {
        internal::from_json(self.send("token", &Vec::new(), None)?.outcome?, "the server's answer")
    }

    /// Makes a call that only reads, such as `memory/recall`, as `identity`. The identity's session
    /// is a name on this machine, for which a session on the server is opened and kept.
    ///
    /// # Errors
    /// Those of the call, with their kinds. `Storage` if the server does not answer.
    pub fn read(&self, identity: &Identity, call: &str, arguments: &Value) -> Result<Value> {
        self.call(identity, call, arguments, None)
    }

    /// As [`read`](Self::read), with an idempotency key, so that its retries repeat nothing.
    ///
    /// # Errors
    /// As for [`read`](Self::read), but `OutcomeUnknown` if it was sent and no answer came.
    pub fn write(&self, identity: &Identity, call: &str, arguments: &Value) -> Result<Value> {
        self.call(identity, call, arguments, Some(&idempotency_key()?))
    }

    fn call(
        &self,
        identity: &Identity,
        call: &str,
        arguments: &Value,
        once: Option<&str>,
    ) -> Result<Value> {
        let (mut headers, session) = headers(identity);
        headers.extend(once.map(|key| (IDEMPOTENCY_KEY.to_owned(), key.to_owned())));
        let send = |session: Option<String>| {
            let mut headers = headers.clone();
            headers.extend(session.map(|it| ("memcore-session".to_owned(), escaped(&it))));
            self.send(call, &headers, Some(arguments))
        };
        let Some(session) = session else { return send(None)?.outcome };
        // A subagent has its own scope, and shares its session's key and untrusted mark.
        let (name, subagent) = session.split_at(session.find('/').unwrap_or(session.len()));
        let in_session = |key: &str| send(Some(format!("{key}{subagent}")));
        let slot: Slot<String> = Folder::of(&self.location)?.slot("key", &[name]);
        let known = slot.get().ok().flatten().filter(|key| !key.is_empty());
        if let Some(key) = &known {
            slot.touch();
            match in_session(key)? {
                Response { status: SESSION_GONE, .. } => {}
                response => return response.outcome,
            }
        }
        // The file stays locked meanwhile, so that all of a session's processes get one key.
        let (key, answered) = slot.update(|key| {
            if !key.is_empty() && Some(&*key) != known.as_ref() {
                return Ok((key.clone(), None));
            }
            let answered = if self.deadline.is_some() {
                let Response { session, outcome, .. } = in_session("new")?;
                *key = session.unwrap_or_default();
                Some(outcome)
            } else {
                let opened = self.send("sessions", &Vec::new(), Some(&json!({})))?.outcome?;
                *key = opened["key"].as_str().unwrap_or_default().to_owned();
                None
            };
            Ok((key.clone(), answered))
        })?;
        answered.unwrap_or_else(|| in_session(&key)?.outcome)
    }

    /// Sends a request, and again if no answer came, the token was over a limit, or the outcome is
    /// unknown.
    fn send(&self, path: &str, headers: &Headers, body: Option<&Value>) -> Result<Response> {
        let writes = headers.iter().any(|(name, _)| name == IDEMPOTENCY_KEY);
        let mut pauses = RETRIES.iter().filter(|_| self.deadline.is_none());
        let mut doubt = None;
        loop {
            let left = |end: Instant| end.saturating_duration_since(Instant::now());
            let timeout = self.deadline.map_or(TIMEOUT, left);
            let sent = self.connection.send(path, headers, body, timeout);
            let failure = sent.as_ref().map_or_else(Some, |it| it.outcome.as_ref().err());
            match failure.filter(|error| error.kind() == ErrorKind::OutcomeUnknown) {
                Some(error) => doubt = Some(error.cause_text().to_owned()),
                None if sent.as_ref().is_ok_and(|it| it.status != OVER_A_LIMIT) => return sent,
                None => {}
            }
            match (pauses.next(), &doubt) {
                (Some(pause), _) => std::thread::sleep(*pause),
                // That the last attempt wrote nothing says nothing of an earlier one.
                (None, Some(cause)) if writes => {
                    return Err(Error::new(ErrorKind::OutcomeUnknown, cause).with_hint(
                        "check the server, and look for the change before repeating it",
                    ));
                }
                (None, _) => return sent.map_err(|error| http::harmless(&error)),
            }
        }
    }
}

/// Returns the headers that ask for `identity`, and the name of its session.
fn headers(identity: &Identity) -> (Headers, Option<String>) {
    let (mut headers, mut session) = (Vec::new(), None);
    for (field, value) in json!(identity).as_object().into_iter().flatten() {
        let text = match (field.as_str(), value) {
            ("root", _) | (_, Value::Null) => continue,
            // A repository that `init` has not named is in the token's workspace.
            ("workspace", name) if name == UNNAMED => continue,
            ("session", name) => {
                session = name.as_str().map(str::to_owned);
                continue;
            }
            (_, Value::String(name)) => escaped(name),
            (_, Value::Array(kinds)) if kinds.is_empty() => "none".to_owned(),
            (_, Value::Array(kinds)) => {
                kinds.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
            }
            ("untrusted", Value::Bool(false)) => continue,
            (_, flag) => flag.to_string(),
        };
        headers.push((format!("memcore-{field}"), text));
    }
    (headers, session)
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

fn idempotency_key() -> Result<String> {
    internal::random_hex::<16>()
}

//! Sessions that a server has opened. Only the holder of a session's key can act in it.

use std::time::Duration;

use crate::ledger::Commit;
use crate::model::codec::codec_struct;
use crate::model::{Digest, Error, Result, Timestamp, Token};
use crate::storage::{Reader, Table};

const LIFETIME: Duration = Duration::from_secs(90 * 86_400);

/// It belongs to a user in a workspace and not to a token, so that it outlasts a short-lived one.
#[derive(Clone)]
pub(crate) struct Session {
    expires: Timestamp,
    pub(super) user: Option<String>,
    pub(super) workspace: Option<String>,
    pub(crate) untrusted: bool,
}

codec_struct!(Session { expires, user, workspace, untrusted });

/// The hash of a session's key.
#[derive(Clone, Copy)]
pub(crate) struct SessionHash(Digest);

impl SessionHash {
    pub(crate) fn of(key: &str) -> Self {
        Self(Digest::in_domain("memcore session 1", &[key.as_bytes()]))
    }

    /// Returns the name of the session's scope, from which its key cannot be worked out.
    pub(crate) fn name(self) -> String {
        format!("{:.32}", self.0)
    }
}

pub(crate) fn new_key() -> Result<String> {
    super::new_secret("memcore_sk_")
}

pub(crate) fn open(commit: &mut Commit<'_>, hash: SessionHash, token: &Token) {
    let (user, workspace) = (token.user.clone(), token.workspace.clone());
    let session = Session { expires: commit.time + LIFETIME, user, workspace, untrusted: false };
    commit.rows.put(Table::Sessions.access_key(&hash.0), &session);
}

pub(crate) fn find(
    rows: &dyn Reader,
    hash: SessionHash,
    token: &Token,
    now: Timestamp,
) -> Result<Session> {
    let found: Option<Session> = super::load(rows, Table::Sessions.access_key(&hash.0), now)?;
    found.filter(|it| it.user == token.user && it.workspace == token.workspace).ok_or_else(|| {
        Error::not_found("this user has no session with that key").with_hint("open another")
    })
}

/// Marks a session as untrusted, for good.
pub(crate) fn distrust(commit: &mut Commit<'_>, hash: SessionHash, token: &Token) -> Result<()> {
    let session = Session { untrusted: true, ..find(&commit.rows, hash, token, commit.time)? };
    commit.rows.put(Table::Sessions.access_key(&hash.0), &session);
    Ok(())
}

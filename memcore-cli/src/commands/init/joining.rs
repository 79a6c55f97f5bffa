//! What `init` does differently when the store is a server.
//!
//! A server reads no folder. So the client's own memory is imported into a store in this process's
//! memory, and its notes are then sent one by one.

use memcore::{Error, ErrorKind, Filter, Identity, Location, Result, Store, Token};
use memcore_host::Workspace;
use memcore_host::remote::Remote;
use serde_json::json;

use super::Init;
use crate::context::Context;
use crate::failure::invalid;

/// The server that a repository is being set up with.
pub struct Joining {
    server: Remote,
    location: Location,
    pub token: Token,
}

impl Joining {
    /// Asks the server whom the token is for. Returns `None` if the store is not a server.
    pub fn at(location: &Location, init: &Init, context: &Context) -> Result<Option<Self>> {
        let Some(server) = Remote::at(location)? else { return Ok(None) };
        if init.team || init.auto_merge || init.meaning.is_asked_for() {
            return Err(invalid("--team, --auto-merge and --meaning need the store itself")
                .with_hint("set them up where the server runs"));
        }
        let token = server.token()?;
        let given = &context.options;
        let names = json!({"user": given.user, "workspace": given.workspace, "fleet": given.fleet});
        let mut asked: Identity = memcore::internal::from_json(names, "the names")?;
        asked = token.agents.iter().take(1).fold(asked, Identity::agent);
        // The server refuses an operator's token, and names that are not the token's own.
        server.read(&asked, "memory/identity", &json!({}))?;
        Ok(Some(Self { server, location: location.clone(), token }))
    }

    /// Sends the notes of `imported`, but none of a scope that an earlier run sent, since they may
    /// have been corrected or forgotten since.
    pub fn send(&self, imported: &Store, earlier: Option<&Workspace>) -> Result<()> {
        let admin = imported.admin();
        for scope in admin.scopes()?.into_iter().map(|info| info.scope) {
            let place = format!("{scope} in {}", self.location);
            if earlier.is_some_and(|it| it.imported.values().any(|known| *known == place)) {
                continue;
            }
            let agent = scope.agent().or(self.token.agents.first().map(String::as_str));
            let identity = agent.into_iter().fold(Identity::new(), Identity::agent);
            for note in admin.list(&scope, Filter::new())? {
                let draft = json!({
                    "text": note.text(),
                    "path": note.path(),
                    "scope": scope.kind(),
                    "summary": note.summary(),
                    "at": note.at(),
                });
                match self.server.write(&identity, "memory/remember", &draft) {
                    // Someone has sent this folder before, and the note has changed since.
                    Err(error) if error.kind() == ErrorKind::Exists => {}
                    Err(error) => return Err(not_sent(note.path(), &error)),
                    Ok(_) => {}
                }
            }
        }
        Ok(())
    }
}

fn not_sent(path: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("the note {path:?} was not sent: {}", error.cause_text()))
        .with_hint("use a token that may write it, or move the client's memory folder away")
}

//! The tokens with which callers reach the store through a server.

use super::Admin;
use crate::ledger::access::{self, Request, tokens};
use crate::model::{Author, Error, NewToken, Result, Token, TokenTerms, check_name};

/// Other writers wait while so many rows are removed.
const REMOVED_AT_ONCE: usize = 1000;

impl Admin {
    /// Makes a token. Only a hash of its secret is stored, and no dump or backup has that.
    ///
    /// # Errors
    /// `InvalidInput` if the terms name nobody, or contradict each other. `Denied` for an
    /// operator's token, if this call itself came with a token. `UnsupportedFormat` on PostgreSQL
    /// before an [`upgrade`](Self::upgrade).
    pub fn create_token(&self, terms: TokenTerms) -> Result<NewToken> {
        // It could outlast its maker's revocation, or act under another's name.
        if terms.is_for_operator() && self.store.request().is_some_and(Request::has_token) {
            return Err(Error::denied("a token cannot make an operator's token")
                .with_hint("make it where the store is"));
        }
        let new = tokens::draw(terms, self.store.now(), self.author().acted_for().map(Into::into))?;
        self.store.write(|commit| tokens::store(commit, &new))?;
        Ok(new)
    }

    /// Returns the tokens in force, oldest first.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.store.read(|rows| tokens::list(rows, self.store.now()))
    }

    /// Ends a token at once, on every server, and for writes that are under way too.
    ///
    /// # Errors
    /// `NotFound` if none has this [`id`](Token::id).
    pub fn revoke_token(&self, id: &str) -> Result<()> {
        self.store.write(|commit| tokens::revoke(commit, id))
    }

    /// Returns the token that has this secret.
    ///
    /// # Errors
    /// `Denied` if there is none, or it has expired or been revoked.
    pub(crate) fn authenticate(&self, secret: &str) -> Result<Token> {
        self.store.read(|rows| tokens::authenticate(rows, secret, self.store.now()))
    }

    /// Removes the tokens, sessions and idempotency keys that have expired. [`gc`](Self::gc) does
    /// this too, and so does a server, every hour.
    pub(crate) fn remove_expired_tokens(&self) -> Result<()> {
        let expired = self.store.read(|rows| access::expired(rows, self.store.now()))?;
        // This is not the request's own commit, so it must not get the request's receipt.
        let store = self.store.serving(Request::default());
        let mut batches = expired.chunks(REMOVED_AT_ONCE);
        batches.try_for_each(|keys| store.write(|commit| access::remove_expired(commit, keys)))
    }

    /// Returns a handle whose changes the log credits to the operator of this name.
    ///
    /// # Errors
    /// `InvalidInput` if the name is malformed.
    pub(crate) fn named(&self, operator: &str) -> Result<Self> {
        check_name("operator", operator)?;
        Ok(self.store.serving(Request::of_operator(operator.to_owned())).admin())
    }

    pub(super) fn author(&self) -> Author {
        let name = self.store.request().and_then(|request| request.operator.as_deref());
        name.map_or_else(Author::operator, Author::named_operator)
    }
}

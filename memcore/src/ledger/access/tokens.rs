//! Tokens, each stored under the hash of its secret.

use crate::ledger::Commit;
use crate::model::codec::Codec;
use crate::model::{
    Arrange, Digest, Error, NewToken, Result, Timestamp, Token, TokenId, TokenTerms,
};
use crate::storage::{Feature, Key, Reader, Table};

// A secret has 256 random bits, so a fast hash is enough to keep it from being guessed.
fn hash(secret: &str) -> Digest {
    Digest::in_domain("memcore token 1", &[secret.as_bytes()])
}

pub(super) fn key(secret: &str) -> Key {
    Table::Tokens.access_key(&hash(secret))
}

/// Checks the terms and draws a secret. Nothing is stored yet.
pub(crate) fn draw(terms: TokenTerms, now: Timestamp, by: Option<String>) -> Result<NewToken> {
    let secret = super::new_secret("memcore_tk_")?;
    let id = TokenId(hash(&secret).prefix());
    Ok(NewToken { token: terms.token(id.to_string(), now, by)?, secret })
}

pub(crate) fn store(commit: &mut Commit<'_>, new: &NewToken) -> Result<()> {
    commit.rows.require(Feature::TOKENS)?;
    commit.rows.put(key(&new.secret), &new.token);
    Ok(())
}

pub(crate) fn authenticate(rows: &dyn Reader, secret: &str, now: Timestamp) -> Result<Token> {
    super::load(rows, key(secret), now)?.ok_or_else(refused)
}

pub(super) fn refused() -> Error {
    Error::denied("the token is unknown, has expired or has been revoked")
        .with_hint("ask the operator for another")
}

/// Returns the tokens in force, oldest first.
pub(crate) fn list(rows: &dyn Reader, now: Timestamp) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    rows.for_each_page(Table::Tokens.access_span(&[]), |page| {
        for (_, row) in page {
            tokens.extend(Some(Token::from_bytes(&row)?).filter(|token| now < token.expires));
        }
        Ok(())
    })?;
    tokens.arrange_by_key(|token| token.created);
    Ok(tokens)
}

pub(crate) fn revoke(commit: &mut Commit<'_>, id: &str) -> Result<()> {
    // The message does not quote the argument, which may be a secret given by mistake.
    let unknown = || Error::not_found("no token has that id").with_hint("list the tokens");
    let id: TokenId = id.parse().map_err(|_| unknown())?;
    let found = commit.rows.reader().scan(Table::Tokens.access_span(&id.0).keys_only())?;
    if found.is_empty() {
        return Err(unknown());
    }
    found.into_iter().for_each(|(key, _)| commit.rows.delete(key));
    Ok(())
}

//! What servers keep in the store: tokens, sessions, and the receipts of idempotency keys.
//!
//! These rows belong to no scope, are in no dump or copy, and hold no secret and no text. Each is
//! keyed by a hash, and starts with the time at which it expires.

mod request;
pub(crate) mod sessions;
pub(crate) mod tokens;

pub(crate) use self::request::Request;
use crate::ledger::Commit;
use crate::model::codec::Codec;
use crate::model::{Result, Timestamp, random_hex};
use crate::storage::{Key, Reader, Table};

/// Returns a new secret, which starts with `prefix` so that scanners can find one that has leaked.
fn new_secret(prefix: &str) -> Result<String> {
    Ok(format!("{prefix}{}", random_hex::<32>()?))
}

fn has_expired(mut row: &[u8], now: Timestamp) -> Result<bool> {
    Ok(Timestamp::decode(&mut row)? <= now)
}

/// Returns a row, unless it has expired.
fn load<T: Codec>(rows: &dyn Reader, key: Key, now: Timestamp) -> Result<Option<T>> {
    match rows.get(key)? {
        Some(row) if !has_expired(&row, now)? => T::from_bytes(&row).map(Some),
        _ => Ok(None),
    }
}

/// Returns the keys of a table's rows that `is_wanted` selects.
fn keys_where(
    rows: &dyn Reader,
    table: Table,
    is_wanted: impl Fn(&[u8]) -> Result<bool>,
) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    rows.for_each_page(table.access_span(&[]), |page| {
        for (key, row) in page {
            keys.extend(is_wanted(&row)?.then_some(key));
        }
        Ok(())
    })?;
    Ok(keys)
}

pub(crate) fn expired(rows: &dyn Reader, now: Timestamp) -> Result<Vec<Key>> {
    let each = Table::OF_ACCESS.map(|table| keys_where(rows, table, |row| has_expired(row, now)));
    Ok(each.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// Deletes those of the rows that are still expired. An idempotency key may have been used again.
pub(crate) fn remove_expired(commit: &mut Commit<'_>, keys: &[Key]) -> Result<()> {
    for (key, row) in keys.iter().zip(commit.rows.get_many(keys)?) {
        if row.map_or(Ok(false), |row| has_expired(&row, commit.time))? {
            commit.rows.delete(key.clone());
        }
    }
    Ok(())
}

/// Revokes the tokens and ends the sessions of a user, of a workspace, or of a user in a workspace.
/// The commit must have listed the scopes, which keeps new ones from being made meanwhile.
pub(crate) fn revoke_all(
    commit: &mut Commit<'_>,
    user: Option<&str>,
    workspace: Option<&str>,
) -> Result<()> {
    let is_meant = |own: [&Option<String>; 2]| {
        let mut names = [user, workspace].into_iter().zip(own);
        names.all(|(meant, own)| meant.is_none() || meant == own.as_deref())
    };
    let tokens = keys_where(&commit.rows, Table::Tokens, |row| {
        crate::model::Token::from_bytes(row).map(|it| is_meant([&it.user, &it.workspace]))
    })?;
    let sessions = keys_where(&commit.rows, Table::Sessions, |row| {
        sessions::Session::from_bytes(row).map(|it| is_meant([&it.user, &it.workspace]))
    })?;
    tokens.into_iter().chain(sessions).for_each(|key| commit.rows.delete(key));
    Ok(())
}

/// Checks that every token can be read.
pub(crate) fn check(rows: &dyn Reader) -> Result<()> {
    tokens::list(rows, Timestamp::now()).map(drop)
}

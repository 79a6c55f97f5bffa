//! What ties a commit to the request that it serves.
//!
//! A request's first commit stores its receipt, so either both are stored or neither is. A retry
//! finds the receipt under the same lock, and so cannot commit, whichever server it reaches.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::tokens;
use crate::ledger::Commit;
use crate::model::codec::{Codec, codec_struct};
use crate::model::{Digest, Error, RecordId, Result, Timestamp};
use crate::storage::{Key, Reader, Table};

const RECEIPTS_KEPT: Duration = Duration::from_secs(86_400);

/// Shows that a request was carried out. It holds no answer, which an erasure would have to find.
pub(crate) struct Receipt {
    expires: Timestamp,
    request: Digest,
    /// The records that the request wrote or referred to.
    pub(crate) records: Vec<RecordId>,
}

codec_struct!(Receipt { expires, request, records });

#[derive(Default)]
pub(crate) struct Request {
    /// The name under which the operator's entries are logged.
    pub(crate) operator: Option<String>,
    token: Option<Key>,
    /// Where its receipt goes, and the hash of what it asks for.
    receipt: Option<(Key, Digest)>,
    has_committed: AtomicBool,
}

impl Request {
    /// Creates that of an operator who holds the store.
    pub(crate) fn of_operator(name: String) -> Self {
        Self { operator: Some(name), ..Self::default() }
    }

    /// Creates that of a token's bearer. `once` is its idempotency key, and what it asks for.
    pub(crate) fn of_bearer(
        secret: &str,
        operator: Option<String>,
        once: Option<(&str, String)>,
    ) -> Self {
        // With the secret in it, the hash cannot be used to guess at a text that has been erased.
        let hash = |domain, text: &str| {
            Digest::in_domain(domain, &[&secret.to_owned().to_bytes(), text.as_bytes()])
        };
        let receipt = once.map(|(key, asked)| {
            let key = Table::Receipts.access_key(&hash("memcore receipt 1", key));
            (key, hash("memcore request 1", &asked))
        });
        Self { operator, token: Some(tokens::key(secret)), receipt, ..Self::default() }
    }

    pub(crate) fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// Checks a commit that is otherwise ready, and adds the receipt. Returns true if the commit
    /// changes anything.
    pub(crate) fn seal(&self, commit: &mut Commit<'_>) -> Result<bool> {
        let Some(token) = self.token.as_ref().filter(|_| commit.rows.has_changes()) else {
            return Ok(false);
        };
        let receipt = self.receipt.as_ref().filter(|_| !self.has_committed.load(Relaxed));
        let keys: Vec<_> = [token].into_iter().chain(receipt.map(|it| &it.0)).cloned().collect();
        let mut stored = commit.rows.base().get_many(&keys)?.into_iter();
        // A write that waited for the lock must not land after its user has been removed.
        stored.next().flatten().ok_or_else(tokens::refused)?;
        let Some((key, request)) = receipt else { return Ok(true) };
        if let Some(row) = stored.next().flatten()
            && !super::has_expired(&row, commit.time)?
        {
            return Err(Error::conflict("the idempotency key has been used"));
        }
        let records = if commit.submitted.is_empty() { &commit.stored } else { &commit.submitted };
        let (expires, records) = (commit.time + RECEIPTS_KEPT, records.clone());
        commit.rows.put(key.clone(), &Receipt { expires, request: *request, records });
        Ok(true)
    }

    /// Notes that a commit for which [`seal`](Self::seal) returned true has been stored.
    pub(crate) fn committed(&self) {
        self.has_committed.store(true, Relaxed);
    }

    /// Returns true if another attempt may have done what this one did not.
    pub(crate) fn may_be_a_retry(&self) -> bool {
        self.receipt.is_some() && !self.has_committed.load(Relaxed)
    }

    /// Returns the receipt under this request's idempotency key, if there is one.
    pub(crate) fn receipt(&self, rows: &dyn Reader, now: Timestamp) -> Result<Option<Receipt>> {
        let Some((key, request)) = &self.receipt else { return Ok(None) };
        match super::load::<Receipt>(rows, key.clone(), now)? {
            Some(receipt) if receipt.request != *request => {
                Err(Error::invalid("the idempotency key was used for another request")
                    .with_hint("make a new key for each write"))
            }
            found => Ok(found),
        }
    }
}

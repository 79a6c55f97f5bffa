//! The rest of the API, as JSON requests and answers.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use memcore::{Admin, JsonCalls, Result, Transaction};

use crate::boundary::{self, given, invalid, lock, make};
use crate::feed::memcore_feed;
use crate::memory::memcore_memory;
use crate::status::{memcore_error, memcore_status};
use crate::store::memcore_store;
use crate::text::{memcore_str, memcore_string};

fn call(handle: &mut impl JsonCalls, request: memcore_str) -> Result<memcore_string> {
    handle.call(&request.json("request")?).map(memcore_string::new)
}

/// Carries out a JSON request such as `{"call": "list"}`, and gives its JSON answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_call(
    memory: Option<&memcore_memory>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || call(&mut given(memory, "memory")?.0.clone(), request))
}

/// As `memcore_memory_call`, on a feed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_call(
    feed: Option<&memcore_feed>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || call(&mut *lock(&given(feed, "feed")?.0), request))
}

/// Reads one snapshot, sees its own writes, and holds no lock.
pub struct memcore_transaction(Mutex<Option<Transaction>>);

fn ended() -> memcore::Error {
    invalid("the transaction has ended; begin another".to_owned())
}

/// Begins a transaction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_begin(
    memory: Option<&memcore_memory>,
    out: Option<&mut MaybeUninit<Box<memcore_transaction>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || Ok(memcore_transaction(Mutex::new(Some(given(memory, "memory")?.0.transaction()?)))))
}

/// As `memcore_memory_call`, within a transaction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_call(
    transaction: Option<&memcore_transaction>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || call(lock(&given(transaction, "transaction")?.0).as_mut().ok_or_else(ended)?, request))
}

/// Stores all of its writes or none, and gives their records as a JSON array. Fails with
/// `MEMCORE_CONFLICT` if something that it read has changed. Either way it has ended, and must be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_commit(
    transaction: Option<&memcore_transaction>,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        Ok(memcore_string::json(&lock(&given(transaction, "transaction")?.0).take().ok_or_else(ended)?.commit()?))
    })
}

/// Frees a transaction. If it was not committed, its writes are discarded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_free(transaction: Option<Box<memcore_transaction>>) {
    boundary::free(transaction);
}

/// The operator's handle, and the only way across scopes. Never give one to model-facing code.
pub struct memcore_admin(Admin);

/// Makes the operator's handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_admin(
    store: Option<&memcore_store>,
    out: Option<&mut MaybeUninit<Box<memcore_admin>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || Ok(memcore_admin(given(store, "store")?.0.admin())))
}

/// As `memcore_memory_call`, on the operator's handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_admin_call(
    admin: Option<&memcore_admin>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || call(&mut given(admin, "admin")?.0.clone(), request))
}

/// As `memcore_store_memory_json`, for a memory that writes as the operator, whatever a scope's policy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_admin_memory_json(
    admin: Option<&memcore_admin>,
    identity: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_memory>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || given(admin, "admin")?.0.memory(identity.json("identity")?).map(memcore_memory))
}

/// Frees the operator's handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_admin_free(admin: Option<Box<memcore_admin>>) {
    boundary::free(admin);
}

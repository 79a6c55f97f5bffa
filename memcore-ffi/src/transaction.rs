//! Transactions.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use memcore::{Error, Transaction};

use crate::boundary::{self, guard_output, invalid, lock, non_null};
use crate::memory::memcore_memory;
use crate::status::{memcore_error, memcore_status};
use crate::text::{memcore_str, memcore_string};

/// A transaction. It reads one snapshot, sees its own writes, and holds no lock.
pub struct memcore_transaction(Mutex<Option<Transaction>>);

fn ended() -> Error {
    invalid("the transaction has ended".to_owned()).with_hint("begin another")
}

/// Begins a transaction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_begin(
    memory: Option<&memcore_memory>,
    out: Option<&mut MaybeUninit<Box<memcore_transaction>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        Ok(memcore_transaction(Mutex::new(Some(non_null(memory, "memory")?.0.transaction()?))))
    })
}

/// Runs a JSON request within a transaction. See `memcore_memory_call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_call(
    transaction: Option<&memcore_transaction>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        request.call_json_on(
            lock(&non_null(transaction, "transaction")?.0).as_mut().ok_or_else(ended)?,
        )
    })
}

/// Stores all of the transaction's writes or none, and returns their records as a JSON array. Fails
/// with `MEMCORE_CONFLICT` if something that it read has changed. Either way the transaction has
/// ended, and must be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_commit(
    transaction: Option<&memcore_transaction>,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let transaction =
            lock(&non_null(transaction, "transaction")?.0).take().ok_or_else(ended)?;
        Ok(memcore_string::new(serde_json::json!(transaction.commit()?)))
    })
}

/// Frees a transaction. If it was not committed, its writes are discarded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_transaction_free(transaction: Option<Box<memcore_transaction>>) {
    boundary::free(transaction);
}

//! The operator's handle.

use std::mem::MaybeUninit;

use memcore::Admin;

use crate::boundary::{self, guard_output, non_null};
use crate::memory::{memcore_identity, memcore_memory};
use crate::status::{memcore_error, memcore_status};
use crate::store::memcore_store;
use crate::text::{memcore_str, memcore_string};

/// The operator's handle, and the only way across scopes. Never give one to model-facing code.
pub struct memcore_admin(Admin);

/// Makes the operator's handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_admin_new(
    store: Option<&memcore_store>,
    out: Option<&mut MaybeUninit<Box<memcore_admin>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || Ok(memcore_admin(non_null(store, "store")?.store.admin())))
}

/// Makes a memory as `memcore_memory_new` does, but one that writes as the operator, whatever a
/// scope's policy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_admin_memory(
    admin: Option<&memcore_admin>,
    identity: Option<&memcore_identity>,
    out: Option<&mut MaybeUninit<Box<memcore_memory>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        non_null(admin, "admin")?.0.memory(memcore_identity::convert(identity)?).map(memcore_memory)
    })
}

/// Runs a JSON request on the operator's handle. See `memcore_memory_call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_admin_call(
    admin: Option<&memcore_admin>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || request.call_json_on(&mut non_null(admin, "admin")?.0.clone()))
}

/// Frees the operator's handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_admin_free(admin: Option<Box<memcore_admin>>) {
    boundary::free(admin);
}

//! Reading a granted scope.

use std::mem::MaybeUninit;

use memcore::Visit;

use crate::boundary::{self, guard_output, non_null};
use crate::memory::memcore_memory;
use crate::status::{memcore_error, memcore_status};
use crate::text::{memcore_str, memcore_string};

/// Read access to another agent's scope, for as long as the grant is in force.
pub struct memcore_visit(Visit);

/// Opens the scope of the grant with the id `grant`. The visit is logged in that scope.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_visit_begin(
    memory: Option<&memcore_memory>,
    grant: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_visit>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        non_null(memory, "memory")?.0.visit(grant.required("grant")?.parse()?).map(memcore_visit)
    })
}

/// Runs a JSON request on a visit. See `memcore_memory_call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_visit_call(
    visit: Option<&memcore_visit>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || request.call_json_on(&mut non_null(visit, "visit")?.0.clone()))
}

/// Frees a visit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_visit_free(visit: Option<Box<memcore_visit>>) {
    boundary::free(visit);
}

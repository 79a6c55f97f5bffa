//! The C library of memcore. It only converts arguments and errors; `include/memcore.h` states its
//! conventions, which are also what every function here requires for safety.

// This crate is the boundary with C. Pointers are read and written in `boundary` alone.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;
mod calls;
mod feed;
mod memory;
mod results;
mod status;
mod store;
mod text;

use crate::text::memcore_str;

/// Changes only if a program built against an earlier header would no longer work.
pub const MEMCORE_ABI_VERSION: u32 = 1;

/// The `MEMCORE_ABI_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn memcore_abi_version() -> u32 {
    MEMCORE_ABI_VERSION
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn memcore_version() -> memcore_str {
    memcore_str::terminated(concat!(env!("CARGO_PKG_VERSION"), "\0"))
}

//! The C library of memcore. It only converts arguments and errors. `include/memcore.h` states its
//! conventions, which are also what every function here requires for safety.

// This crate is the boundary with C.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;

// The header follows this order, and the blank lines keep rustfmt from sorting it.
mod text;

mod status;

mod store;

mod memory;

mod results;

mod feed;

mod tool;

mod conversation;

mod transaction;

mod visit;

mod admin;

use crate::text::memcore_str;

/// The version of the ABI. It changes only if a program built against an earlier header would no
/// longer work.
pub const MEMCORE_ABI_VERSION: u32 = 1;

/// Returns the `MEMCORE_ABI_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn memcore_abi_version() -> u32 {
    MEMCORE_ABI_VERSION
}

/// Returns the library's version, such as "0.2.0". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn memcore_version() -> memcore_str {
    memcore_str::terminated(concat!(env!("CARGO_PKG_VERSION"), "\0"))
}

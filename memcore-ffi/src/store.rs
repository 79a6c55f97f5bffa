//! Opening a store.

use std::mem::MaybeUninit;
use std::time::Duration;

use memcore::{Embedder, Result, Store, StoreOptions};
use serde::Deserialize;

use crate::boundary::{self, guard_output};
use crate::status::{memcore_error, memcore_status};
use crate::text::{Fields, memcore_str, memcore_string};

/// An open store. Any number of threads and processes may have one location open at once.
pub struct memcore_store {
    pub(crate) store: Store,
    location: memcore_string,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    timeout_ms: Option<u64>,
    cache_bytes: Option<usize>,
    max_text_bytes: Option<usize>,
    create: Option<bool>,
    embedder: Option<Vec<String>>,
    embedder_timeout_ms: Option<u64>,
}

fn store_options(options: memcore_str) -> Result<StoreOptions> {
    let chosen: Options = Fields::from_json(options, "options")?.parse("options")?;
    let mut options = Store::options();
    if let Some(millis) = chosen.timeout_ms {
        options = options.timeout(Duration::from_millis(millis));
    }
    if let Some(bytes) = chosen.cache_bytes {
        options = options.cache_bytes(bytes);
    }
    if let Some(bytes) = chosen.max_text_bytes {
        options = options.max_text_bytes(bytes);
    }
    if let Some(create) = chosen.create {
        options = options.create(create);
    }
    if let Some(command) = chosen.embedder {
        let timeout = chosen.embedder_timeout_ms.map(Duration::from_millis);
        let embedder = timeout.into_iter().fold(Embedder::program(command), Embedder::timeout);
        options = options.embedder(embedder);
    }
    Ok(options)
}

/// Opens the store at `location`. If that is absent, it is $MEMCORE_STORE, else a folder in the
/// user's data directory.
///
/// `options` is absent, or a JSON object with any of `timeout_ms`, `cache_bytes`, `max_text_bytes`,
/// `create`, `embedder` (a program and its arguments, as a list) and `embedder_timeout_ms`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_open(
    location: memcore_str,
    options: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_store>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let options = store_options(options)?;
        let location = location
            .optional("location")?
            .map_or_else(Store::default_location, |location| Ok(location.into()))?;
        let store = options.open(location)?;
        Ok(memcore_store { location: memcore_string::new(store.location()), store })
    })
}

/// Makes an empty store that lives in this process's memory, until it and its handles are freed.
/// `options` is as for `memcore_store_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_in_memory(
    options: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_store>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let store = store_options(options)?.in_memory()?;
        Ok(memcore_store { location: memcore_string::new(store.location()), store })
    })
}

/// Returns the store's location.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_location(store: Option<&memcore_store>) -> memcore_str {
    memcore_string::lend(store.map(|store| &store.location))
}

/// Frees a store. It closes once the handles made from it are freed too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_free(store: Option<Box<memcore_store>>) {
    boundary::free(store);
}

//! Opening a store, and binding an identity.

use std::mem::MaybeUninit;
use std::time::Duration;

use memcore::{Identity, Store, StoreOptions};
use serde::Deserialize;

use crate::boundary::{self, given, make};
use crate::memory::memcore_memory;
use crate::status::{memcore_error, memcore_status};
use crate::text::memcore_str;

/// An open store.
pub struct memcore_store(pub(crate) Store);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    timeout_ms: Option<u64>,
    cache_bytes: Option<usize>,
    max_text_bytes: Option<usize>,
    create: Option<bool>,
}

/// Opens the store in the folder `location`, or the default one if that is absent.
///
/// `options` is absent, or a JSON object with any of `timeout_ms`, `cache_bytes`, `max_text_bytes`
/// and `create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_open(
    location: memcore_str,
    options: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_store>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        let chosen: Options =
            if options.optional("options")?.is_some() { options.json("options")? } else { Options::default() };
        let options =
            chosen.timeout_ms.map(Duration::from_millis).into_iter().fold(Store::options(), StoreOptions::timeout);
        let options = chosen.cache_bytes.into_iter().fold(options, StoreOptions::cache_bytes);
        let options = chosen.max_text_bytes.into_iter().fold(options, StoreOptions::max_text_bytes);
        let location =
            location.optional("location")?.map_or_else(Store::default_location, |location| Ok(location.into()))?;
        options.create(chosen.create.unwrap_or(true)).open(location).map(memcore_store)
    })
}

/// Frees a store. It closes once the handles made from it are freed too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_free(store: Option<Box<memcore_store>>) {
    boundary::free(store);
}

/// Who a memory acts as. Zero it, then set what applies.
#[repr(C)]
pub struct memcore_identity {
    /// The person or tenant. If absent, "me".
    user: memcore_str,
    /// The project that agents share.
    workspace: memcore_str,
    /// A branch of the workspace. Absent on the trunk.
    branch: memcore_str,
    /// A directory, from the top of the workspace.
    dir: memcore_str,
    /// The agent, which keeps its name from run to run.
    agent: memcore_str,
    /// This run.
    session: memcore_str,
    /// The scope of a write that names none. If absent, "agent", else "session".
    home: memcore_str,
    /// The only folder in which file evidence is read.
    root: memcore_str,
    /// Whether every write is marked as untrusted.
    untrusted: bool,
}

/// Binds an identity. Nothing written outside its view changes anything that the memory returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_memory(
    store: Option<&memcore_store>,
    identity: Option<&memcore_identity>,
    out: Option<&mut MaybeUninit<Box<memcore_memory>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        let fields = given(identity, "identity")?;
        let mut identity =
            fields.home.parsed("home")?.into_iter().fold(Identity::new().untrusted(fields.untrusted), Identity::home);
        macro_rules! set {
            ($($name:ident),*) => { $(identity = fields.$name.optional(stringify!($name))?.into_iter().fold(identity, Identity::$name);)* };
        }
        set!(user, workspace, branch, dir, agent, session, root);
        given(store, "store")?.0.memory(identity).map(memcore_memory)
    })
}

/// As `memcore_store_memory`, with the identity as a JSON object of the same fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_store_memory_json(
    store: Option<&memcore_store>,
    identity: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_memory>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || given(store, "store")?.0.memory(identity.json("identity")?).map(memcore_memory))
}

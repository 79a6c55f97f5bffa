//! A model context's feed.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use memcore::Feed;

use crate::boundary::{self, guard, guard_output, lock, non_null};
use crate::memory::memcore_memory;
use crate::status::{memcore_error, memcore_status};
use crate::text::{memcore_str, memcore_string};

/// A feed, which tracks the records that one model context has been shown.
pub struct memcore_feed(Mutex<Feed>);

/// Makes a feed. If `state` is present, the feed resumes from it. See `memcore_feed_state`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_new(
    memory: Option<&memcore_memory>,
    state: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_feed>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let memory = &non_null(memory, "memory")?.0;
        let feed = state
            .optional("state")?
            .map_or_else(|| Ok(memory.feed()), |state| memory.resume_feed(state))?;
        Ok(memcore_feed(Mutex::new(feed)))
    })
}

/// Returns the index of records to put at the start of a context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_briefing(
    feed: Option<&memcore_feed>,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        Ok(memcore_string::new(lock(&non_null(feed, "feed")?.0).briefing()?.text))
    })
}

/// Returns the text to add to the context for this prompt or command: corrections to what was shown
/// earlier, then the few records worth reading now. Usually it is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_surface(
    feed: Option<&memcore_feed>,
    text: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        Ok(memcore_string::new(
            lock(&non_null(feed, "feed")?.0).surface(text.required("text")?)?.text,
        ))
    })
}

/// Marks a record as shown, after the context has read it by other means, such as a recall or the
/// memory tool. It is not offered again, and a correction to it is reported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_mark_shown(
    feed: Option<&memcore_feed>,
    id: memcore_str,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard(error, || lock(&non_null(feed, "feed")?.0).mark_shown([id.required("id")?]))
}

/// Returns a short string from which any process can resume the feed. It holds no record content.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_state(
    feed: Option<&memcore_feed>,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || Ok(memcore_string::new(lock(&non_null(feed, "feed")?.0).state())))
}

/// Runs a JSON request on a feed. See `memcore_memory_call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_call(
    feed: Option<&memcore_feed>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || request.call_json_on(&mut *lock(&non_null(feed, "feed")?.0)))
}

/// Frees a feed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_free(feed: Option<Box<memcore_feed>>) {
    boundary::free(feed);
}

//! A model context's feed.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use memcore::Feed;

use crate::boundary::{self, given, guard, lock, make};
use crate::memory::memcore_memory;
use crate::status::{memcore_error, memcore_status};
use crate::text::{memcore_str, memcore_string};

/// What one model context has been shown.
pub struct memcore_feed(Mutex<Feed>);

/// Makes a feed. It resumes from `state`, which `memcore_feed_state` gave, unless that is absent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_new(
    memory: Option<&memcore_memory>,
    state: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_feed>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        let memory = &given(memory, "memory")?.0;
        let feed = state
            .optional("state")?
            .map_or_else(|| Ok(memory.feed()), |state| memory.resume_feed(state))?;
        Ok(memcore_feed(Mutex::new(feed)))
    })
}

/// Gives the index that opens a context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_briefing(
    feed: Option<&memcore_feed>,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || Ok(memcore_string::new(lock(&given(feed, "feed")?.0).briefing()?.text)))
}

/// Gives what to add to the context for this prompt or command: corrections to what was shown
/// earlier, then the few records worth reading now. Usually it is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_surface(
    feed: Option<&memcore_feed>,
    text: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        Ok(memcore_string::new(lock(&given(feed, "feed")?.0).surface(text.required("text")?)?.text))
    })
}

/// Notes a record that the context has read by other means, such as a recall or the memory tool.
/// It is not offered again, and a correction to it is reported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_mark_shown(
    feed: Option<&memcore_feed>,
    id: memcore_str,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard(error, || lock(&given(feed, "feed")?.0).mark_shown([id.required("id")?]))
}

/// Gives a short text, with no content in it, from which any process can resume the feed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_state(
    feed: Option<&memcore_feed>,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || Ok(memcore_string::new(lock(&given(feed, "feed")?.0).state())))
}

/// As `memcore_memory_call`, on a feed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_call(
    feed: Option<&memcore_feed>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || request.send_to(&mut *lock(&given(feed, "feed")?.0)))
}

/// Frees a feed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_feed_free(feed: Option<Box<memcore_feed>>) {
    boundary::free(feed);
}

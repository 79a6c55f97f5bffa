//! Support for `fork`. The crate's only unsafe code is here.
//!
//! A forked child shares its parent's file locks. It must not use or release them, nor keep them
//! alive once the parent is dead. So it closes its copies of the descriptors at the fork, and
//! abandons every value that refers to them.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;

/// The number of forks between this process and the one that loaded the library.
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// A value that only the process that made it may use or drop.
pub(crate) struct ProcessLocal<T> {
    generation: u64,
    value: Option<T>,
}

impl<T> ProcessLocal<T> {
    pub(super) fn new(value: T) -> Self {
        #[cfg(unix)]
        fork::watch();
        Self { generation: GENERATION.load(Ordering::Relaxed), value: Some(value) }
    }

    /// Returns the value, or `None` in a forked child.
    pub(super) fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.generation == GENERATION.load(Ordering::Relaxed))
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            std::mem::forget(self.value.take());
        }
    }
}

/// A value with one instance per process. A forked child creates its own on first use.
pub(crate) struct PerProcess<T>(ArcSwap<ProcessLocal<T>>);

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        Self(ArcSwap::from_pointee(ProcessLocal::new(T::default())))
    }
}

impl<T: Default> PerProcess<T> {
    /// Runs `work` with this process's value, and an `Arc` that `work` can clone to keep it alive.
    pub(crate) fn with<R>(&self, work: impl FnOnce(&T, &Arc<ProcessLocal<T>>) -> R) -> R {
        loop {
            let current = self.0.load_full();
            if let Some(value) = current.get() {
                return work(value, &current);
            }
            self.0.compare_and_swap(&current, Arc::new(ProcessLocal::new(T::default())));
        }
    }
}

/// The owner of a file or socket that forked children do not inherit. Between calls, it must be
/// inside a [`ProcessLocal`].
#[derive(Debug)]
pub(super) struct Uninherited<T> {
    owner: Option<T>,
    #[cfg(unix)]
    descriptor: std::os::fd::RawFd,
}

impl<T> Uninherited<T> {
    pub(super) fn open(
        options: &OpenOptions,
        path: &Path,
        own: impl FnOnce(File) -> T,
    ) -> io::Result<Self> {
        Self::new(|| options.open(path), own)
    }

    #[cfg(unix)]
    pub(super) fn new<F: std::os::fd::AsRawFd>(
        open: impl FnOnce() -> io::Result<F>,
        own: impl FnOnce(F) -> T,
    ) -> io::Result<Self> {
        fork::watch();
        let mut descriptors = fork::descriptors();
        let opened = open()?;
        let descriptor = opened.as_raw_fd();
        descriptors.push(descriptor);
        Ok(Self { owner: Some(own(opened)), descriptor })
    }

    #[cfg(not(unix))]
    pub(super) fn new<F>(
        open: impl FnOnce() -> io::Result<F>,
        own: impl FnOnce(F) -> T,
    ) -> io::Result<Self> {
        Ok(Self { owner: Some(own(open()?)) })
    }
}

impl<T> std::ops::Deref for Uninherited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.owner.as_ref().expect("the owner is taken only by drop")
    }
}

impl<T> Drop for Uninherited<T> {
    fn drop(&mut self) {
        // The lock is held until the file is closed. Otherwise a fork after the descriptor is
        // unregistered would leave it open in the child.
        #[cfg(unix)]
        let mut descriptors = fork::descriptors();
        #[cfg(unix)]
        descriptors.retain(|descriptor| *descriptor != self.descriptor);
        self.owner = None;
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod fork {
    use std::cell::RefCell;
    use std::os::fd::RawFd;
    use std::sync::atomic::Ordering;
    use std::sync::{Mutex, MutexGuard, Once};

    type Descriptors = MutexGuard<'static, Vec<RawFd>>;

    static DESCRIPTORS: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

    thread_local! {
        static HELD_ACROSS_FORK: RefCell<Option<Descriptors>> = const { RefCell::new(None) };
    }

    pub(super) fn descriptors() -> Descriptors {
        crate::storage::lock(&DESCRIPTORS)
    }

    pub(super) fn watch() {
        static WATCHING: Once = Once::new();
        WATCHING.call_once(|| {
            // SAFETY: the handlers are plain functions that neither unwind nor allocate in the
            // child.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        });
    }

    extern "C" fn before() {
        let _ = HELD_ACROSS_FORK.try_with(|held| held.replace(Some(descriptors())));
    }

    extern "C" fn in_parent() {
        let _ = HELD_ACROSS_FORK.try_with(RefCell::take);
    }

    extern "C" fn in_child() {
        super::GENERATION.fetch_add(1, Ordering::Relaxed);
        if let Ok(Some(mut descriptors)) = HELD_ACROSS_FORK.try_with(RefCell::take) {
            for descriptor in descriptors.drain(..) {
                // SAFETY: the descriptor's owner is inside a `ProcessLocal` of the previous
                // generation, so nothing in this process will use or close it again.
                unsafe { libc::close(descriptor) };
            }
        }
    }
}

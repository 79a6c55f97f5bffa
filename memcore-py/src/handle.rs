//! Handles to the core's objects, tracked so that closing a store releases them all.
//!
//! The locks here are taken only with the GIL held and never held across a wait, so a child of
//! `os.fork` never inherits one that is locked.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use pyo3::prelude::*;

use crate::Object;
use crate::errors::invalid_with_hint;
use crate::hits::keep_originals;
use crate::results::ToPython;
use crate::wait::detached;

type Slot<T> = Mutex<Option<Arc<T>>>;

/// The slots of a store and of every handle made from it. It is `None` once the store is closed.
type Registry = Mutex<Option<Vec<Weak<dyn Release>>>>;

trait Release: Send + Sync {
    fn release(&self, py: Python<'_>);
}

impl<T: Send + Sync> Release for Slot<T> {
    fn release(&self, py: Python<'_>) {
        let value = lock(self).take();
        // Dropping the last reference closes the file, which syncs and may block, so release the
        // GIL first.
        py.detach(|| drop(value));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An object of the core that keeps the store open.
pub(crate) struct Handle<T: Send + Sync + 'static> {
    slot: Arc<Slot<T>>,
    registry: Arc<Registry>,
}

impl<T: Send + Sync + 'static> Handle<T> {
    /// Creates the first handle of a store.
    pub(crate) fn new(py: Python<'_>, value: T) -> Self {
        Self::register(py, value, Arc::new(Mutex::new(Some(Vec::new()))))
    }

    fn register(py: Python<'_>, value: T, registry: Arc<Registry>) -> Self {
        let slot = Arc::new(Mutex::new(Some(Arc::new(value))));
        let registered = lock(&registry).as_mut().map(|members| {
            if members.len() == members.capacity() {
                members.retain(|member| member.strong_count() > 0);
                members.reserve(members.len());
            }
            members.push(Arc::<Slot<T>>::downgrade(&slot));
        });
        if registered.is_none() {
            slot.release(py);
        }
        Self { slot, registry }
    }

    /// Runs `work` without the GIL.
    pub(crate) fn run<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&T) -> memcore::Result<R> + Send,
    ) -> PyResult<R> {
        let value = self.value(py)?;
        detached(py, move || work(&value))
    }

    fn value(&self, py: Python<'_>) -> PyResult<Arc<T>> {
        let value = lock(&self.slot).clone();
        value.ok_or_else(|| {
            invalid_with_hint(py, "the store is closed", "open it again and make a new handle")
        })
    }

    /// Runs `work` on a copy of the value without the GIL, and then stores the copy. If another
    /// thread has replaced the value meanwhile, retries on the new value.
    pub(crate) fn update<R: Send>(
        &self,
        py: Python<'_>,
        work: impl Fn(&mut T) -> memcore::Result<R> + Sync,
    ) -> PyResult<R>
    where
        T: Clone,
    {
        let work = &work;
        loop {
            let before = self.value(py)?;
            let (result, before, after) = detached(py, move || {
                let mut after = T::clone(&before);
                Ok((work(&mut after)?, before, Arc::new(after)))
            })?;
            let replaced = lock(&self.slot)
                .as_mut()
                .filter(|now| Arc::ptr_eq(now, &before))
                .map(|now| now.clone_from(&after));
            if replaced.is_some() {
                return Ok(result);
            }
            // If the store was closed meanwhile, these may be its last references, and dropping
            // them may block.
            py.detach(|| drop((before, after)));
        }
    }

    /// Runs `work` without the GIL, and converts its result.
    pub(crate) fn call<'py, R: ToPython + Send + 'static>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(&T) -> memcore::Result<R> + Send,
    ) -> PyResult<Object<'py>> {
        let result = self.run(py, work)?;
        let converted = result.to_python(py)?;
        keep_originals(&result, &converted).map(|()| converted)
    }

    /// Makes another handle, which closes with the same store.
    pub(crate) fn derive<U: Send + Sync + 'static>(
        &self,
        py: Python<'_>,
        make: impl FnOnce(&T) -> memcore::Result<U> + Send,
    ) -> PyResult<Handle<U>> {
        Ok(Handle::register(py, self.run(py, make)?, self.registry.clone()))
    }

    pub(crate) fn release(&self, py: Python<'_>) {
        self.slot.release(py);
    }

    /// Releases every handle of the store. A call that is under way finishes first.
    pub(crate) fn close_store(&self, py: Python<'_>) {
        let members = lock(&self.registry).take();
        members.iter().flatten().filter_map(Weak::upgrade).for_each(|member| member.release(py));
    }

    pub(crate) fn store_is_closed(&self) -> bool {
        lock(&self.registry).is_none()
    }
}

impl<T: Send + Sync + 'static> Drop for Handle<T> {
    fn drop(&mut self) {
        Python::try_attach(|py| self.release(py));
    }
}

//! Validates pointers from C, and keeps panics from unwinding into C.
//!
//! A handle arrives as `Option<&T>`, an output as [`Output`] and an object to free as
//! `Option<Box<T>>`. Each has a pointer's layout, with `None` for NULL.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use memcore::{Error, ErrorKind, Result};

use crate::status::{MEMCORE_OK, memcore_error, memcore_status, status_of};

/// An output pointer, through which C receives an object that it then owns.
type Output<'a, T> = Option<&'a mut MaybeUninit<Box<T>>>;

pub(crate) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

pub(crate) fn non_null<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| {
        invalid(format!("the argument `{name}` is NULL")).with_hint("pass a valid pointer")
    })
}

/// Runs the body of an exported function, and converts an error or a panic to a status.
pub(crate) fn guard(
    error: Output<'_, memcore_error>,
    body: impl FnOnce() -> Result<()>,
) -> memcore_status {
    let panicked = |_| {
        Err(Error::new(ErrorKind::Storage, "memcore failed within itself")
            .with_hint("please report this as a bug"))
    };
    let Err(failure) = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) else {
        return MEMCORE_OK;
    };
    let status = status_of(failure.kind());
    if let Some(error) = error {
        error.write(Box::new(memcore_error::new(failure)));
    }
    status
}

/// Runs `body` under [`guard`], and writes the object that it returns to `out`. The output is
/// checked first, so that a call which cannot return its result does nothing.
pub(crate) fn guard_output<T>(
    out: Output<'_, T>,
    error: Output<'_, memcore_error>,
    body: impl FnOnce() -> Result<T>,
) -> memcore_status {
    guard(error, || {
        non_null(out, "out")?.write(Box::new(body()?));
        Ok(())
    })
}

pub(crate) fn free<T>(object: Option<Box<T>>) {
    // A `_free` function returns no status, so a panic while closing cannot be reported.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the array at `data` as a slice. `data` may be NULL only if `count` is zero.
///
/// # Safety
/// Unless it is NULL, `data` must point to `count` items that outlive `'a`.
pub(crate) unsafe fn items<'a, T>(data: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if data.is_null() => {
            Err(invalid(format!("the argument `{name}` is NULL but has a length"))
                .with_hint("pass a valid pointer"))
        }
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("the length of `{name}` is impossible"))
                .with_hint("pass its true length"))
        }
        // SAFETY: `data` is not NULL, its size fits in an `isize`, and the caller guarantees that
        // it points to `count` items.
        _ => Ok(unsafe { std::slice::from_raw_parts(data, count) }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(None, || panic!("inside")), crate::status::MEMCORE_STORAGE);
    }
}

//! `errno`, which std shares, and C's ways to report a failure.

use core::cell::Cell;
use core::ptr;

pub(crate) use gpustd_libc::protocol::Errno;
use libc::c_int;

pub(crate) type Result<T = usize> = core::result::Result<T, Errno>;

#[thread_local]
static ERRNO: Cell<c_int> = Cell::new(0);

#[inline]
pub fn get() -> c_int {
    ERRNO.get()
}

#[inline]
pub fn set(code: c_int) {
    ERRNO.set(code);
}

#[unsafe(no_mangle)]
extern "C" fn __errno_location() -> *mut c_int {
    ERRNO.as_ptr()
}

/// The value, or -1 with `errno` set.
pub(crate) fn long(result: Result) -> isize {
    result
        .inspect_err(|error| set(error.0))
        .map_or(-1, usize::cast_signed)
}

/// As [`long`].
pub(crate) fn int(result: Result) -> c_int {
    long(result) as c_int
}

/// The pointer, or null with `errno` set.
pub(crate) fn pointer<T>(result: Result<*mut T>) -> *mut T {
    result
        .inspect_err(|error| set(error.0))
        .unwrap_or(ptr::null_mut())
}

/// Zero, or the error's code.
pub(crate) fn code<T>(result: Result<T>) -> c_int {
    result.err().map_or(0, |error| error.0)
}

pub(crate) fn require(condition: bool, otherwise: Errno) -> Result<()> {
    condition.then_some(()).ok_or(otherwise)
}

//! Starting to unwind. The linker turns the rest into a flag that functions return.

use core::panic::Location;

use crate::context;
use crate::primitive;

/// Unwinds to the nearest `try`, whose catch function receives `exception`.
///
/// # Safety
///
/// `exception` is what the program's catch functions expect.
pub unsafe fn raise(exception: *mut u8) -> ! {
    // SAFETY: the caller's promise.
    unsafe { primitive::raise(exception) }
}

/// Records where this thread's latest panic began, for the launcher of a kernel that it ends.
#[inline]
pub fn note_location(location: &'static Location<'static>) {
    // SAFETY: the context is this thread's.
    unsafe { (*context::current()).panic_location = Some(location) };
}

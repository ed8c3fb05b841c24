//! An operation's working memory. It comes from the heap itself, so a program's own allocator sees none of it.

use core::alloc::Layout;
use core::ptr;

use crate::heap;

/// Room for `count` values, or null.
#[inline]
pub fn take<T>(count: usize) -> *mut T {
    Layout::array::<T>(count).map_or(ptr::null_mut(), |layout| {
        heap::heap().alloc(layout.size(), layout.align()).cast()
    })
}

/// # Safety
///
/// `room` came from [`take`] with this count, and is not used again.
#[inline]
pub unsafe fn give<T>(room: *mut T, count: usize) {
    if !room.is_null() {
        // SAFETY: the caller's promise.
        unsafe { heap::heap().dealloc(room.cast(), count * size_of::<T>(), align_of::<T>()) };
    }
}

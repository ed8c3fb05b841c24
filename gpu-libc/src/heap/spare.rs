//! The stack of a thread that has ended, if it has the default size. Taking pages from the heap and
//! giving them back is a good part of a short thread's life.

use core::alloc::Layout;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

use super::shared::heap;
use crate::boot::boot;
use crate::context;

static SPARE: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());

#[inline]
fn spare_bytes() -> usize {
    context::area_bytes(boot().thread_stack_bytes as usize)
}

/// The layout of a thread's area.
#[inline]
pub fn layout(bytes: usize) -> Layout {
    // SAFETY: no area is larger than `i32::MAX`.
    unsafe { Layout::from_size_align_unchecked(bytes, 128) }
}

/// The spare, if there is one of this size.
#[inline]
pub fn take(bytes: usize) -> Option<*mut u8> {
    (bytes == spare_bytes())
        .then(|| SPARE.swap(ptr::null_mut(), Acquire))
        .filter(|area| !area.is_null())
}

/// Frees `area`, or keeps it in place of the last spare.
///
/// # Safety
///
/// `area` came from the heap with the [`layout`] of this size, and is not used again.
#[inline]
pub unsafe fn give(mut area: *mut u8, bytes: usize) {
    if bytes == spare_bytes() {
        area = SPARE.swap(area, AcqRel);
    }
    if !area.is_null() {
        // SAFETY: the caller's promise, and a spare has the same size.
        unsafe { heap().dealloc(area, bytes, layout(bytes).align()) };
    }
}

/// For a heap that has run out.
#[cold]
pub fn free() {
    // SAFETY: a null area is not freed.
    unsafe { give(ptr::null_mut(), spare_bytes()) };
}

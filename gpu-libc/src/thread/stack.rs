//! The memory of threads' stacks. One of the default size is kept from a thread that has ended, since
//! taking pages from the heap and giving them back is a good part of a short thread's life.

use core::alloc::Layout;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::{context, heap};

/// The smallest stack, as `PTHREAD_STACK_MIN` is on Linux.
const MIN_STACK_BYTES: usize = 48 << 10;

static SPARE: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());

/// As on Linux, thread-locals come out of the stack's size unless they would take much of it.
#[inline]
pub fn area_bytes(stack_size: usize) -> usize {
    let (size, overhead) = (stack_size.max(MIN_STACK_BYTES), context::overhead());
    if overhead <= size / 64 {
        size
    } else {
        (size + overhead).min(i32::MAX as usize)
    }
}

#[inline]
fn spare_bytes() -> usize {
    area_bytes(super::default_stack_size())
}

#[inline]
fn layout(bytes: usize) -> Layout {
    // SAFETY: no area is larger than `i32::MAX`.
    unsafe { Layout::from_size_align_unchecked(bytes, 128) }
}

/// Returns null if the heap has no room.
#[inline]
pub fn alloc(bytes: usize) -> *mut u8 {
    if bytes == spare_bytes() {
        let spare = SPARE.swap(ptr::null_mut(), Acquire);
        if !spare.is_null() {
            return spare;
        }
    }
    heap::alloc(layout(bytes))
}

/// # Safety
///
/// `area` came from [`alloc`] with this size, and is not used again.
#[inline]
pub unsafe fn free(mut area: *mut u8, bytes: usize) {
    if bytes == spare_bytes() {
        area = SPARE.swap(area, AcqRel);
    }
    if !area.is_null() {
        // SAFETY: the caller's promise, and a spare has the same size.
        unsafe { heap::dealloc(area, layout(bytes)) };
    }
}

/// For a heap that has run out.
#[cold]
pub fn free_spare() {
    let spare = SPARE.swap(ptr::null_mut(), Acquire);
    if !spare.is_null() {
        // SAFETY: the swap made it ours.
        unsafe { heap::dealloc(spare, layout(spare_bytes())) };
    }
}

//! A data stack that grows, for a lane that stands in for a thread.
//!
//! When a frame does not fit the lane's own stack, it goes into a *segment* from the heap. Each segment
//! is twice as large as the last, and the largest holds a thread's whole stack. From then on the hidden
//! count of bytes left is negative, and says how much of the segments is in use. So every further frame
//! fails its check too and comes here, and returning needs no code at all.

use core::alloc::Layout;
use core::ptr;

use crate::boot::boot;
use crate::protocol::abi::GROWN_STACK;
use crate::{context, heap, process};

const FIRST_BYTES: usize = 32 << 10;
const COUNT: usize = 15;

/// Each segment, or null.
pub type Table = [*mut u8; COUNT];

const _: () = assert!(FIRST_BYTES << COUNT < (i32::MAX + GROWN_STACK) as usize);

/// Where a segment starts in the count, which is also the size of all that come before it.
#[inline]
fn start(segment: usize) -> usize {
    (FIRST_BYTES << segment) - FIRST_BYTES
}

#[inline]
fn layout(segment: usize) -> Layout {
    // SAFETY: the size is at most 512 MiB.
    unsafe { Layout::from_size_align_unchecked(FIRST_BYTES << segment, 16) }
}

/// Finds room for `bytes` after the count `left`. Returns the segment, and the count's use before the room.
#[inline]
fn place(left: i32, bytes: usize) -> (usize, usize) {
    // A count within the red zone comes from a frame of the runtime, which has lost the place.
    if !context::is_pool_lane() || (GROWN_STACK + 1..0).contains(&left) {
        process::__gpustd_stack_overflow();
    }
    let mut used: usize = GROWN_STACK.saturating_sub(left).max(0) as usize;
    let mut segment: usize = (used / FIRST_BYTES + 1).ilog2() as usize;
    while used + bytes > start(segment + 1) {
        segment += 1;
        used = start(segment);
    }
    let largest: usize = (boot().thread_stack_bytes as usize).max(FIRST_BYTES);
    if segment >= COUNT || FIRST_BYTES << segment >= 2 * largest {
        process::__gpustd_stack_overflow();
    }
    (segment, used)
}

/// The count after `bytes` that are never touched.
#[inline]
pub fn charge(left: i32, bytes: i32) -> i32 {
    if left >= bytes {
        return left - bytes;
    }
    GROWN_STACK - place(left, bytes as usize).1 as i32 - bytes
}

/// Called by a function whose frame does not fit. Returns the frame, and the count below it.
#[unsafe(no_mangle)]
#[cold]
#[inline(never)]
fn __gpustd_grow_stack(left: i32, bytes: i32) -> (*mut u8, i32) {
    let (segment, used) = place(left, bytes as usize);
    let alloc = |layout: Layout| match heap::alloc(layout) {
        block if block.is_null() => process::abort(),
        block => block,
    };
    // SAFETY: the context is this lane's, and only this module touches its table.
    unsafe {
        let table: *mut *mut Table = (&raw mut (*context::current()).segments).cast();
        if (*table).is_null() {
            *table = alloc(Layout::new::<Table>()).cast();
            (*table).write([ptr::null_mut(); COUNT]);
        }
        let memory: *mut *mut u8 = (*table).cast::<*mut u8>().add(segment);
        if (*memory).is_null() {
            *memory = alloc(layout(segment));
        }
        (
            (*memory).add(used - start(segment)),
            GROWN_STACK - used as i32 - bytes,
        )
    }
}

/// Gives the lane's segments back to the heap.
///
/// # Safety
///
/// The caller is a pool's lane, and has no frame in a segment.
#[cold]
#[inline(never)]
pub unsafe fn free() {
    // SAFETY: the caller's promise.
    unsafe {
        let table: *mut Table = (&raw mut (*context::current()).segments)
            .replace(ptr::null_mut())
            .cast();
        let Some(segments) = table.as_ref() else {
            return;
        };
        for (segment, &memory) in segments.iter().enumerate() {
            if !memory.is_null() {
                heap::dealloc(memory, layout(segment));
            }
        }
        heap::dealloc(table.cast(), Layout::new::<Table>());
    }
}

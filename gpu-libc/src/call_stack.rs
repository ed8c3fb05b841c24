//! Recursion past the end of the hardware call stack.
//!
//! The hardware stack holds only return addresses and spills, and nothing points into it from
//! outside a frame. So when it fills, its frames can move to the heap while the call goes on in
//! their place.

use core::alloc::Layout;

use crate::boot::{boot, on_cpu};
use crate::context::Context;
use crate::primitive::{self, Entry};
use crate::{heap, process};

/// Room for the frames of `call_with_room` itself.
const SLACK: usize = 512;

/// The data stack is charged this fraction of the moved frames. That bounds recursion whose frames
/// hold no data, at a greater depth than the same stack size gives on Linux.
const CHARGE_DIVISOR: u32 = 16;

/// Called by a function that found the hardware stack full. `thunk` calls that function again.
#[unsafe(no_mangle)]
unsafe fn __gpustd_call_deeper(thunk: Entry, frame: *mut u8) {
    let context = primitive::context();
    // Frames are aligned only if the count stays a multiple of 16.
    let stack = primitive::stack_left() - ((boot().call_stack_bytes / CHARGE_DIVISOR) & !15) as i32;
    // SAFETY: the context is this thread's, and `saved` has room for every frame below `top`.
    unsafe {
        let (top, limit) = ((*context).call_top, (*context).call_limit);
        let bytes = if on_cpu() {
            0
        } else {
            (top - primitive::call_stack_pointer()) as usize
        };
        let layout = Layout::from_size_align_unchecked(bytes + SLACK, 16);
        let saved = heap::alloc(layout);
        if stack < 0 || saved.is_null() {
            process::__gpustd_stack_overflow();
        }
        let mut call = (thunk, frame);
        primitive::call_with_room(context, stack, resume, (&raw mut call).cast(), saved, top);
        ((*context).call_top, (*context).call_limit) = (top, limit);
        heap::dealloc(saved, layout);
    }
}

unsafe fn resume(call: *mut u8) {
    // SAFETY: `call` is the pair above, which lives on the data stack.
    unsafe {
        if on_cpu() {
            Context::mark_call_stack(primitive::context());
        }
        let (thunk, frame) = call.cast::<(Entry, *mut u8)>().read();
        thunk(frame);
    }
}

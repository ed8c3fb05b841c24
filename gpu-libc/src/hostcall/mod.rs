//! Calls to the host.

mod claim;
mod pending;
mod retry;

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::{ptr, slice};

use self::claim::Claim;
use self::pending::Pending;
use crate::boot::boot;
use crate::context;
use crate::heap;
use crate::protocol::{Errno, INLINE_BYTES, Op};

/// Makes a call and waits for it. If `output` is not empty, the result is the number of bytes
/// written to it.
#[inline]
pub fn call(
    op: Op,
    args: [u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    if args[0] | args[1] | args[2] | args[3] == 0 && input.is_empty() && output.is_empty() {
        return call_bare(op);
    }
    call_with(op, &args, input, output)
}

#[inline(never)]
fn call_bare(op: Op) -> Result<usize, Errno> {
    match Pending::announce(Claim::take(), op, false, ptr::null_mut(), 0).wait() {
        Err(code) if retry::is_put_off(code) => retry::insist(code, op, &[0; 4], &[], &mut []),
        result => result,
    }
}

#[inline(never)]
fn call_with(
    op: Op,
    args: &[u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    if !is_reachable(input.as_ptr(), input.len())
        || !is_reachable(output.as_ptr().cast(), output.len())
    {
        return call_through_heap(op, args, input, output);
    }
    call_reachable(op, args, input, output)
}

#[inline(never)]
fn call_reachable(
    op: Op,
    args: &[u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    let result = match Pending::start(Claim::take(), op, args, input, output).wait() {
        Err(code) if retry::is_put_off(code) => retry::insist(code, op, args, input, output),
        result => result,
    };
    if matches!(op, Op::Open | Op::Socket | Op::Close) && result.is_ok() {
        // SAFETY: the context is this thread's.
        let held: &mut u32 = unsafe { &mut (*context::current()).descriptors };
        *held = held.saturating_add_signed(if op == Op::Close { -1 } else { 1 });
    }
    result
}

/// Whether a buffer fits a port or lies where the host agrees to copy.
#[inline]
fn is_reachable(buffer: *const u8, length: usize) -> bool {
    length <= INLINE_BYTES || boot().arena.contains(buffer.addr() as u64, length as u64)
}

/// Stages large buffers that lie in statics or in a kernel's arguments.
#[cold]
#[inline(never)]
fn call_through_heap(
    op: Op,
    args: &[u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    let layout =
        Layout::from_size_align(input.len() + output.len(), 16).map_err(|_| Errno::ENOMEM)?;
    let staged = heap::alloc(layout);
    if staged.is_null() {
        return Err(Errno::ENOMEM);
    }
    // SAFETY: `staged` has room for both buffers, and a reply's length is at most the output's.
    unsafe {
        let staged_output = staged.add(input.len());
        staged.copy_from_nonoverlapping(input.as_ptr(), input.len());
        let result = call_reachable(
            op,
            args,
            slice::from_raw_parts(staged, input.len()),
            slice::from_raw_parts_mut(staged_output.cast(), output.len()),
        );
        let written = result.unwrap_or(0).min(output.len());
        staged_output.copy_to_nonoverlapping(output.as_mut_ptr().cast(), written);
        heap::dealloc(staged, layout);
        result
    }
}

//! Work on memory that a thread shares with its warp, or with a grid if there is enough of it.
//!
//! core and alloc cannot depend on this crate, so they call the symbols named `gpustd.bulk.*`, and only
//! after a `gate` has said yes.

mod abi;
mod copy;
mod cut;
mod each;
mod gate;
mod join;
mod long_copies;
mod owners;
mod scratch;
mod search;
mod sort;
mod sums;

use crate::mem::{TEAM_BYTES, Task, team, word};

/// Copies the first item over all the others.
#[unsafe(export_name = "gpustd.bulk.repeat")]
unsafe extern "C" fn repeat(first: *mut u8, item_bytes: usize, count: usize) {
    let (mut done, bytes) = (item_bytes, item_bytes * count);
    while done < bytes {
        let more: usize = done.min(bytes - done);
        // SAFETY: the caller has `count` items there, and `more` does not pass the end of those written.
        unsafe { __gpustd_memmove(first.add(done), first, more) };
        done += more;
    }
}

#[inline(always)]
unsafe fn perform(task: Task) {
    // SAFETY: the caller's promise.
    unsafe {
        if task.length >= TEAM_BYTES && team::is_present() {
            if task.length < copy::GRID_BYTES
                || !copy::run(task.destination, task.source, task.length)
            {
                team::run(task);
            }
        } else {
            task.run_alone();
        }
    }
}

/// `memcpy` and `memmove`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_memmove(
    destination: *mut u8,
    source: *const u8,
    length: usize,
) -> *mut u8 {
    // SAFETY: the contract of `memmove`.
    unsafe {
        if length <= 16 {
            word::move_short(
                destination.expose_provenance(),
                source.expose_provenance(),
                length,
            );
        } else {
            perform(Task::copy(destination, source, length));
        }
    }
    destination
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_memset(destination: *mut u8, byte: i32, length: usize) -> *mut u8 {
    // SAFETY: the contract of `memset`.
    unsafe { perform(Task::fill(destination, byte as u8, length)) };
    destination
}

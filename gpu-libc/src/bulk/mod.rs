//! Work on memory that a thread shares with its warp, or with a grid if there is enough of it.

mod grid;

use crate::mem::{TEAM_BYTES, Task, team, word};

#[inline(always)]
unsafe fn perform(task: Task) {
    // SAFETY: the caller's promise.
    unsafe {
        if task.length >= TEAM_BYTES && team::is_present() {
            if task.length < grid::GRID_BYTES
                || !grid::run(task.destination, task.source, task.length)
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

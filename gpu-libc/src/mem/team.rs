//! A thread is lane 0 of a warp. The other 31 lanes wait here to help it copy and fill.

use super::task::Task;
use crate::context;
use crate::primitive;

/// Whether the running thread has helpers.
#[inline]
pub fn is_present() -> bool {
    // SAFETY: the context is this thread's.
    unsafe { (*context::current()).has_team }
}

/// Runs `task` on the whole warp.
///
/// # Safety
///
/// As [`Task::run`]; the caller has helpers, and the task is not empty.
#[inline]
pub unsafe fn run(task: Task) {
    // SAFETY: the caller's promise.
    unsafe { meet(task.destination, task.source, task.length) };
}

/// What lanes 1 to 31 do until they are dismissed. They have no context.
///
/// # Safety
///
/// Lane 0 of the warp ends with [`dismiss`].
pub unsafe fn help() {
    // SAFETY: the arguments are replaced by lane 0's.
    while unsafe { meet(0, 0, 0) } {}
}

/// # Safety
///
/// The caller has helpers, and does not use them again.
pub unsafe fn dismiss() {
    // SAFETY: an empty task touches nothing.
    unsafe { meet(0, 0, 0) };
}

/// Both sides call this one function, so that the warp runs the task converged. The linker knows its
/// name, and keeps ptxas from inlining it.
#[inline(never)]
#[unsafe(export_name = "__gpustd_meet")]
unsafe fn meet(destination: usize, source: usize, length: usize) -> bool {
    // SAFETY: all 32 lanes come here, and lane 0 vouches for the task.
    unsafe {
        // The lanes come from different callers, and PTX allows the aligned barrier only to a warp
        // that is known to have met. Lane 0 may instead have left, at the end of the program.
        if primitive::ballot(true) & 1 == 0 {
            return false;
        }
        primitive::converge();
        let share = |value: usize| primitive::broadcast(value as u64) as usize;
        let task = Task {
            destination: share(destination),
            source: share(source),
            length: share(length),
        };
        if task.length == 0 {
            return false;
        }
        // A worker's block is one warp.
        task.run_by_warp(primitive::register(0) as usize, true);
        primitive::warp_barrier();
    }
    true
}

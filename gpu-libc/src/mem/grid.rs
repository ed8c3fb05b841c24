//! Copies and fills that are large enough to be worth a grid.

use core::ptr;

use super::Task;
use crate::kernel::{self, Job, Slot};
use crate::protocol::abi::COPY_KERNEL_NUMBER;
use crate::team::Team;

/// One warp moves this much in several times the length of a launch.
pub const GRID_BYTES: usize = 512 << 10;

/// Each lane gets at least this much.
const SHARE_BYTES: usize = 128;

#[inline(never)]
unsafe fn run_share(task: *const u8, share: u32, shares: u32) {
    // SAFETY: `task` is the one in `run`, whose ranges do not overlap.
    unsafe {
        task.cast::<Task>().read().run(Team {
            rank: share as usize,
            size: shares as usize,
            is_warp: false,
        })
    }
}

/// The body of `COPY_KERNEL`. It has no context.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_share_copy(slot: &Slot) {
    // SAFETY: only `run` launches this.
    slot.serve(|task, share, shares| unsafe { run_share(task, share, shares) });
}

/// Returns false, having done nothing, if the ranges overlap or no grid is to be had.
///
/// # Safety
///
/// As [`Task::run`].
#[cold]
#[inline(never)]
pub unsafe fn run(destination: usize, source: usize, length: usize) -> bool {
    let task = Task {
        destination,
        source,
        length,
    };
    if !task.is_fill() && destination.abs_diff(source) < length {
        return false;
    }
    let (work, shares) = (
        ptr::from_ref(&task).cast(),
        (length / SHARE_BYTES).min(kernel::par_lanes() as usize) as u32,
    );
    // SAFETY: the caller's promise; the task outlives the job.
    unsafe {
        let Some(mut job) = Job::start(COPY_KERNEL_NUMBER, work, shares) else {
            return false;
        };
        while let Some(share) = job.claim() {
            run_share(work, share, shares);
        }
        job.join();
    }
    true
}

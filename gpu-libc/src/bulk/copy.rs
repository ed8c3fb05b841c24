//! Copies and fills that are large enough to be worth a grid.

use core::ptr;

use crate::kernel::{Job, MAX_SHARES, Slot, Width, par_lanes};
use crate::mem::Task;
use crate::profile::Span;
use crate::protocol::abi::COPY_KERNEL_NUMBER;

/// One warp moves this much in several times the length of a launch.
pub const GRID_BYTES: usize = 512 << 10;

/// The lanes that share a piece. Consecutive shares mostly go to one warp.
const PIECE_LANES: u32 = 32;

/// Lanes claim pieces in order, so the grid moves through memory together and ends together.
#[inline]
fn piece_bytes(length: usize) -> usize {
    length
        .div_ceil((MAX_SHARES / PIECE_LANES) as usize)
        .next_multiple_of(4 << 10)
}

#[inline(always)]
unsafe fn run_share(task: *const u8, share: u32) {
    // SAFETY: `task` is the one in `run`, whose ranges do not overlap, and the share is one of its.
    unsafe {
        let task = task.cast::<Task>().read();
        let bytes = piece_bytes(task.length);
        let start = (share / PIECE_LANES) as usize * bytes;
        task.part(start, bytes.min(task.length - start))
            .run_by_warp((share % PIECE_LANES) as usize, false);
    }
}

/// The body of `COPY_KERNEL`. It has no context.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_share_copy(slot: *const Slot) {
    // SAFETY: only `run` launches this.
    unsafe { Slot::serve(slot, |task, share, _| run_share(task, share)) };
}

/// Returns false, having done nothing, if the ranges overlap or no grid is to be had.
///
/// # Safety
///
/// As [`Task::run`].
#[cold]
#[inline(never)]
pub unsafe fn run(destination: usize, source: usize, length: usize) -> bool {
    let _span = Span::new("std: copying or filling memory");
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
        length.div_ceil(piece_bytes(length)) as u32 * PIECE_LANES,
    );
    // SAFETY: the caller's promise; the task outlives the job.
    unsafe {
        let Some(mut job) = Job::start(COPY_KERNEL_NUMBER, work, shares, Width::Lanes(par_lanes()))
        else {
            return false;
        };
        while let Some(share) = job.claim() {
            run_share(work, share);
        }
        job.join();
    }
    true
}

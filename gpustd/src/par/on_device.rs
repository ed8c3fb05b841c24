//! `par` on the device: each closure becomes a kernel whose lanes claim shares of the items.

use std::any::Any;
use std::boxed::Box;
use std::{panic, ptr};

use gpustd_libc::kernel::{Job, MAX_SHARES, Slot, par_lanes};

/// Shares for each lane, so that uneven items even out.
const SHARES_PER_LANE: u32 = 8;

struct Work<'a, F> {
    body: &'a F,
    first: usize,
    end: usize,
}

/// A share is every `shares`th item, so the lanes of a warp touch neighbouring memory.
#[inline(always)]
fn run_share<F: Fn(usize)>(body: &F, first: usize, end: usize, shares: u32) {
    let mut index = first;
    loop {
        body(index);
        // A share has at least one item. Comparing what is left cannot overflow.
        if end - index <= shares as usize {
            break;
        }
        index += shares as usize;
    }
}

#[allow(missing_gpu_kernel_export_name, reason = "it is launched by address")]
#[unsafe(link_section = ".gpustd.kernel")]
unsafe extern "gpu-kernel" fn lanes<F: Fn(usize) + Sync>(slot: *const Slot) {
    // SAFETY: slots are static, and the job keeps the work alive while any share is running.
    unsafe {
        let exit = crate::kernel::exit::Exit::new();
        (*slot).serve(|work, share, shares| {
            let work = &*work.cast::<Work<'_, F>>();
            run_share(work.body, work.first + share as usize, work.end, shares);
        });
        std::mem::forget(exit);
    }
}

/// Calls `body` once with each index below `count`.
pub fn run<F: Fn(usize) + Sync>(count: usize, body: &F) {
    for first in 0..count {
        let work = Work {
            body,
            first,
            end: count,
        };
        let shares =
            (count - first).min((par_lanes() * SHARES_PER_LANE).min(MAX_SHARES) as usize) as u32;
        let kernel = (lanes::<F> as *const ()).addr() as u32;
        let job = if shares > 1 {
            // SAFETY: the kernel serves the slot with this type of work, which outlives the job.
            unsafe { Job::start(kernel, ptr::from_ref(&work).cast(), shares) }
        } else {
            None
        };
        let Some(mut job) = job else {
            // No grid is to be had now, so this thread does one item and asks again.
            run_alone(body, first, first + 1, 1);
            continue;
        };
        while let Some(share) = job.claim() {
            run_alone(body, first + share as usize, count, shares);
        }
        if let Some(payload) = job.finish() {
            // SAFETY: the job failed and its lanes have ended.
            unsafe { resume(payload) };
        }
        return;
    }
}

/// One copy of the closure serves the calling thread.
#[inline(never)]
fn run_alone<F: Fn(usize)>(body: &F, first: usize, end: usize, shares: u32) {
    run_share(body, first, end, shares);
}

/// # Safety
///
/// `payload` came from a failed launch.
pub(super) unsafe fn resume(payload: *mut u8) -> ! {
    // SAFETY: the runtime leaves the payload boxed twice, and hands it out once.
    panic::resume_unwind(*unsafe { Box::from_raw(payload.cast::<Box<dyn Any + Send>>()) })
}

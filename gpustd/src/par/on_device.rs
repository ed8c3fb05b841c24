//! `par` on the device: each closure becomes a kernel whose lanes claim shares of the items.

use std::any::Any;
use std::boxed::Box;
use std::{mem, panic, ptr};

pub use gpustd_libc::kernel::begin_item;
use gpustd_libc::kernel::{ItemScope, Job, MAX_SHARES, Slot, Width, par_lanes, report_failure};
pub use gpustd_libc::profile::Span;

/// Shares for each lane, so that uneven items even out.
const SHARES_PER_LANE: u32 = 8;

/// The most items in a share. A lane finishes its share even after a panic elsewhere, because looking
/// for one at each item would cost cheap closures most of their speed.
const SHARE_ITEMS: usize = 1024;

/// It holds the closure itself, since each pointer that a lane follows costs it a trip to memory.
struct Work<F> {
    body: F,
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
        Slot::serve(slot, |work, share, shares| {
            let work = &*work.cast::<Work<F>>();
            run_share(&work.body, work.first + share as usize, work.end, shares);
        });
        mem::forget(exit);
    }
}

/// Whether the caller is a lane, whose neighbours fill the device.
#[inline]
pub fn is_nested() -> bool {
    gpustd_libc::kernel::lane().is_some()
}

/// A number on which items that run at the same time mostly differ, in its low bits.
#[inline(always)]
pub fn spread(index: usize, _count: usize) -> usize {
    index
}

/// Calls `body` once with each index below `count`.
#[inline(always)]
pub fn run<F: Fn(usize) + Sync>(count: usize, body: F) {
    let (first, end): (usize, usize) = (0, 0);
    run_work(count, &mut Work { body, first, end });
}

// Inlined into an outer call's item, its own items would be taken for that call's.
#[inline(never)]
fn run_work<F: Fn(usize) + Sync>(count: usize, work: &mut Work<F>) {
    let _scope = ItemScope::enter();
    let most_shares = (par_lanes() * SHARES_PER_LANE).min(MAX_SHARES) as usize;
    let mut first: usize = 0;
    while first < count {
        let end = first + (count - first).min(most_shares * SHARE_ITEMS);
        (work.first, work.end) = (first, end);
        let (work, body): (&Work<F>, &F) = (work, &work.body);
        let shares = (end - first).min(most_shares) as u32;
        let kernel = (lanes::<F> as *const ()).addr() as u32;
        let job = if shares > 1 {
            // SAFETY: the kernel serves the slot with this type of work, which outlives the job.
            unsafe {
                Job::start(
                    kernel,
                    ptr::from_ref(work).cast(),
                    shares,
                    Width::Lanes(par_lanes()),
                )
            }
        } else {
            None
        };
        let Some(job) = job else {
            // No grid is to be had now, so this thread does one item and asks again.
            run_alone(body, first, first + 1, 1);
            first += 1;
            continue;
        };
        // In this order, so that a panic of this thread's own share first waits for the lanes.
        let (failure, mut job) = (ReportFailure, job);
        while let Some(share) = job.claim() {
            run_alone(body, first + share as usize, end, shares);
        }
        mem::forget(failure);
        if let Some(payload) = job.finish() {
            // SAFETY: the job failed and its lanes have ended.
            unsafe { resume(payload) };
        }
        first = end;
    }
}

/// Only a panic drops it.
struct ReportFailure;

impl Drop for ReportFailure {
    fn drop(&mut self) {
        report_failure();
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

//! Running numbered items on a grid. Its lanes have no context, so they start at no cost, and a program
//! needs no stacks for them.

use core::ptr;

use crate::kernel::{Job, Width, par_lanes};

/// Shares for each lane, so that uneven items even out.
const SHARES_PER_LANE: usize = 4;

/// The items that a thread runs by itself before it asks for a grid again.
const BATCH: usize = 64;

/// Work that is cut into numbered items. Each type gets a kernel.
pub trait Items: Copy {
    /// # Safety
    ///
    /// The type says which items there are. It neither panics nor uses a context.
    unsafe fn run(&self, index: usize);

    /// Whether this item and all later ones may be left out.
    #[inline(always)]
    fn is_needless(&self, _index: usize) -> bool {
        false
    }
}

struct Work<I> {
    items: I,
    first: usize,
    end: usize,
}

/// A share is every `shares`th item, so the lanes of a warp touch neighbouring memory.
#[inline(never)]
unsafe fn run_share<I: Items>(work: *const Work<I>, share: u32, shares: u32) {
    // SAFETY: the promise of `each`. The copy stays in registers.
    unsafe {
        let Work { items, first, end } = work.read();
        let mut index: usize = first + share as usize;
        while index < end && !items.is_needless(index) {
            items.run(index);
            index += shares as usize;
        }
    }
}

#[cfg(target_os = "cuda")]
fn kernel<I: Items>() -> u32 {
    use crate::kernel::Slot;

    #[allow(missing_gpu_kernel_export_name, reason = "it is launched by address")]
    unsafe extern "gpu-kernel" fn lanes<I: Items>(slot: *const Slot) {
        // SAFETY: only `each` launches this, with this type of work.
        unsafe {
            Slot::serve(slot, |work, share, shares| {
                run_share::<I>(work.cast(), share, shares)
            })
        }
    }
    (lanes::<I> as *const ()).addr() as u32
}

#[cfg(not(target_os = "cuda"))]
#[allow(clippy::extra_unused_type_parameters, reason = "as on a device")]
fn kernel<I: Items>() -> u32 {
    unreachable!("a native build is only checked")
}

/// Runs each item below `count` once. The caller does those that no lane comes for.
///
/// # Safety
///
/// Those items may run, in any order and at once.
#[inline(never)]
pub unsafe fn each<I: Items>(items: I, count: usize) {
    let mut work = Work {
        items,
        first: 0,
        end: 0,
    };
    while work.first < count && !items.is_needless(work.first) {
        let shares = (count - work.first).min(par_lanes() as usize * SHARES_PER_LANE) as u32;
        work.end = count;
        // SAFETY: the caller's promise; the work outlives the job.
        unsafe {
            let (address, width) = (ptr::from_ref(&work), Width::Lanes(par_lanes()));
            if shares > 1
                && let Some(mut job) = Job::start(kernel::<I>(), address.cast(), shares, width)
            {
                while let Some(share) = job.claim() {
                    run_share(address, share, shares);
                }
                return job.join();
            }
            work.end = count.min(work.first + BATCH);
            run_share(&raw const work, 0, 1);
        }
        work.first = work.end;
    }
}

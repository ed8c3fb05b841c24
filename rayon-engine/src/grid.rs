//! Numbered items on a grid of lanes.

use std::ptr;

use gpustd_libc::kernel::pool::{self, Brake};
use gpustd_libc::kernel::{Job, MAX_SHARES, Slot, Width, par_lanes};

const WARP: usize = 32;

/// Work that is cut into numbered items. Each type gets a kernel, into which it is inlined.
pub trait Items: Sync {
    /// # Safety
    ///
    /// The type says which items there are, and how often each may run. It does not unwind.
    unsafe fn run(&self, index: usize);
}

/// The most lanes that a grid asks for. Twice `par_lanes` would fit, but the pool's threads take a block's
/// room on each multiprocessor, and a lane that starts late would end late.
pub fn lanes() -> usize {
    par_lanes() as usize / 4 * 7
}

/// What a kernel is to do, whatever its type.
pub struct Order<'a> {
    kernel: u32,
    items: *const (),
    count: usize,
    /// Only one lane in two to this power has work, since the lanes of a warp get in each other's way.
    spread: u32,
    width: Width,
    shares: u32,
    brake: Option<&'a Brake<'a>>,
}

// SAFETY: the items are `Sync`.
unsafe impl Sync for Order<'_> {}

/// The number of the kernel for this type.
#[inline(always)]
pub fn kernel<I: Items>() -> u32 {
    (serve::<I> as *const ()).addr() as u32
}

#[unsafe(link_section = ".gpustd.kernel")]
unsafe extern "gpu-kernel" fn serve<I: Items>(slot: *const Slot) {
    // SAFETY: the slot's work is an order for this type, which lives while any share is running.
    unsafe {
        pool::serve(slot, |order, share, _| {
            let order: &Order<'_> = &*order.cast();
            if let Some(brake) = order.brake {
                pool::begin_turn(brake, share >> order.spread);
            }
            for index in order.share(share) {
                run_item::<I>(&*order.items.cast(), index);
            }
            pool::shrink_stack();
        });
    }
}

/// A kernel's own frame cannot grow its lane's stack. So only the linker inlines this, if it is small.
#[inline(never)]
#[unsafe(link_section = ".gpustd.inline")]
pub unsafe fn run_item<I: Items>(items: &I, index: usize) {
    // SAFETY: the caller's promise.
    unsafe { items.run(index) }
}

impl<'a> Order<'a> {
    /// With a brake, lanes claim each item by itself, as a turn. Otherwise items are taken to be alike.
    #[inline]
    pub fn new<I: Items>(items: &'a I, count: usize, brake: Option<&'a Brake<'a>>) -> Self {
        Self::shaped(kernel::<I>(), ptr::from_ref(items).cast(), count, brake)
    }

    fn shaped(kernel: u32, items: *const (), count: usize, brake: Option<&'a Brake<'a>>) -> Self {
        let lanes: usize = lanes();
        let most: usize = brake.map_or(lanes, |_| MAX_SHARES as usize);
        let (width, spread) = match count <= lanes / WARP {
            true => (Width::Warps(count as u32), 0),
            // Leaves keep much in memory, and more lanes would only push each other out of the caches.
            false if brake.is_some() && count > lanes => (Width::Lanes(par_lanes()), 0),
            false => (Width::Lanes(lanes as u32), (lanes / count).max(1).ilog2()),
        };
        Self {
            kernel,
            items,
            count,
            spread,
            width,
            shares: (count.min(most) as u32) << spread,
            brake,
        }
    }

    /// A share's items lie far apart, so that the lanes of a warp have neighbours.
    #[inline(always)]
    fn share(&self, share: u32) -> impl Iterator<Item = usize> + use<> {
        let (count, step) = (self.count, (self.shares >> self.spread) as usize);
        let mut next: usize = match share & ((1 << self.spread) - 1) {
            0 => (share >> self.spread) as usize,
            _ => count,
        };
        std::iter::from_fn(move || (next < count).then(|| (next, next += step).0))
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// How many items the job's lanes have come to.
    pub fn claimed(&self, job: &Job) -> usize {
        job.claimed().div_ceil(1 << self.spread) as usize
    }

    /// None if too many jobs are running.
    ///
    /// # Safety
    ///
    /// Each item may run once more, and there is at least one. The order outlives the job.
    pub unsafe fn start(&self) -> Option<Job> {
        // SAFETY: the kernel takes this order.
        unsafe {
            Job::start(
                self.kernel,
                ptr::from_ref(self).cast(),
                self.shares,
                self.width,
            )
        }
    }
}

/// Runs each item below `count` once. The caller does those that no lane comes for, so an item must not
/// wait for another.
///
/// # Safety
///
/// Each of those items may run once, and the caller is no lane.
#[inline]
pub unsafe fn each<I: Items>(items: &I, count: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        each_erased(
            kernel::<I>(),
            ptr::from_ref(items).cast(),
            count,
            &|index| run_item(items, index),
        )
    }
}

#[inline(never)]
#[unsafe(link_section = ".gpustd.thread")]
unsafe fn each_erased(kernel: u32, items: *const (), count: usize, run: &dyn Fn(usize)) {
    for count in (1..=count).rev() {
        let order: Order<'_> = Order::shaped(kernel, items, count, None);
        if count > 1
            // SAFETY: none of these items has run, and the job ends here.
            && let Some(mut job) = unsafe { order.start() }
        {
            while let Some(share) = job.claim() {
                order.share(share).for_each(run);
            }
            return job.join();
        }
        run(count - 1);
    }
}

/// Items that share one kernel, since they are too slight to deserve their own.
pub struct Shared<'a>(pub &'a (dyn Fn(usize) + Sync));

impl Items for Shared<'_> {
    #[inline(always)]
    unsafe fn run(&self, index: usize) {
        self.0(index);
    }
}

//! Seeing that every leaf runs, whatever the lanes do.
//!
//! Lanes may never start, or may all wait for an item that none of them has come to. So when they stop
//! claiming leaves, the pool's threads go through the rest as rayon would.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use gpustd_libc::kernel::Job;
use gpustd_libc::{futex, time};

use crate::grid::Order;
use crate::pool::Pool;

/// How long lanes may claim nothing before threads join in.
const STALL: Duration = Duration::from_millis(20);

/// How often to ask again while other jobs have all the grids.
const RETRY: Duration = Duration::from_micros(50);

pub struct Leaves<'a> {
    pub order: Order<'a>,
    /// Runs a leaf on the calling thread, unless it has been taken.
    pub run: &'a (dyn Fn(usize) + Sync),
    pub is_done: &'a AtomicU32,
}

struct Lanes<'a> {
    order: &'a Order<'a>,
    job: OnceLock<Job>,
    starting: Mutex<()>,
}

impl Lanes<'_> {
    /// How many leaves lanes have come to. Asks for a grid if there is none yet.
    fn claimed(&self) -> usize {
        if let Some(job) = self.job.get() {
            return self.order.claimed(job);
        }
        if let Ok(_alone) = self.starting.try_lock()
            && self.job.get().is_none()
            // SAFETY: the promise of `run`; the job is dropped before the order.
            && let Some(job) = unsafe { self.order.start() }
        {
            self.job.get_or_init(|| job);
        }
        0
    }
}

/// Returns once the root has its result, and no lane uses the tree.
///
/// # Safety
///
/// Each item of the order may run any number of times.
pub unsafe fn run(pool: &Pool, leaves: &Leaves<'_>, threads: usize) {
    let lanes = Lanes {
        order: &leaves.order,
        job: OnceLock::new(),
        starting: Mutex::new(()),
    };
    let count: usize = leaves.order.count();
    let (mut claimed, mut since) = (lanes.claimed(), time::monotonic());
    let mut is_shared = false;
    while leaves.is_done.load(Acquire) == 0 {
        let nap: Duration = if lanes.job.get().is_some() {
            STALL / 4
        } else {
            RETRY
        };
        if futex::wait(leaves.is_done, 0, Some(nap)) {
            continue;
        }
        let now: usize = if is_shared { claimed } else { lanes.claimed() };
        if now != claimed {
            (claimed, since) = (now, time::monotonic());
        } else if time::monotonic() - since < STALL {
            continue;
        } else if claimed < count && !is_shared {
            is_shared = true;
            share(pool, 0..count, count.div_ceil(2 * threads), &|mut range| {
                while let Some(leaf) = range.nth(lanes.claimed().saturating_sub(range.start)) {
                    (leaves.run)(leaf);
                }
            });
        } else {
            // A lane may be waiting for a job that it gave the pool.
            while leaves.is_done.load(Acquire) == 0 && (pool.help)() {}
        }
    }
    if let Some(job) = lanes.job.into_inner() {
        job.cancel();
        job.join();
    }
}

/// Halves the range with rayon's `join`, down to pieces of at most `longest`.
pub fn share(
    pool: &Pool,
    range: Range<usize>,
    longest: usize,
    run: &(dyn Fn(Range<usize>) + Sync),
) {
    if range.len() <= longest {
        return run(range);
    }
    let middle: usize = range.start.midpoint(range.end);
    (pool.join)(&|| share(pool, range.start..middle, longest, run), &|| {
        share(pool, middle..range.end, longest, run)
    });
}

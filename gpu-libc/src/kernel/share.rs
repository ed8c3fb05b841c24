//! Sharing work between a thread and a grid that may or may not start.
//!
//! CUDA never promises that a grid runs beside the thread that asks for it. So the work is cut into
//! shares that lanes claim from a counter, the thread claims them too if no lane has, and it waits only
//! for lanes that have started. The counter lives in a static slot, because lanes that start late
//! still look at it.

use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, fence};

use super::launch::{self, Status};
use crate::backoff::Backoff;
use crate::context::{Role, role};
use crate::protocol::Op;
use crate::protocol::abi::{LAUNCH_JOIN, LAUNCH_STREAMS, LAUNCH_WAIT, Launch};
use crate::{hostcall, primitive, thread};

/// The most shares of one job.
pub const MAX_SHARES: u32 = 1 << 20;

/// How long a thread gives the grid to start, in nanoseconds, before it takes a share itself.
const PATIENCE: u64 = 200_000;

// The three counts in a slot's word.
const CLAIMED: u64 = 1;
const ENTERED: u64 = 1 << 24;
const LEFT: u64 = 1 << 44;

/// Shares claimed or asked for, lanes that have entered, and lanes that have left.
fn split(counts: u64) -> (u32, u32, u32) {
    (
        (counts % ENTERED) as u32,
        (counts % LEFT / ENTERED) as u32,
        (counts / LEFT) as u32,
    )
}

/// A job's meeting place. Each has a stream on the host, which is idle whenever the slot is free.
#[repr(C, align(128))]
pub struct Slot {
    counts: AtomicU64,
    work: AtomicPtr<u8>,
    shares: AtomicU32,
    /// The lanes of the last grid. The slot is free once its owner and all of those have left.
    lanes: AtomicU32,
    owned: AtomicU32,
    status: Status,
}

// SAFETY: the status belongs to the slot's owner, and to the one lane that wins its `failed` flag.
unsafe impl Sync for Slot {}

static SLOTS: [Slot; LAUNCH_STREAMS] = [const {
    Slot {
        counts: AtomicU64::new(0),
        work: AtomicPtr::new(ptr::null_mut()),
        shares: AtomicU32::new(0),
        lanes: AtomicU32::new(0),
        owned: AtomicU32::new(0),
        status: Status::uninit(),
    }
}; LAUNCH_STREAMS];

impl Slot {
    /// The whole of a kernel: calls `run(work, share, shares)` for each share that this lane claims.
    #[inline(always)]
    pub fn serve(&self, run: impl Fn(*const u8, u32, u32)) {
        let (work, shares) = (self.work.load(Acquire), self.shares.load(Relaxed));
        let mut step = ENTERED + CLAIMED;
        loop {
            let (share, ..) = split(primitive::add_together(&self.counts, step));
            if share >= shares {
                break;
            }
            run(work, share, shares);
            step = CLAIMED;
        }
        fence(Release);
        primitive::add_together(&self.counts, LEFT);
    }

    fn try_own(&self) -> bool {
        if self.owned.swap(1, Acquire) != 0 {
            return false;
        }
        let free = split(self.counts.load(Relaxed)).2 == self.lanes.load(Relaxed);
        if !free {
            self.owned.store(0, Relaxed);
        }
        free
    }

    fn has_failed(&self) -> bool {
        // SAFETY: the owner reset the status.
        unsafe { self.status.has_failed() }
    }
}

/// Work that a grid has been asked to help with. Dropping it cancels the unclaimed shares and waits
/// for the others.
pub struct Job {
    index: usize,
    slot: &'static Slot,
    shares: u32,
    /// When the thread stops waiting for the grid to start.
    deadline: u64,
}

impl Job {
    /// None if every slot is busy, or if the caller is a lane, whose neighbours fill the device.
    ///
    /// # Safety
    ///
    /// `kernel` takes a `&Slot` and [serves](Slot::serve) it, and may do so with `work` until the job
    /// is dropped. `shares` is from 1 to [`MAX_SHARES`].
    #[inline(never)]
    pub unsafe fn start(kernel: u32, work: *const u8, shares: u32) -> Option<Self> {
        if role() == Role::Lane {
            return None;
        }
        let (index, slot) = SLOTS.iter().enumerate().find(|(_, slot)| slot.try_own())?;
        // When threads fill the device, the room that is left holds only single warps.
        let block: u32 = if thread::crowds_device() { 32 } else { 128 };
        let blocks = shares.min(launch::par_lanes()).div_ceil(block);
        // SAFETY: the slot is ours, and no lane of an earlier grid is left.
        unsafe { slot.status.reset() };
        slot.counts.store(0, Relaxed);
        slot.shares.store(shares, Relaxed);
        slot.work.store(work.cast_mut(), Relaxed);
        let request = Launch {
            kernel,
            shared_bytes: 0,
            grid: [blocks, 1, 1],
            block: [block, 1, 1],
            argument: ptr::from_ref(slot).expose_provenance() as u64,
            status: slot.status.as_ptr().expose_provenance() as u64,
        };
        // The call releases the stores above, and the launch comes after it.
        let launched = launch::request(&request, [0, index as u64, 0, 0]).is_ok();
        slot.lanes
            .store(if launched { blocks * block } else { 0 }, Relaxed);
        Some(Self {
            index,
            slot,
            shares,
            deadline: if launched {
                primitive::clock() + PATIENCE
            } else {
                0
            },
        })
    }

    /// A share for the thread itself. None once the grid has taken over, or none is left.
    #[inline(never)]
    pub fn claim(&mut self) -> Option<u32> {
        while split(self.slot.counts.load(Relaxed)).1 == 0 {
            if primitive::clock() >= self.deadline {
                let (share, ..) = split(self.slot.counts.fetch_add(CLAIMED, Relaxed));
                return (share < self.shares).then_some(share);
            }
            primitive::pause(0);
        }
        None
    }

    /// Waits for the lanes, after [`Self::claim`] has returned None. If one panicked, unwinds with its
    /// panic or returns its payload, a `Box<Box<dyn Any + Send>>`.
    #[inline(never)]
    pub fn finish(mut self) -> Option<*mut u8> {
        self.wait();
        // SAFETY: after a failure, `wait` has seen the grid end.
        self.slot
            .has_failed()
            .then(|| unsafe { self.slot.status.take_panic() })
    }

    /// As [`Self::finish`], for a kernel that cannot panic.
    #[inline]
    pub(crate) fn join(mut self) {
        self.wait();
    }

    fn cancel(&self) {
        let _ = self.slot.counts.fetch_update(Relaxed, Relaxed, |counts| {
            self.shares
                .checked_sub(split(counts).0)
                .filter(|&rest| rest != 0)
                .map(|rest| counts + u64::from(rest))
        });
    }

    #[inline(never)]
    fn wait(&mut self) {
        let mut backoff = Backoff::new(Backoff::SHORT);
        loop {
            let (failed, (claimed, entered, left)) = (
                self.slot.has_failed(),
                split(self.slot.counts.load(Relaxed)),
            );
            if failed {
                // A lane that panics never says that it has left, so only the host knows when all have.
                self.cancel();
                let _ = hostcall::call(
                    Op::Launch,
                    [LAUNCH_WAIT | LAUNCH_JOIN, self.index as u64, 0, 0],
                    &[],
                    &mut [],
                );
                self.slot
                    .lanes
                    .store(split(self.slot.counts.load(Relaxed)).2, Relaxed);
                fence(Acquire);
                break;
            }
            if claimed >= self.shares && entered == left {
                self.slot.counts.load(Acquire);
                break;
            }
            backoff.pause();
        }
        self.shares = 0;
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.shares != 0 {
            // The thread's own share has panicked, and that panic is the one that goes on.
            self.cancel();
            self.wait();
            self.slot.status.forget_panic();
        }
        self.slot.owned.store(0, Release);
    }
}

//! Sharing work between a thread and a grid that may or may not start.
//!
//! CUDA never promises that a grid runs beside the thread that asks for it. So the work is cut into
//! shares that lanes claim from a counter, the thread claims them too while no lane does, and it waits
//! only for lanes that have started. The counter lives in a static slot, because lanes that start late
//! still look at it.

use core::ptr;
use core::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, fence};

use super::launch::{self, Status};
use crate::backoff::Backoff;
use crate::context::{Role, role};
use crate::protocol::abi::{LAUNCH_JOIN, LAUNCH_STREAMS, LAUNCH_WAIT};
use crate::protocol::{Grid, Op};
use crate::{hostcall, primitive, ring, thread};

/// The most shares of one job.
pub const MAX_SHARES: u32 = 1 << 20;

/// How long a thread gives lanes to start, in nanoseconds, before it takes a share itself.
const PATIENCE: u64 = 200_000;

// The two counts in a slot's word.
const CLAIMED: u64 = 1;
const ENTERED: u64 = 1 << 32;

/// Shares claimed or asked for, and lanes that have entered.
fn split(counts: u64) -> (u32, u32) {
    (counts as u32, (counts >> 32) as u32)
}

/// Atomics on one cache line take turns, so each busy word has its own.
#[repr(align(128))]
struct Line(AtomicU64);

/// A job's meeting place. Each has a stream on the host, which is idle whenever the slot is free.
#[repr(C)]
pub struct Slot {
    /// First, so that one address serves the kernel as both its argument and its status.
    status: Status,
    counts: Line,
    /// The lanes that have left.
    left: Line,
    work: AtomicPtr<u8>,
    shares: AtomicU32,
    /// The lanes of the last grid. The slot is free once its owner and all of those have left.
    lanes: AtomicU32,
    state: AtomicU32,
}

const IDLE: u32 = 0;
const OWNED: u32 = 1;
/// Without an owner, but lanes may still come.
const DRAINING: u32 = 2;

// SAFETY: the status belongs to the slot's owner, and to the one lane that wins its `failed` flag.
unsafe impl Sync for Slot {}

static SLOTS: [Slot; LAUNCH_STREAMS] = [const {
    Slot {
        status: Status::uninit(),
        counts: Line(AtomicU64::new(0)),
        left: Line(AtomicU64::new(0)),
        work: AtomicPtr::new(ptr::null_mut()),
        shares: AtomicU32::new(0),
        lanes: AtomicU32::new(0),
        state: AtomicU32::new(IDLE),
    }
}; LAUNCH_STREAMS];

impl Slot {
    /// The whole of a kernel: calls `run(work, share, shares)` for each share that this lane claims.
    #[inline(always)]
    pub fn serve(&self, run: impl Fn(*const u8, u32, u32)) {
        let work = self.work.load(Acquire);
        let (shares, lanes) = (self.shares.load(Relaxed), self.lanes.load(Relaxed));
        let mut step = ENTERED + CLAIMED;
        loop {
            let (share, _) = split(primitive::add_together(&self.counts.0, step));
            if share >= shares {
                break;
            }
            run(work, share, shares);
            if lanes >= shares {
                break;
            }
            step = CLAIMED;
        }
        fence(Release);
        primitive::add_together(&self.left.0, 1);
    }

    #[inline]
    fn left(&self, order: Ordering) -> u32 {
        self.left.0.load(order) as u32
    }

    fn try_own(&self) -> bool {
        match self.state.swap(OWNED, Acquire) {
            IDLE => true,
            OWNED => false,
            _ if self.left(Relaxed) == self.lanes.load(Relaxed) => true,
            _ => {
                self.state.store(DRAINING, Relaxed);
                false
            }
        }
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
    lanes: u32,
    shares_are_open: bool,
    /// Whether the whole grid has come and gone.
    is_drained: bool,
    /// The ring's position after the request for the grid, until the host is known to have passed it.
    request_end: Option<u64>,
    /// The lanes that had entered at the last look.
    entered: u32,
    /// When the thread stops waiting for lanes to start.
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
        // When threads fill the device, the room that is left holds only single warps.
        let warps: u32 = if thread::crowds_device() { 1 } else { 4 };
        let (index, slot) = SLOTS.iter().enumerate().find(|(_, slot)| slot.try_own())?;
        let blocks = shares.min(launch::par_lanes()).div_ceil(warps * 32);
        let lanes = blocks * warps * 32;
        // SAFETY: the slot is ours, and no lane of an earlier grid is left.
        unsafe { slot.status.reset() };
        slot.counts.0.store(0, Relaxed);
        slot.left.0.store(0, Relaxed);
        slot.shares.store(shares, Relaxed);
        slot.lanes.store(lanes, Relaxed);
        slot.work.store(work.cast_mut(), Relaxed);
        // The host reads none of this, so a fence within the device is enough.
        fence(Release);
        let grid = Grid {
            kernel,
            blocks: blocks as u16,
            warps: warps as u8,
            stream: index as u8,
        };
        let request_end = ring::push_grid(grid, ptr::from_ref(slot).expose_provenance() as u64);
        Some(Self {
            index,
            slot,
            shares,
            lanes,
            shares_are_open: true,
            is_drained: false,
            request_end: Some(request_end),
            entered: 0,
            deadline: primitive::clock() + PATIENCE,
        })
    }

    /// A share for the thread itself, if no lane has run for a while. None once none is left.
    #[inline(never)]
    pub fn claim(&mut self) -> Option<u32> {
        let (slot, shares) = (self.slot, self.shares);
        let mut backoff = Backoff::eager(Backoff::SHORT);
        loop {
            let (counts, left, failed) = (
                slot.counts.0.load(Relaxed),
                slot.left(Relaxed),
                slot.has_failed(),
            );
            let (claimed, entered) = split(counts);
            if claimed >= shares || failed {
                return None;
            }
            if entered != left || entered != self.entered {
                (self.entered, self.deadline) = (entered, primitive::clock() + PATIENCE);
            } else if primitive::clock() >= self.deadline {
                let Some(position) = self.request_end.take() else {
                    let (share, _) = split(slot.counts.0.fetch_add(CLAIMED, Relaxed));
                    return (share < shares).then_some(share);
                };
                // The host may have been napping.
                ring::wait_until_retired(position);
                self.deadline = primitive::clock() + PATIENCE;
            }
            backoff.pause();
        }
    }

    /// Waits for the lanes, after [`Self::claim`] has returned None. If one panicked, unwinds with its
    /// panic or returns its payload, a `Box<Box<dyn Any + Send>>`.
    #[inline(never)]
    pub fn finish(mut self) -> Option<*mut u8> {
        // SAFETY: after a failure, `wait` has seen the grid end.
        self.wait()
            .then(|| unsafe { self.slot.status.take_panic() })
    }

    /// As [`Self::finish`], for a kernel that cannot panic.
    #[inline]
    pub(crate) fn join(mut self) {
        self.wait();
    }

    fn cancel(&self) {
        let _ = self.slot.counts.0.fetch_update(Relaxed, Relaxed, |counts| {
            self.shares
                .checked_sub(split(counts).0)
                .filter(|&rest| rest != 0)
                .map(|rest| counts + u64::from(rest))
        });
    }

    /// Every share has been claimed, or a lane has failed. Returns whether one has.
    #[inline(never)]
    fn wait(&mut self) -> bool {
        let slot = self.slot;
        self.shares_are_open = false;
        let mut backoff = Backoff::eager(Backoff::SHORT);
        loop {
            let (failed, left, (_, entered)) = (
                slot.has_failed(),
                slot.left(Relaxed),
                split(slot.counts.0.load(Relaxed)),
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
                slot.lanes.store(slot.left(Relaxed), Relaxed);
                fence(Acquire);
                return true;
            }
            // No share is left, so a lane that enters after this does nothing. The counts are read
            // again in order: otherwise a late lane that has left could stand for an early one that has not.
            if entered == left {
                let left = slot.left(Acquire);
                self.is_drained = left == self.lanes;
                if self.is_drained || left == split(slot.counts.0.load(Relaxed)).1 {
                    return false;
                }
            }
            backoff.pause();
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.shares_are_open {
            // The thread's own share has panicked, and that panic is the one that goes on.
            self.cancel();
            self.wait();
            self.slot.status.forget_panic();
            self.is_drained = false;
        }
        if self.is_drained {
            // Nothing needs releasing: every lane saw what this thread wrote to the slot, and has left.
            self.slot.state.store(IDLE, Relaxed);
        } else {
            self.slot.state.store(DRAINING, Release);
        }
    }
}

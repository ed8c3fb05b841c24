//! Sharing work between a thread and a grid that may or may not start.
//!
//! CUDA never promises that a grid runs beside the thread that asks for it. So the work is cut into
//! shares that lanes claim from a counter, the thread claims them too while no lane does, and it waits
//! only for lanes that have started.

use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::sync::atomic::fence;

use super::launch;
use super::slot::{CLAIMED, SLOTS, Slot, split};
use crate::backoff::Backoff;
use crate::context::{Role, role};
use crate::protocol::abi::{LAUNCH_JOIN, LAUNCH_WAIT};
use crate::protocol::{Grid, Op};
use crate::{hostcall, primitive, ring, thread};

/// The most shares of one job.
pub const MAX_SHARES: u32 = 1 << 20;

/// How long a thread gives lanes to start, in nanoseconds, before it takes a share itself.
const PATIENCE: u64 = 200_000;

/// How many take a job's shares.
#[derive(Clone, Copy)]
pub enum Width {
    /// At most this many lanes.
    Lanes(u32),
    /// The first lanes of at most this many warps. Only a pool's kernel can run so.
    Warps(u32),
    /// At most this many blocks of that many warps, whose first lanes [claim](Slot::claim) for them. The
    /// thread cannot help, so it calls [`Job::leave_to_blocks`].
    Blocks(u32, u32),
}

/// Work that a grid has been asked to help with. Dropping it cancels the unclaimed shares and waits
/// for the others.
pub struct Job {
    index: u8,
    tag: u32,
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
    /// `kernel` passes its one argument to [`Slot::serve`], and may use `work` until the job
    /// is dropped. `shares` is from 1 to [`MAX_SHARES`].
    #[inline(never)]
    pub unsafe fn start(kernel: u32, work: *const u8, shares: u32, width: Width) -> Option<Self> {
        if role() == Role::Lane {
            return None;
        }
        // When threads fill the device, the room that is left holds only single warps.
        let (most, warps, takers): (u32, u32, u32) = match width {
            Width::Warps(most) => (most, 1, 1),
            Width::Blocks(..) if thread::crowds_device() => return None,
            Width::Blocks(most, warps) => (most, warps, 1),
            Width::Lanes(most) if thread::crowds_device() => (most, 1, 32),
            Width::Lanes(most) => (most, 4, 128),
        };
        let (index, slot, tag) = (0..)
            .zip(&SLOTS)
            .find_map(|(index, slot)| Some((index, slot, slot.try_own()?)))?;
        let blocks: u32 = (shares.min(most) + takers - 1) >> takers.trailing_zeros();
        let lanes: u32 = blocks * takers;
        let grid = Grid {
            kernel,
            blocks: blocks as u16,
            warps: warps as u8,
            stream: index,
        };
        // Lanes wait for the slot to open, so it is readied while the request is on its way.
        let request_end: u64 = ring::push_grid(grid, slot.argument(tag));
        slot.open(tag, work, shares, lanes, takers == 1);
        Some(Self {
            index,
            tag,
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
        let mut backoff = Backoff::attentive();
        loop {
            let (counts, left, failed) = (
                slot.counts.0.load(Relaxed),
                slot.left(Relaxed).0,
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

    /// In place of [`Self::claim`], waits until every share is claimed. Returns false, and takes them all away,
    /// if none is within `patience` nanoseconds.
    #[inline(never)]
    pub fn leave_to_blocks(&mut self, patience: u64) -> bool {
        let (counts, deadline) = (&self.slot.counts.0, primitive::clock() + patience);
        let mut backoff = Backoff::attentive();
        while self.claimed() < self.shares && !self.slot.has_failed() {
            let take_all = || counts.compare_exchange(0, self.shares.into(), Relaxed, Relaxed);
            if primitive::clock() >= deadline && self.claimed() == 0 && take_all().is_ok() {
                return false;
            }
            backoff.pause();
        }
        true
    }

    /// How many shares have been claimed.
    #[inline]
    pub fn claimed(&self) -> u32 {
        split(self.slot.counts.0.load(Relaxed)).0.min(self.shares)
    }

    /// Waits for the lanes, after [`Self::claim`] has returned None. If one panicked, unwinds with its
    /// panic or returns its payload, a `Box<Box<dyn Any + Send>>`.
    #[inline(never)]
    pub fn finish(mut self) -> Option<*mut u8> {
        // SAFETY: after a failure, `wait` has seen the grid end.
        self.wait()
            .then(|| unsafe { launch::take_panic(&self.slot.status) })
    }

    /// As [`Self::finish`], for a kernel that cannot panic.
    #[inline]
    pub fn join(mut self) {
        self.wait();
    }

    /// Takes away the shares that no lane has claimed.
    pub fn cancel(&self) {
        self.slot.cancel();
    }

    /// Asks the host whether the grid has ended or, with `LAUNCH_WAIT`, waits until it has.
    #[cold]
    #[inline(never)]
    fn join_stream(&self, flags: u64) {
        let arguments = [LAUNCH_JOIN | flags, self.index.into(), 0, 0];
        if hostcall::call(Op::Launch, arguments, &[], &mut []).is_ok() {
            self.slot.forget_lanes();
        }
    }

    /// Every share has been claimed, or a lane has failed. Returns whether one has.
    #[inline(never)]
    fn wait(&mut self) -> bool {
        let slot = self.slot;
        self.shares_are_open = false;
        let mut backoff = Backoff::attentive();
        loop {
            let (failed, (left, hooked), (_, entered)) = (
                slot.has_failed(),
                slot.left(Relaxed),
                split(slot.counts.0.load(Relaxed)),
            );
            if failed {
                // A lane that panics never says that it has left, so only the host knows when all have.
                self.cancel();
                self.join_stream(LAUNCH_WAIT);
                fence(Acquire);
                return true;
            }
            // No share is left, so a lane that enters after this does nothing. The counts are read
            // again in order: otherwise a late lane that has left could stand for an early one that has not.
            if entered == left && hooked == 0 {
                let (left, hooked) = slot.left(Acquire);
                self.is_drained = left == self.lanes;
                if hooked == 0 && (self.is_drained || left == split(slot.counts.0.load(Relaxed)).1)
                {
                    if left == 0 {
                        // The launch may have failed, and the slot must not wait for it for ever.
                        self.join_stream(0);
                    }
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
            super::lane::end_cancellation(self.slot.status.as_ptr());
            self.is_drained = false;
        }
        self.slot.close(self.tag, self.is_drained);
    }
}

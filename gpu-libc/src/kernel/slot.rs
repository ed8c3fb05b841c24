//! Where a thread and the lanes that help it meet. Slots are static, because lanes that start late
//! still look at theirs.

use core::ptr;
use core::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence};

use super::status::Status;
use crate::primitive;
use crate::protocol::Grid;
use crate::protocol::abi::{LAUNCH_STREAMS, LaunchStatus};

// The two counts in a slot's `counts`.
pub const CLAIMED: u64 = 1;
const ENTERED: u64 = 1 << 32;

/// Above the lanes that have left, the count of those whose exit hook has yet to end.
const HOOKED: u64 = 1 << 32;

/// The low half of a word of counts, and the high one.
pub fn split(counts: u64) -> (u32, u32) {
    (counts as u32, (counts >> 32) as u32)
}

/// Atomics on one cache line take turns, so each busy word has its own.
#[repr(align(128))]
pub struct Line(pub AtomicU64);

/// A job's meeting place. Each has a stream on the host, which is idle whenever the slot is free.
#[repr(C)]
pub struct Slot {
    /// First, so that one address serves the kernel as both its argument and its status.
    pub(super) status: Status,
    /// Shares claimed or asked for, and lanes that have entered.
    pub(super) counts: Line,
    left: Line,
    /// Has the job's tag in the bits from `TAG_SHIFT` up.
    work: AtomicPtr<u8>,
    shares: AtomicU32,
    /// The lanes of the last grid. The slot is free once its owner and all of those have left.
    lanes: AtomicU32,
    /// The last job's tag, and the flags below.
    state: AtomicU32,
    is_by_warps: AtomicBool,
}

const TAG: u32 = Grid::TAG as u32;
const OWNED: u32 = 1 << 8;
/// Lanes of the last job may still come.
const DRAINING: u32 = 1 << 9;

/// No address has these bits.
const TAG_SHIFT: u32 = 57;

const _: () = assert!(align_of::<Slot>() > TAG as usize && u64::MAX >> TAG_SHIFT == Grid::TAG);

// SAFETY: the status belongs to the slot's owner, and to the one lane that wins its `failed` flag.
unsafe impl Sync for Slot {}

pub static SLOTS: [Slot; LAUNCH_STREAMS] = [const {
    Slot {
        status: Status::uninit(),
        counts: Line(AtomicU64::new(0)),
        left: Line(AtomicU64::new(0)),
        work: AtomicPtr::new(ptr::null_mut()),
        shares: AtomicU32::new(0),
        lanes: AtomicU32::new(0),
        state: AtomicU32::new(0),
        is_by_warps: AtomicBool::new(false),
    }
}; LAUNCH_STREAMS];

impl Slot {
    /// The whole of a kernel: calls `run(work, share, shares)` for each share that this lane claims.
    ///
    /// # Safety
    ///
    /// `argument` is that of a job's kernel.
    #[inline(always)]
    pub unsafe fn serve(argument: *const Self, run: impl Fn(*const u8, u32, u32)) {
        // SAFETY: the caller's promise.
        unsafe {
            let (this, work) = Self::enter(argument);
            this.take_shares(work, run, || false);
            this.leave();
        }
    }

    /// The slot and the job's work.
    ///
    /// # Safety
    ///
    /// As [`Self::serve`].
    #[inline(always)]
    pub unsafe fn enter(argument: *const Self) -> (&'static Self, *const u8) {
        let tag: usize = argument.addr() & TAG as usize;
        // SAFETY: the argument is the address of a slot, plus the tag.
        let this: &Self = unsafe { &*argument.byte_sub(tag) };
        // The request may have overtaken the job's description. Seeing this job's tag acquires that.
        let work: *mut u8 = loop {
            let work = this.work.load(Acquire);
            if work.addr() >> TAG_SHIFT == tag {
                break work.wrapping_byte_sub(tag << TAG_SHIFT);
            }
        };
        (this, work)
    }

    #[inline(always)]
    pub(super) fn take_shares(
        &self,
        work: *const u8,
        run: impl Fn(*const u8, u32, u32),
        is_spent: impl Fn() -> bool,
    ) {
        let (shares, lanes) = (self.shares.load(Relaxed), self.lanes.load(Relaxed));
        let mut step = ENTERED + CLAIMED;
        loop {
            let (share, _) = split(primitive::add_together(&self.counts.0, step));
            if share >= shares {
                break;
            }
            run(work, share, shares);
            if lanes >= shares || is_spent() {
                break;
            }
            step = CLAIMED;
        }
    }

    /// A share for the caller's block. With its first claim, the block enters.
    ///
    /// # Safety
    ///
    /// The caller is the first lane of a block of the job, which has not left.
    #[inline(always)]
    pub unsafe fn claim(&self, is_first: bool) -> Option<u32> {
        let shares: u32 = self.shares.load(Relaxed);
        let step: u64 = if is_first { ENTERED + CLAIMED } else { CLAIMED };
        Some(split(self.counts.0.fetch_add(step, Relaxed)).0).filter(|&share| share < shares)
    }

    /// Takes away the shares that have not been claimed.
    pub fn cancel(&self) {
        let shares: u32 = self.shares.load(Relaxed);
        let _ = self.counts.0.fetch_update(Relaxed, Relaxed, |counts| {
            let rest: Option<u32> = shares.checked_sub(split(counts).0);
            rest.filter(|&rest| rest != 0)
                .map(|rest| counts + u64::from(rest))
        });
    }

    /// # Safety
    ///
    /// The caller has entered, and neither it nor a lane that it claims for uses the job again.
    #[inline(always)]
    pub unsafe fn leave(&self) {
        fence(Release);
        primitive::add_together(&self.left.0, 1);
    }

    /// Whether only the first lane of each warp takes shares, and counts as a lane.
    #[inline(always)]
    pub(super) fn is_by_warps(&self) -> bool {
        self.is_by_warps.load(Relaxed)
    }

    /// The slot whose status this is, if any.
    pub(super) fn of(status: *const LaunchStatus) -> Option<&'static Self> {
        SLOTS.iter().find(|slot| ptr::addr_eq(*slot, status))
    }

    /// The place in [`SLOTS`] of the slot whose status this is.
    #[inline]
    pub(super) fn number(status: *const LaunchStatus) -> usize {
        status.addr().wrapping_sub(SLOTS.as_ptr().addr()) / size_of::<Self>()
    }

    /// Makes the job wait for this lane, which has not left yet, until [`Self::end_hook`].
    pub(super) fn await_hook(&self) {
        self.left.0.fetch_add(HOOKED, Relaxed);
    }

    pub(super) fn end_hook(&self) {
        self.left.0.fetch_sub(HOOKED, Release);
    }

    /// The lanes that have left, and those whose exit hook has yet to end.
    #[inline]
    pub(super) fn left(&self, order: Ordering) -> (u32, u32) {
        split(self.left.0.load(order))
    }

    /// Whether a job could start, as far as a look can tell.
    #[inline]
    pub(crate) fn is_any_free() -> bool {
        SLOTS.iter().any(|slot| {
            let state: u32 = slot.state.load(Relaxed);
            state & OWNED == 0 && !slot.is_draining(state)
        })
    }

    #[inline]
    fn is_draining(&self, state: u32) -> bool {
        state & DRAINING != 0 && self.left(Relaxed).0 != self.lanes.load(Relaxed)
    }

    /// The tag for a new job, if the slot is free.
    #[inline]
    pub(super) fn try_own(&self) -> Option<u32> {
        let state = self.state.fetch_or(OWNED, Acquire);
        if state & OWNED != 0 {
            return None;
        }
        if self.is_draining(state) {
            self.state.store(state, Release);
            return None;
        }
        Some((state + 1) & TAG)
    }

    /// The argument of the kernel of the job with this tag.
    #[inline]
    pub(super) fn argument(&self, tag: u32) -> u64 {
        ptr::from_ref(self).expose_provenance() as u64 + u64::from(tag)
    }

    /// Readies the slot, which the caller owns, and lets the job's lanes in.
    #[inline]
    pub(super) fn open(
        &self,
        tag: u32,
        work: *const u8,
        shares: u32,
        lanes: u32,
        is_by_warps: bool,
    ) {
        // SAFETY: the slot is ours, and no lane of an earlier grid is left.
        unsafe { self.status.reset() };
        self.counts.0.store(0, Relaxed);
        self.left.0.store(0, Relaxed);
        self.shares.store(shares, Relaxed);
        self.lanes.store(lanes, Relaxed);
        self.is_by_warps.store(is_by_warps, Relaxed);
        let tagged = work.wrapping_byte_add((tag as usize) << TAG_SHIFT);
        self.work.store(tagged.cast_mut(), Release);
    }

    /// Ends the ownership. `is_drained` says that no lane of the grid is left or will come.
    #[inline]
    pub(super) fn close(&self, tag: u32, is_drained: bool) {
        if is_drained {
            // Nothing needs releasing: every lane saw what this thread wrote to the slot, and has left.
            self.state.store(tag, Relaxed);
        } else {
            self.state.store(tag | DRAINING, Release);
        }
    }

    /// Notes that the grid has ended, though not all of its lanes have said so.
    pub(super) fn forget_lanes(&self) {
        self.lanes.store(self.left(Relaxed).0, Relaxed);
    }

    pub(super) fn has_failed(&self) -> bool {
        // SAFETY: the owner reset the status.
        unsafe { self.status.has_failed() }
    }
}

//! Keeps a job's lanes from using up the heap together.
//!
//! A closure that needs a few megabytes suits a pool of threads, but not a hundred thousand lanes. So
//! once a job has taken most of the memory that was free, a lane that wants more waits. The lanes of
//! the oldest unfinished turns never wait, so the job goes on as it would on threads. A lane that has
//! waited takes no further turn, so that its thread-locals are freed too.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

use crate::backoff::Backoff;
use crate::boot::boot;
use crate::primitive;

/// Requests up to this size may go further, since a lane that holds a lock often makes them.
const SMALL_BYTES: usize = 4 << 10;

/// A waiting lane may hold a lock that the oldest need. So for each such time, in nanoseconds, in which
/// no turn ends, requests four times as large are let through.
const STALL: u64 = 1_000_000_000;

pub struct Brake<'a> {
    /// Every `stride`th word is a turn's. Lanes take turns in order.
    turns: &'a [AtomicU32],
    stride: usize,
    /// No turn before this one is unfinished.
    oldest: AtomicUsize,
    /// The use of the heap, in bytes, past which a large request waits, and past which a small one does.
    limits: [usize; 2],
    /// The size of request that every lane could be granted at once without harm.
    harmless: usize,
    /// Larger requests that have been granted, and that the heap's count may not show yet.
    promised: AtomicUsize,
}

impl<'a> Brake<'a> {
    /// The bit that the job sets in the word of a turn that has ended.
    pub const FINISHED: u32 = 1 << 31;

    /// `free` is the bytes of the heap that are not in use now.
    pub fn new(turns: &'a [AtomicU32], stride: usize, free: usize) -> Self {
        let used: usize = boot().heap.bytes as usize - free;
        Self {
            turns,
            stride,
            oldest: AtomicUsize::new(0),
            limits: [used + free / 4 * 3, used + free / 8 * 7],
            harmless: free / 16 / boot().lane_stack_count.max(1) as usize,
            promised: AtomicUsize::new(0),
        }
    }

    /// Calls `alloc` once `turn` may have `bytes` more. Returns null only if that turn cannot wait.
    #[inline(always)]
    pub(crate) fn admit(
        &self,
        turn: usize,
        bytes: usize,
        used: impl Fn() -> usize,
        alloc: impl Fn() -> *mut u8,
        note_wait: impl Fn(),
    ) -> *mut u8 {
        let limit: usize = match bytes <= SMALL_BYTES {
            true => self.limits[1],
            false => self.limits[0],
        };
        let mut backoff = Backoff::new(Backoff::LONG);
        let (mut oldest, mut since): (usize, u64) = (usize::MAX, 0);
        let mut is_urgent = false;
        loop {
            let promise: usize = if bytes > self.harmless { bytes } else { 0 };
            let mut block: *mut u8 = core::ptr::null_mut();
            if is_urgent || used().saturating_add(bytes) <= limit {
                let others: usize = match promise {
                    0 => 0,
                    _ => self
                        .promised
                        .fetch_add(promise, Relaxed)
                        .saturating_add(used()),
                };
                if is_urgent || others.saturating_add(promise) <= limit {
                    block = alloc();
                }
                if promise != 0 {
                    self.promised.fetch_sub(promise, Relaxed);
                }
            }
            if is_urgent || !block.is_null() {
                return block;
            }
            note_wait();
            backoff.pause();
            let (now, time) = (self.find_oldest(), primitive::clock());
            if now != oldest {
                (oldest, since) = (now, time);
            }
            let stalls = ((time - since) / STALL).min(24) as u32;
            // Whole warps, whose lanes may wait for each other.
            is_urgent = turn / 32 <= oldest / 32 + boot().parallelism as usize / 64
                || stalls != 0 && bytes <= SMALL_BYTES << (2 * stalls);
        }
    }

    #[inline(never)]
    fn find_oldest(&self) -> usize {
        let known: usize = self.oldest.load(Relaxed);
        let mut turn: usize = known;
        while turn < known + 256
            && let Some(word) = self.turns.get(turn * self.stride)
            && word.load(Relaxed) & Self::FINISHED != 0
        {
            turn += 1;
        }
        if turn != known {
            self.oldest.fetch_max(turn, Relaxed);
        }
        turn
    }
}

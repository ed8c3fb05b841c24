//! A mutex that goes to whoever comes first, until someone has waited for milliseconds.
//!
//! The trip to the L2 cache is longer from some multiprocessors than from others, and nothing
//! disturbs a GPU's timing as a scheduler would. So a waiter that loses the race for a free lock once
//! could lose it for ever. Instead it leaves its age in the word, and younger ones give way.

use gpustd_libc::time::monotonic;

use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sys::futex::{Futex, futex_wait, futex_wake};
use crate::time::Duration;

const LOCKED: u32 = 1 << 31;
/// Locked, and someone may need waking.
const WANTED: u32 = LOCKED | 1;
/// The bits between, which outlast an unlock.
const AGE: u32 = !WANTED;

/// A waiter's age rises once in this time, and it then leaves it in the word.
const TICK: Duration = Duration::from_millis(4);

pub struct Mutex {
    state: Futex,
}

impl Mutex {
    /// The longest that anyone gives way, at any lock. The other may be a lane whose warp is busy.
    pub const GIVING_WAY: Duration = Duration::from_millis(1);

    #[inline]
    pub const fn new() -> Self {
        Self { state: Futex::new(0) }
    }

    #[inline]
    pub fn try_lock(&self) -> bool {
        self.state.compare_exchange(0, LOCKED, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub fn lock(&self) {
        if !self.try_lock() {
            self.lock_contended();
        }
    }

    #[inline]
    pub unsafe fn unlock(&self) {
        if self.state.fetch_and(AGE, Release) & WANTED == WANTED {
            futex_wake(&self.state);
        }
    }

    #[cold]
    fn lock_contended(&self) {
        let (start, mut last_age) = (monotonic(), 0);
        loop {
            let (seen, waited) = (self.state.load(Relaxed), monotonic().saturating_sub(start));
            let ticks = waited.as_millis() as u64 / TICK.as_millis() as u64;
            let age = (ticks * 2).min(AGE.into()) as u32;
            if seen < LOCKED && seen > age && futex_wait(&self.state, seen, Some(Self::GIVING_WAY)) {
                continue;
            }
            let own = if age > last_age { WANTED | age } else { WANTED };
            last_age = age;
            // Looking first keeps a crowd from writing to a word that would not change.
            let before = if seen < own { self.state.fetch_max(own, Acquire) } else { seen };
            if before < LOCKED {
                if own != WANTED {
                    _ = self.state.compare_exchange(own, WANTED, Relaxed, Relaxed);
                }
                return;
            }
            // The lock may change hands between two polls, so the wait has an end.
            futex_wait(&self.state, before.max(own), Some(TICK.max(waited / 2)));
        }
    }
}

//! Waiting by polling, at a rate that falls as the wait grows.

use crate::primitive;

/// Each nap is an eighth of the wait so far, so waking is late by a bounded share of the wait.
pub struct Backoff {
    /// Negative while the waiter is eager.
    waited: i32,
    longest_nap: u32,
    /// A nap is the wait so far, shifted by this.
    shift: u32,
}

impl Backoff {
    /// For words that few wait on: 4,000 threads at this rate take a small share of the L2 cache.
    pub const SHORT: u32 = 50_000;
    /// For words in host memory, and for kernel lanes, which can outnumber threads thirty times.
    pub const LONG: u32 = 500_000;

    #[inline]
    pub const fn new(longest_nap: u32) -> Self {
        Self {
            waited: 0,
            longest_nap,
            shift: 3,
        }
    }

    /// For a word that one thread waits on, and that often changes within tens of microseconds.
    #[inline]
    pub const fn eager(longest_nap: u32) -> Self {
        Self {
            waited: -32_000,
            ..Self::new(longest_nap)
        }
    }

    /// As [`Self::eager`], with naps an eighth as long. Only the few threads that own a job may poll so often.
    #[inline]
    pub const fn attentive() -> Self {
        Self {
            shift: 6,
            ..Self::eager(Self::SHORT)
        }
    }

    /// The length of the next nap in nanoseconds.
    #[inline]
    pub fn next_nap(&mut self) -> u32 {
        // A poll takes about this long by itself.
        const POLL: u32 = 400;
        let nap = (self.waited.max(0) as u32 >> self.shift).min(self.longest_nap);
        self.waited = self.waited.saturating_add_unsigned(nap + POLL);
        nap
    }

    #[inline]
    pub fn pause(&mut self) {
        primitive::pause(self.next_nap());
    }
}

/// What `core::hint::spin_loop` calls.
#[unsafe(no_mangle)]
extern "C" fn __gpustd_spin_loop() {
    primitive::pause(32);
}

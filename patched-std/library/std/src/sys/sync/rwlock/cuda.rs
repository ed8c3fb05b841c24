//! A reader-writer lock whose readers never retry on each other's account.
//!
//! The futex lock admits a reader by compare-and-swap, so of N lanes that arrive together one
//! succeeds per round, and they make N²/2 attempts in all. Every panic takes a read lock, on the
//! hook. Here a reader adds itself, and backs out if it finds a writer. As on Linux, a waiting
//! writer holds new readers back.

use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sys::futex::{Futex, futex_wait, futex_wake_all};

/// A writer holds the lock, or will once the readers have left.
const WRITER: u32 = 1 << 31;
const READERS: u32 = WRITER - 1;
/// Leaves room for every lane to add itself before it finds that there are too many.
const MAX_READERS: u32 = 1 << 30;

pub struct RwLock {
    state: Futex,
}

impl RwLock {
    #[inline]
    pub const fn new() -> Self {
        Self { state: Futex::new(0) }
    }

    #[inline]
    pub fn try_read(&self) -> bool {
        // Without the first test, readers that keep trying could keep a writer waiting for ever.
        self.state.load(Relaxed) < MAX_READERS && self.enter()
    }

    #[inline]
    pub fn read(&self) {
        while !self.enter() {
            let state = self.wait_until_clear(WRITER);
            assert!(state < MAX_READERS, "too many active read locks on RwLock");
        }
    }

    #[inline]
    pub unsafe fn read_unlock(&self) {
        self.leave();
    }

    #[inline]
    pub fn try_write(&self) -> bool {
        self.state.compare_exchange(0, WRITER, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub fn write(&self) {
        if !self.try_write() {
            self.write_contended();
        }
    }

    #[inline]
    pub unsafe fn write_unlock(&self) {
        self.state.fetch_sub(WRITER, Release);
        futex_wake_all(&self.state);
    }

    #[inline]
    pub unsafe fn downgrade(&self) {
        self.state.fetch_sub(WRITER - 1, Release);
        futex_wake_all(&self.state);
    }

    #[inline]
    fn enter(&self) -> bool {
        let admitted = self.state.fetch_add(1, Acquire) < MAX_READERS;
        if !admitted {
            self.leave();
        }
        admitted
    }

    #[inline]
    fn leave(&self) {
        if self.state.fetch_sub(1, Release) == WRITER + 1 {
            futex_wake_all(&self.state);
        }
    }

    #[cold]
    fn write_contended(&self) {
        while self.state.fetch_or(WRITER, Acquire) & WRITER != 0 {
            self.wait_until_clear(WRITER);
        }
        self.wait_until_clear(READERS);
    }

    #[cold]
    fn wait_until_clear(&self, bits: u32) -> u32 {
        loop {
            let state = self.state.load(Acquire);
            if state & bits == 0 {
                return state;
            }
            futex_wait(&self.state, state, None);
        }
    }
}

//! A reader-writer lock whose readers never retry on each other's account.
//!
//! The futex lock admits a reader by compare-and-swap, so of N lanes that arrive together one
//! succeeds per round, and they make N²/2 attempts in all. Every panic takes a read lock, on the
//! hook. Here a reader adds itself, and backs out if it finds a writer. As on Linux, a waiting
//! writer holds new readers back.
//!
//! Nobody starves: writers that must wait take turns through a mutex, and each first lets in the
//! readers that waited for the last.

use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sys::futex::{Futex, futex_wait, futex_wake_all};
use crate::sys::sync::Mutex;

/// A writer holds the lock, or will once the readers have left.
const WRITER: u32 = 1 << 31;
/// These two keep a new writer from its quick way in.
const READER_WAITS: u32 = 1;
const WRITER_WAITS: u32 = 2;
const READER: u32 = 4;
const READERS: u32 = WRITER - READER;
/// Leaves room for every lane to add itself before it finds that there are too many.
const MAX_READERS: u32 = 1 << 30;

pub struct RwLock {
    state: Futex,
    /// Held by the one writer that waits for another.
    turn: Mutex,
}

impl RwLock {
    #[inline]
    pub const fn new() -> Self {
        Self { state: Futex::new(0), turn: Mutex::new() }
    }

    #[inline]
    pub fn try_read(&self) -> bool {
        // Without the first test, readers that keep trying could keep a writer waiting for ever.
        self.state.load(Relaxed) < MAX_READERS && self.enter()
    }

    #[inline]
    pub fn read(&self) {
        if !self.enter() {
            self.read_contended();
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
        self.state.fetch_sub(WRITER - READER, Release);
        futex_wake_all(&self.state);
    }

    #[inline]
    fn enter(&self) -> bool {
        let admitted = self.state.fetch_add(READER, Acquire) < MAX_READERS;
        if !admitted {
            self.leave();
        }
        admitted
    }

    #[inline]
    fn leave(&self) {
        if self.state.fetch_sub(READER, Release) & (WRITER | READERS) == WRITER | READER {
            futex_wake_all(&self.state);
        }
    }

    #[cold]
    fn read_contended(&self) {
        loop {
            let mut state = self.state.load(Relaxed);
            if state & (WRITER | READER_WAITS) == WRITER {
                state = self.state.fetch_or(READER_WAITS, Relaxed) | READER_WAITS;
            }
            if state & WRITER != 0 {
                futex_wait(&self.state, state, None);
                continue;
            }
            assert!(state < MAX_READERS, "too many active read locks on RwLock");
            if self.enter() {
                break;
            }
        }
        if self.state.load(Relaxed) & READER_WAITS != 0 {
            self.clear(READER_WAITS);
        }
    }

    #[cold]
    fn write_contended(&self) {
        self.turn.lock();
        self.state.fetch_or(WRITER_WAITS, Relaxed);
        if self.wait_until_clear(WRITER) & READER_WAITS != 0 {
            futex_wait(&self.state, WRITER_WAITS | READER_WAITS, Some(Mutex::GIVING_WAY));
        }
        // No other writer can get in now.
        self.state.fetch_or(WRITER, Acquire);
        self.clear(WRITER_WAITS | READER_WAITS);
        // SAFETY: it was locked above.
        unsafe { self.turn.unlock() };
        self.wait_until_clear(READERS);
    }

    /// Readers that still wait see this, and say so again.
    #[inline]
    fn clear(&self, bits: u32) {
        if self.state.fetch_and(!bits, Relaxed) & READER_WAITS != 0 {
            futex_wake_all(&self.state);
        }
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

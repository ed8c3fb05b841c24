//! parking_lot's thread parker on the GPU: a futex, where its fallback would spin.

extern crate gpustd_libc;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

use self::gpustd_libc::futex;

pub use std::thread::yield_now as thread_yield;

const AWAKE: u32 = 0;
const PARKED: u32 = 1;

/// The word is shared because a thread may see the change and end before it is woken.
pub struct ThreadParker(Arc<AtomicU32>);

pub struct UnparkHandle(Arc<AtomicU32>);

impl super::ThreadParkerT for ThreadParker {
    type UnparkHandle = UnparkHandle;

    const IS_CHEAP_TO_CONSTRUCT: bool = false;

    fn new() -> Self {
        Self(Arc::new(AtomicU32::new(AWAKE)))
    }

    unsafe fn prepare_park(&self) {
        self.0.store(PARKED, Relaxed);
    }

    unsafe fn timed_out(&self) -> bool {
        self.0.load(Relaxed) == PARKED
    }

    unsafe fn park(&self) {
        while self.0.load(Acquire) == PARKED {
            futex::wait(&self.0, PARKED, None);
        }
    }

    unsafe fn park_until(&self, deadline: Instant) -> bool {
        while self.0.load(Acquire) == PARKED {
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return false;
            }
            futex::wait(&self.0, PARKED, Some(left));
        }
        true
    }

    unsafe fn unpark_lock(&self) -> UnparkHandle {
        // Once the store is seen, `self` may be gone.
        let word = Arc::clone(&self.0);
        word.store(AWAKE, Release);
        UnparkHandle(word)
    }
}

impl super::UnparkHandleT for UnparkHandle {
    unsafe fn unpark(self) {
        futex::wake_one(&self.0);
    }
}

//! Panics on lanes. As in rayon, one stops only its own part, and goes on in the caller afterwards.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use gpustd_libc::kernel::{pool, report_failure};

pub type Payload = Box<dyn Any + Send>;
pub type Outcome<T> = Result<T, Payload>;

/// Only a panic drops it.
struct Forward;

impl Drop for Forward {
    #[inline]
    fn drop(&mut self) {
        pool::forward_panic();
    }
}

/// Catches a panic that will go on later, so that std shows only the first few of a crowd.
#[inline(always)]
pub fn catch<T>(work: impl FnOnce() -> T) -> Outcome<T> {
    panic::catch_unwind(AssertUnwindSafe(|| {
        let forward = Forward;
        let result: T = work();
        mem::forget(forward);
        result
    }))
}

/// Lets a job's panic go on in its caller.
#[cold]
pub fn resume(payload: Payload) -> ! {
    report_failure();
    panic::resume_unwind(payload)
}

/// Both results, or the first panic.
#[inline(always)]
pub fn both<A, B>(first: Outcome<A>, second: Outcome<B>) -> (A, B) {
    match (first, second) {
        (Ok(first), Ok(second)) => (first, second),
        (Err(payload), _) | (_, Err(payload)) => panic::resume_unwind(payload),
    }
}

/// rayon's `join` on a lane: one closure after the other, even if the first panics.
#[inline]
pub fn join_in_turn<A, B>(first: impl FnOnce() -> A, second: impl FnOnce() -> B) -> (A, B) {
    both(catch(first), catch(second))
}

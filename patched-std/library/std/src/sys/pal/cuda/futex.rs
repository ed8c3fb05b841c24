//! Futexes. On a GPU a waiter polls its word, so it sees every change whether it is woken or not.

use gpustd_libc::futex;

use crate::sync::atomic::Atomic;
use crate::time::Duration;

pub type Futex = Atomic<Primitive>;
pub type Primitive = u32;
pub type SmallFutex = Atomic<SmallPrimitive>;
pub type SmallPrimitive = u32;

/// Waits while the word holds `expected`. Returns false on timeout.
#[inline]
pub fn futex_wait(word: &Futex, expected: Primitive, timeout: Option<Duration>) -> bool {
    futex::wait(word, expected, timeout)
}

/// Wakes one waiter. Always returns false, which means that it is unknown whether there was one.
#[inline]
pub fn futex_wake(word: &Futex) -> bool {
    futex::wake_one(word);
    false
}

#[inline]
pub fn futex_wake_all(word: &Futex) {
    futex::wake_all(word);
}

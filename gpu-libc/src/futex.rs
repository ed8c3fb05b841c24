//! Waiting for a word to change.
//!
//! A GPU has nothing to sleep on, so there a waiter polls the word and waking does nothing. The
//! word must therefore keep a changed value until the waiter has had the chance to act on it.

use core::mem;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use crate::backoff::Backoff;
use crate::context::{Role, is_pool_lane, role};
use crate::{company, primitive, time};

/// Once its naps are this long, a lane may be waiting for the others of its warp. They must not wait for it.
const LEAVING_NAP: u32 = 8_000;

/// Waits while `word` holds `expected`. Returns false if the time ran out first.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) -> bool {
    let deadline = timeout.map(time::deadline);
    let mut backoff = Backoff::new(if role() == Role::Lane {
        Backoff::LONG
    } else {
        Backoff::SHORT
    });
    let mut is_in_company: bool = is_pool_lane();
    // An acquiring load would empty the L1 cache that working threads share with this one.
    while word.load(Relaxed) == expected {
        let left = match deadline.map(|deadline| deadline.saturating_sub(primitive::clock())) {
            Some(0) => return false,
            left => left.unwrap_or(u64::MAX),
        };
        let nap = left.min(u64::from(backoff.next_nap())) as u32;
        if nap >= LEAVING_NAP && mem::take(&mut is_in_company) {
            company::leave();
        }
        // SAFETY: the word is borrowed.
        unsafe { primitive::wait(word, expected, nap, left) };
    }
    true
}

/// Wakes one waiter after `word` was changed. The word may have been freed since.
#[inline]
pub fn wake_one(word: &AtomicU32) {
    primitive::wake(word, 1);
}

/// Wakes all waiters after `word` was changed.
#[inline]
pub fn wake_all(word: &AtomicU32) {
    primitive::wake(word, i32::MAX as u32);
}

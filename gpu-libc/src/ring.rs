//! The device's end of the ring: reserving room for records.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::backoff::Backoff;
use crate::boot::boot;
use crate::context;
use crate::primitive::SystemWord;
use crate::protocol::{Fault, Grid, RING_WORDS, Record, Ring, Word};

/// Set in `NEXT` while standard output is reserved for the holder of its lock. Sharing the word
/// makes testing the flag and taking a place in the output one step.
const EXCLUSIVE: u64 = 1 << 63;

/// The next free position.
static NEXT: AtomicU64 = AtomicU64::new(0);

/// A copy in device memory of the ring's limit, which is slow to read. Whoever relies on it acquires
/// it, so that its writes come after the host has cleared those words.
static KNOWN_LIMIT: AtomicU64 = AtomicU64::new(RING_WORDS);

#[inline]
pub fn view() -> Ring<'static, SystemWord> {
    boot().region.ring()
}

/// Reserves `words`, waiting for the host if the ring is full. The caller must publish a record
/// there without waiting for anything. Also returns whether standard output is exclusive.
#[inline]
pub fn reserve(words: u64) -> (u64, bool) {
    // SAFETY: the context is this thread's.
    let limit = unsafe { (*context::current()).ring_limit };
    let next = NEXT.fetch_add(words, Relaxed);
    let position = next & !EXCLUSIVE;
    // Acquiring empties the L1 cache, so a thread does it about once in a lap of the ring.
    if position + words > limit {
        // SAFETY: as above.
        unsafe { (*context::current()).ring_limit = wait_for_limit(position + words) };
    }
    (position, next & EXCLUSIVE != 0)
}

/// Publishes a record that is only a header, and returns its position.
#[inline]
pub fn push(record: Record) -> u64 {
    let (position, _) = reserve(1);
    view().publish(position, record);
    position
}

/// As [`push`], for a lane that may have no context. A whole record would be passed on the data stack.
pub fn push_fault(fault: Fault) -> u64 {
    let position = NEXT.fetch_add(1, Relaxed) & !EXCLUSIVE;
    wait_for_limit(position + 1);
    view().publish(position, Record::Fault(fault));
    position
}

/// Asks for a grid, and returns the position after the record.
#[inline]
pub fn push_grid(grid: Grid, argument: u64) -> u64 {
    let record = Record::Grid(grid);
    let (position, _) = reserve(record.words());
    if let Some(word) = view().body(position).first() {
        word.set(argument, Relaxed);
    }
    view().publish(position, record);
    position + record.words()
}

pub fn wait_until_retired(position: u64) {
    wait_for_limit(position + RING_WORDS);
}

/// Returns the limit, which is at least `end`.
#[cold]
#[inline(never)]
fn wait_for_limit(end: u64) -> u64 {
    let mut backoff = Backoff::new(Backoff::LONG);
    while KNOWN_LIMIT.load(Relaxed) < end {
        let limit = view().limit();
        KNOWN_LIMIT.fetch_max(limit, Release);
        if limit < end {
            backoff.pause();
        }
    }
    KNOWN_LIMIT.load(Acquire)
}

#[inline]
pub fn is_exclusive() -> bool {
    NEXT.load(Relaxed) & EXCLUSIVE != 0
}

#[inline]
pub fn set_exclusive(exclusive: bool) {
    if exclusive {
        NEXT.fetch_or(EXCLUSIVE, Relaxed);
    } else {
        NEXT.fetch_and(!EXCLUSIVE, Relaxed);
    }
}

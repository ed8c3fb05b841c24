//! Counting items by bin.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::each::{begin, collect};
use super::engine;
use super::items::{Indexed, Items};

/// Lanes that add to one counter take turns, so each bin has up to this many.
const MOST_COPIES: usize = 256;

/// The counters of all copies, at most. They fit a GPU's cache.
const MOST_COUNTERS: usize = 1 << 20;

/// How many items `bin` puts in each of `bins` bins.
///
/// ```
/// assert_eq!(gpustd::par::histogram(0..10_usize, 3, |n| n % 3), [4, 3, 3]);
/// ```
///
/// # Panics
///
/// If `bin` returns `bins` or more.
#[track_caller]
pub fn histogram<I: Items>(
    items: I,
    bins: usize,
    bin: impl Fn(I::Item) -> usize + Sync,
) -> Vec<u64> {
    let _span = engine::Span::of_caller("par::histogram");
    let items = items.into_indexed();
    let count: usize = items.count();
    let most: usize = count.min(MOST_COUNTERS) / bins.max(1);
    let copies: usize = 1 << most.clamp(1, MOST_COPIES).ilog2();
    let counters: &[AtomicU64] = &collect(copies * bins, |_| AtomicU64::new(0));
    engine::run(count, move |index| {
        // SAFETY: the engine passes each index below the count once.
        let bin: usize = bin(unsafe { begin(&items, index) });
        assert!(bin < bins, "there is no bin {bin} among {bins}");
        let copy: usize = engine::spread(index, count) & (copies - 1);
        counters[copy * bins + bin].fetch_add(1, Relaxed);
    });
    collect(bins, move |bin| {
        let counts = counters[bin..].iter().step_by(bins);
        counts.map(|count| count.load(Relaxed)).sum()
    })
}

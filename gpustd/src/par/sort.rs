//! Sorting by comparison.

use std::cmp::Ordering;

/// Sorts stably, as `slice::sort` does.
///
/// ```
/// let mut words = ["pear", "fig", "apple"];
/// gpustd::par::sort(&mut words);
/// assert_eq!(words, ["apple", "fig", "pear"]);
/// ```
#[inline]
#[track_caller]
pub fn sort<T: Ord + Send + Sync>(items: &mut [T]) {
    let _span = super::engine::Span::of_caller("par::sort");
    sort_by(items, T::cmp);
}

/// Sorts stably by a key, which is made anew for each comparison.
///
/// ```
/// let mut words = ["pear", "fig", "plum"];
/// gpustd::par::sort_by_key(&mut words, |word| word.len());
/// assert_eq!(words, ["fig", "pear", "plum"]);
/// ```
#[inline]
#[track_caller]
pub fn sort_by_key<T: Send + Sync, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    let _span = super::engine::Span::of_caller("par::sort_by_key");
    sort_by(items, |left, right| key(left).cmp(&key(right)));
}

/// Sorts stably by a comparison. It needs memory for a second copy of the items.
///
/// If `compare` panics or is no total order, the slice keeps every item, in some order.
#[inline]
#[track_caller]
pub fn sort_by<T: Send + Sync>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    let _span = super::engine::Span::of_caller("par::sort_by");
    /// Fewer items are sorted faster by the caller alone.
    const FEWEST: usize = 256;

    if items.len() < FEWEST || size_of::<T>() == 0 || super::engine::is_nested() {
        items.sort_by(compare);
    } else {
        sort_together(items, &compare);
    }
}

#[cfg(target_os = "cuda")]
fn sort_together<T: Send + Sync>(items: &mut [T], compare: &(impl Fn(&T, &T) -> Ordering + Sync)) {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use gpustd_libc::merge::{self, Pass};

    let (len, tiles) = (items.len(), merge::tiles(items.len()));
    let (mut spare, mut taken) = (Vec::with_capacity(len), Vec::with_capacity(tiles));
    let run = |pass: Pass<T>| {
        let is_order: &AtomicBool = &AtomicBool::new(true);
        super::engine::run(tiles, move |tile| {
            // SAFETY: the engine passes each tile once.
            if !unsafe { { pass }.run_tile(tile, &|left, right| compare(left, right).is_lt()) } {
                is_order.store(false, Relaxed);
            }
        });
        is_order.load(Relaxed)
    };
    let (items, spare, taken) = (items.as_mut_ptr(), spare.as_mut_ptr(), taken.as_mut_ptr());
    // SAFETY: there is room, and the engine waits for its lanes even if one panics.
    unsafe { merge::sort(items, len, spare, taken, run) };
}

/// Each core sorts a part. std's sort finds such runs and only merges them, so each later round joins
/// the parts in fours.
#[cfg(not(target_os = "cuda"))]
fn sort_together<T: Send + Sync>(items: &mut [T], compare: &(impl Fn(&T, &T) -> Ordering + Sync)) {
    let cores: usize = std::thread::available_parallelism().map_or(1, usize::from);
    let mut size: usize = items.len().div_ceil(cores);
    loop {
        super::each::for_each_mut(super::items::chunks_mut(items, size), |_, part| {
            part.sort_by(compare);
        });
        if size >= items.len() {
            return;
        }
        size = size.saturating_mul(4);
    }
}

//! Running a closure on each item, and gathering what it returns.

use super::engine;
use super::items::{Indexed, Items, ItemsMut, Places};

/// Calls `body` with each item.
///
/// ```
/// # use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
/// let even = AtomicU32::new(0);
/// gpustd::par::for_each(0..10, |n| _ = even.fetch_add(u32::from(n % 2 == 0), Relaxed));
/// assert_eq!(even.into_inner(), 5);
/// ```
#[inline]
#[track_caller]
pub fn for_each<I: Items>(items: I, body: impl Fn(I::Item) + Sync) {
    let _span = engine::Span::of_caller("par::for_each");
    let items = items.into_indexed();
    engine::run(items.count(), move |index| {
        // SAFETY: the engine passes each index below the count once.
        body(unsafe { begin(&items, index) })
    });
}

/// Calls `body` with the index of each element or chunk, and exclusive access to it.
///
/// ```
/// let mut image = vec![0_u8; 6];
/// gpustd::par::for_each_mut(gpustd::par::chunks_mut(&mut image, 2), |y, row| row.fill(y as u8));
/// assert_eq!(image, [0, 0, 1, 1, 2, 2]);
/// ```
#[inline]
#[track_caller]
pub fn for_each_mut<I: ItemsMut>(items: I, body: impl Fn(usize, I::Item) + Sync) {
    let _span = engine::Span::of_caller("par::for_each_mut");
    let items = items.into_indexed();
    engine::run(items.count(), move |index| {
        // SAFETY: the engine passes each index below the count once.
        body(index, unsafe { begin(&items, index) })
    });
}

/// The results of `body` for each item, in the items' order.
#[inline]
#[track_caller]
pub fn map<I: Items, T: Send>(items: I, body: impl Fn(I::Item) -> T + Sync) -> Vec<T> {
    let _span = engine::Span::of_caller("par::map");
    let items = items.into_indexed();
    collect(items.count(), move |index| {
        // SAFETY: `collect` passes each index below the count once.
        body(unsafe { begin(&items, index) })
    })
}

/// Combines the results of `body` for each item. None if there are no items.
///
/// `combine` must be associative, but need not be commutative: its left argument always comes from
/// earlier items. The grouping depends on the number of items alone, so a sum of floats is the same
/// on every device.
#[inline]
#[track_caller]
pub fn reduce<I: Items, T: Send>(
    items: I,
    body: impl Fn(I::Item) -> T + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> Option<T> {
    let _span = engine::Span::of_caller("par::reduce");
    /// The most results of the first round. It gives each lane of a large GPU a few groups.
    const GROUPS: usize = 1 << 18;
    /// The results that are combined into one in each later round.
    const FAN_IN: usize = 64;

    let items = items.into_indexed();
    // SAFETY: the groups are disjoint.
    let mut results = fold_groups(
        items.count(),
        items.count().div_ceil(GROUPS),
        |index| body(unsafe { begin(&items, index) }),
        &combine,
    );
    while results.len() > FAN_IN {
        let (count, places) = (results.len(), Places::new(results.as_mut_ptr()));
        // SAFETY: the groups are disjoint, and the vector gives up its elements before they are read.
        results = unsafe {
            results.set_len(0);
            fold_groups(count, FAN_IN, |index| places.at(index).read(), &combine)
        };
    }
    results.into_iter().reduce(combine)
}

/// The item at `index`, which the message of a panic names from now on.
///
/// # Safety
///
/// As [`Indexed::get`].
#[inline(always)]
pub(super) unsafe fn begin<I: Indexed>(items: &I, index: usize) -> I::Item {
    engine::begin_item(index);
    // SAFETY: the caller's promise.
    unsafe { items.get(index) }
}

/// Combines each run of `size` values, calling `value` once with each index below `count`.
#[inline]
fn fold_groups<T: Send>(
    count: usize,
    size: usize,
    value: impl Fn(usize) -> T + Sync,
    combine: &(impl Fn(T, T) -> T + Sync),
) -> Vec<T> {
    /// The values of each group in one pass. A panic cancels the later passes.
    const PASS: usize = 1024;

    let groups: usize = count.div_ceil(size.max(1));
    let mut results: Vec<T> = Vec::with_capacity(groups);
    for done in (0..size).step_by(PASS) {
        let (places, value) = (Places::new(results.as_mut_ptr()), &value);
        engine::run(groups, move |group| {
            let first = group * size;
            let length = size.min(count - first).min(done.saturating_add(PASS));
            // SAFETY: each pass gives a group's place to one call, which leaves a value in it.
            unsafe {
                let (start, next) = match done {
                    0 => (value(first), 1),
                    _ => (places.at(group).read(), done.min(length)),
                };
                let rest = first + next..first + length;
                let result = rest.fold(start, |left, index| combine(left, value(index)));
                places.at(group).write(result);
            }
        });
    }
    // SAFETY: there was a pass if there is a group, and the engine returns only if all calls returned.
    unsafe { results.set_len(groups) };
    results
}

/// Calls `value` once with each index below `count`.
#[inline]
pub(super) fn collect<T: Send>(count: usize, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut results: Vec<T> = Vec::with_capacity(count);
    let places = Places::new(results.as_mut_ptr());
    // SAFETY: the engine passes each index below the capacity once, and returns only if all returned.
    unsafe {
        engine::run(count, move |index| places.at(index).write(value(index)));
        results.set_len(count);
    }
    results
}

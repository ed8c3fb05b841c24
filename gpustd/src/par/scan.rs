//! Running totals.

use std::mem::ManuallyDrop;
use std::ptr;

use super::each::{for_each_mut, map};
use super::items::chunks_mut;
use crate::blocks::chain::FAN;
use crate::blocks::scan::{add_up, total};

/// Replaces each item by its combination with all before it.
///
/// `combine` must be associative, but need not be commutative: its left argument always comes from
/// earlier items. The grouping depends on the number of items alone, so sums of floats are the same on
/// every device. If it panics, each item has some value that it was given or that `combine` returned.
///
/// ```
/// let mut lengths = [3, 1, 4, 1];
/// gpustd::par::scan(&mut lengths, |sum, length| sum + length);
/// assert_eq!(lengths, [3, 4, 8, 9]);
/// ```
#[inline]
#[track_caller]
pub fn scan<T: Send + Sync>(items: &mut [T], combine: impl Fn(&T, &T) -> T + Sync) {
    let _span = super::engine::Span::of_caller("par::scan");
    #[cfg(target_os = "cuda")]
    if super::tiles::scan(items, &combine) {
        return;
    }
    scan_level(items, &combine);
}

/// Scans level by level, grouping the items as [blocks do](crate::blocks::scan). Returns the running totals
/// of each higher level, the highest first.
fn scan_level<T: Send + Sync>(
    items: &mut [T],
    combine: &(impl Fn(&T, &T) -> T + Sync),
) -> Vec<Vec<T>> {
    if items.is_empty() {
        return Vec::new();
    }
    let mut totals: Vec<T> = map(items.as_chunks().0, move |run| total(run, combine));
    let mut levels: Vec<Vec<T>> = scan_level(&mut totals, combine);
    levels.push(totals);
    let higher: &[Vec<T>] = &levels;
    for_each_mut(chunks_mut(items, FAN), move |number, run| {
        // A run goes on from the highest node that ends just before it.
        let before: Option<&T> = (number != 0).then(|| {
            let up: u32 = number.trailing_zeros() / FAN.ilog2();
            &higher[higher.len() - 1 - up as usize][(number >> (up * FAN.ilog2())) - 1]
        });
        if let Some(mut held) = Held::take(run) {
            return add_up(&mut held.run.0, before, combine);
        }
        add_up(run, before, combine);
    });
    levels
}

#[repr(C, align(16))]
struct Aligned<T>([T; FAN]);

/// A run of small items that has been moved into registers, and goes back when this is dropped. A GPU
/// stores 16 bytes in about the time of one.
struct Held<'a, T> {
    run: ManuallyDrop<Aligned<T>>,
    home: &'a mut Aligned<T>,
}

impl<'a, T> Held<'a, T> {
    #[inline(always)]
    fn take(run: &'a mut [T]) -> Option<Self> {
        let home: *mut Aligned<T> = run.as_mut_ptr().cast();
        // SAFETY: a whole run has no padding. It is never forgotten, and `home` is not used until then.
        (size_of::<T>() <= 8 && run.len() == FAN && home.is_aligned()).then(|| unsafe {
            Self {
                run: ManuallyDrop::new(home.read()),
                home: &mut *home,
            }
        })
    }
}

impl<T> Drop for Held<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this moves the run back, over the copy that it left.
        unsafe { ptr::copy_nonoverlapping(&*self.run, self.home, 1) };
    }
}

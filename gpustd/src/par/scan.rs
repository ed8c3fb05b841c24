//! Running totals.

use std::mem::ManuallyDrop;
use std::ptr;

use super::each::{for_each_mut, map};
use super::items::chunks_mut;

/// The items that one lane goes through. Few, so that the lanes of a warp share cache lines.
const TILE: usize = 16;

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
    scan_with(items, &combine);
}

fn scan_with<T: Send + Sync>(items: &mut [T], combine: &(impl Fn(&T, &T) -> T + Sync)) {
    // Nothing follows the last tile, so it needs no total.
    let Some((_, others)) = items.split_last() else {
        return;
    };
    let mut totals: Vec<T> = map(others.as_chunks::<TILE>().0, move |tile| {
        let rest = tile[2..].iter();
        rest.fold(combine(&tile[0], &tile[1]), |sum, item| combine(&sum, item))
    });
    scan_with(&mut totals, combine);
    let totals: &[T] = &totals;
    for_each_mut(chunks_mut(items, TILE), move |number, tile| {
        let add_up = |tile: &mut [T]| {
            if let Some(before) = totals.get(number.wrapping_sub(1)) {
                tile[0] = combine(before, &tile[0]);
            }
            (1..tile.len()).for_each(|index| tile[index] = combine(&tile[index - 1], &tile[index]))
        };
        if let Some(mut held) = Held::take(tile) {
            return add_up(&mut held.tile.0);
        }
        // With a known length, all the loads can come first.
        match tile.first_chunk_mut::<TILE>() {
            Some(whole) => add_up(whole),
            None => add_up(tile),
        }
    });
}

#[repr(C, align(16))]
struct Aligned<T>([T; TILE]);

/// A tile of small items that has been moved into registers, and goes back when this is dropped. A GPU
/// stores 16 bytes in about the time of one.
struct Held<'a, T> {
    tile: ManuallyDrop<Aligned<T>>,
    home: &'a mut Aligned<T>,
}

impl<'a, T> Held<'a, T> {
    #[inline(always)]
    fn take(tile: &'a mut [T]) -> Option<Self> {
        let home: *mut Aligned<T> = tile.as_mut_ptr().cast();
        // SAFETY: a whole tile has no padding. It is never forgotten, and `home` is not used until then.
        (size_of::<T>() <= 8 && tile.len() == TILE && home.is_aligned()).then(|| unsafe {
            Self {
                tile: ManuallyDrop::new(home.read()),
                home: &mut *home,
            }
        })
    }
}

impl<T> Drop for Held<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this moves the tile back, over the copy that it left.
        unsafe { ptr::copy_nonoverlapping(&*self.tile, self.home, 1) };
    }
}

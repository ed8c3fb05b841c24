//! A stable merge sort, in which every lane has work in every pass. Its caller runs the passes.
//!
//! A pass merges pairs of sorted runs from one buffer into the other. Its output is cut into tiles. First
//! a binary search finds where each tile's inputs start, and then each tile is merged. Between the two
//! steps the searches are known to agree, so even a comparison that is no order cannot copy an item twice.

use core::mem::{self, MaybeUninit};
use core::ptr;

/// The items that one lane merges at a time: a power of two.
const TILE: usize = 8;

/// A search in long runs misses the cache at most steps. So from this length on, one tile in each group
/// searches first, and the others need only look between two such results.
const LONG_RUN: usize = 4096;
const GROUP: usize = 32;

/// The tiles of each pass over `len` items.
#[inline(always)]
pub fn tiles(len: usize) -> usize {
    len.div_ceil(TILE)
}

#[derive(Clone, Copy)]
enum Step {
    SortTiles,
    SearchGroups,
    Search,
    Merge,
}

/// One step of the sort, for all tiles.
pub struct Pass<T> {
    len: usize,
    /// Holds every item, whatever happens in the pass.
    from: *mut T,
    to: *mut T,
    /// For each tile, how many items of its pair's left run come before it.
    taken: *mut usize,
    /// The length of the sorted runs.
    run: usize,
    step: Step,
}

impl<T> Clone for Pass<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pass<T> {}

// SAFETY: tiles move items between lanes, and several lanes' searches look at one item at once.
unsafe impl<T: Send + Sync> Sync for Pass<T> {}

/// Brings the items home, however the sort ends.
struct Sorting<T> {
    pass: Pass<T>,
    home: *mut T,
}

impl<T> Drop for Sorting<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.pass.from != self.home {
            // SAFETY: `from` holds every item.
            unsafe { ptr::copy_nonoverlapping(self.pass.from, self.home, self.pass.len) };
        }
    }
}

/// If `run` returns false or unwinds, so does this, with the items in any order.
///
/// # Safety
///
/// `items` has `len` items of a size above zero, `spare` has room for as many, and `taken` for one word a
/// tile. `run` returns true only if [`Pass::run_tile`] did so for every tile, and outlasts those calls.
#[inline(always)]
pub unsafe fn sort<T>(
    items: *mut T,
    len: usize,
    spare: *mut T,
    taken: *mut usize,
    mut run: impl FnMut(Pass<T>) -> bool,
) -> bool {
    let pass = Pass {
        len,
        from: items,
        to: spare,
        taken,
        run: TILE,
        step: Step::SortTiles,
    };
    let Sorting { pass, .. } = &mut Sorting { pass, home: items };
    while run(*pass) {
        if let Step::Merge = pass.step {
            mem::swap(&mut pass.from, &mut pass.to);
            pass.run *= 2;
        }
        pass.step = match pass.step {
            Step::SearchGroups => Step::Search,
            Step::Search => Step::Merge,
            _ if pass.run >= len => return true,
            _ if pass.run >= LONG_RUN => Step::SearchGroups,
            _ => Step::Search,
        };
    }
    false
}

impl<T> Pass<T> {
    /// Returns false if one comparison contradicted another.
    ///
    /// # Safety
    ///
    /// The tile exists, and runs once in this pass.
    #[inline(always)]
    pub unsafe fn run_tile(&self, number: usize, is_less: &impl Fn(&T, &T) -> bool) -> bool {
        let first: usize = number * TILE;
        let last: usize = (first + TILE).min(self.len);
        // SAFETY: the tile lies within the items, and is this lane's alone, as is the group of that number.
        unsafe {
            match self.step {
                Step::SortTiles => self.sort_tile(first, last, is_less),
                Step::SearchGroups if number >= tiles(self.len).div_ceil(GROUP) => {}
                Step::Search if self.run >= LONG_RUN && number.is_multiple_of(GROUP) => {}
                Step::SearchGroups | Step::Search => {
                    let (number, hint) = match self.step {
                        Step::SearchGroups => (number * GROUP, None),
                        _ => (number, (self.run >= LONG_RUN).then(|| self.hint(number))),
                    };
                    let taken: usize = self.search(number * TILE, hint, is_less);
                    self.taken.add(number).write(taken);
                }
                Step::Merge => return self.merge(number, first, last, is_less),
            }
        }
        true
    }

    /// Where the pair of runs that holds item `index` starts, where its right run does, and where it ends.
    #[inline(always)]
    fn pair(&self, index: usize) -> (usize, usize, usize) {
        let start: usize = index & !(2 * self.run - 1);
        let middle: usize = (start + self.run).min(self.len);
        (start, middle, (middle + self.run).min(self.len))
    }

    /// By swaps, so that a panic finds each item in one place.
    #[inline(always)]
    unsafe fn sort_tile(&self, first: usize, last: usize, is_less: &impl Fn(&T, &T) -> bool) {
        for end in first + 1..last {
            for index in (first + 1..end + 1).rev() {
                // SAFETY: both items lie in the tile.
                let (left, right) =
                    unsafe { (&mut *self.from.add(index - 1), &mut *self.from.add(index)) };
                if !is_less(right, left) {
                    break;
                }
                mem::swap(left, right);
            }
        }
    }

    /// The least and the most that a tile's search can find, going by those of its group and the next.
    #[inline(always)]
    unsafe fn hint(&self, number: usize) -> (usize, usize) {
        let (start, middle, end) = self.pair(number * TILE);
        let (own, next) = (number / GROUP * GROUP, number / GROUP * GROUP + GROUP);
        // SAFETY: the first tile of each group has searched, and does not write again.
        let (before, after): (usize, usize) = unsafe {
            match next * TILE < end {
                true => (*self.taken.add(own), *self.taken.add(next)),
                false => (*self.taken.add(own), middle - start),
            }
        };
        let (done, left) = ((number - own) * TILE, (next - number) * TILE);
        (
            before.max(after.saturating_sub(left)),
            after.min(before + done),
        )
    }

    /// How many items of the left run come before place `first` of the output.
    #[inline(always)]
    unsafe fn search(
        &self,
        first: usize,
        hint: Option<(usize, usize)>,
        is_less: &impl Fn(&T, &T) -> bool,
    ) -> usize {
        let (start, middle, end) = self.pair(first);
        let before: usize = first - start;
        let (mut low, mut high) = (
            before.saturating_sub(end - middle),
            before.min(middle - start),
        );
        // If the comparison is no order, the hint may be anything.
        if let Some((least, most)) = hint {
            (low, high) = (least.max(low).min(high), most.min(high));
        }
        while low < high {
            let guess: usize = low + (high - low) / 2;
            // SAFETY: the bounds keep each index within its run.
            let (left, right) = unsafe {
                (
                    &*self.from.add(start + guess),
                    &*self.from.add(middle + before - guess - 1),
                )
            };
            (low, high) = match is_less(right, left) {
                true => (low, guess),
                false => (guess + 1, high),
            };
        }
        low
    }

    /// Copies an item from one buffer to the other. A GPU stores 16 aligned bytes as fast as fewer.
    #[inline(always)]
    unsafe fn copy(&self, item: *const T, place: *mut T) {
        type Word = MaybeUninit<u128>;

        let is_aligned: bool = (self.from.addr() | self.to.addr()).is_multiple_of(16);
        // SAFETY: the caller's promise; if the buffers and the size are aligned, so is each item.
        unsafe {
            if matches!(size_of::<T>(), 16 | 32) && is_aligned {
                for word in 0..size_of::<T>() / 16 {
                    *place.cast::<Word>().add(word) = *item.cast::<Word>().add(word);
                }
            } else {
                ptr::copy_nonoverlapping(item, place, 1);
            }
        }
    }

    /// Each item is copied after its last comparison, which may have changed it.
    #[inline(always)]
    unsafe fn merge(
        &self,
        number: usize,
        first: usize,
        last: usize,
        is_less: &impl Fn(&T, &T) -> bool,
    ) -> bool {
        let (start, middle, end) = self.pair(first);
        // SAFETY: every search has ended. Neighbouring tiles share their bounds, so if no tile's run
        // backwards, no two have the same item. If one does, the others only read and copy in vain.
        unsafe {
            let taken: usize = self.taken.add(number).read();
            let taken_after: usize = match last == end {
                true => middle - start,
                false => self.taken.add(number + 1).read(),
            };
            if taken_after.wrapping_sub(taken) > last - first {
                return false;
            }
            let (mut left, left_end) = (
                self.from.add(start + taken),
                self.from.add(start + taken_after),
            );
            let mut right: *mut T = self.from.add(middle + (first - start - taken));
            let right_end: *mut T = self.from.add(middle + (last - start - taken_after));
            for place in first..last {
                let is_right: bool =
                    left == left_end || right != right_end && is_less(&*right, &*left);
                self.copy(if is_right { right } else { left }, self.to.add(place));
                (left, right) = (
                    left.add(usize::from(!is_right)),
                    right.add(usize::from(is_right)),
                );
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::vec::Vec;

    use super::*;

    fn mix(seed: usize) -> u64 {
        let seed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (seed ^ seed >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 20
    }

    fn sort_by(items: &mut [[u64; 2]], is_less: impl Fn(&[u64; 2], &[u64; 2]) -> bool) -> bool {
        let len = items.len();
        let (mut spare, mut taken) = (Vec::with_capacity(len), Vec::with_capacity(tiles(len)));
        let (items, spare, taken) = (items.as_mut_ptr(), spare.as_mut_ptr(), taken.as_mut_ptr());
        // SAFETY: there is room, and each tile runs once. Backwards, so that none relies on an earlier one.
        unsafe {
            let run = |pass: Pass<_>| {
                (0..tiles(len))
                    .rev()
                    .all(|tile| pass.run_tile(tile, &is_less))
            };
            sort(items, len, spare, taken, run)
        }
    }

    #[test]
    fn long_runs_are_merged_stably_at_any_alignment() {
        let keys: [fn(usize) -> u64; 4] = [mix, |n| mix(n) % 5, |n| n as u64, |n| !n as u64];
        for (len, key) in [4097, 8192, 8449, 21_003]
            .into_iter()
            .flat_map(|len| keys.map(|key| (len, key)))
        {
            let mut expected: Vec<[u64; 2]> = (0..len).map(|n| [key(n), n as u64]).collect();
            let mut words: Vec<u64> = std::vec![0; 2 * len + 1];
            let items = words[len % 2..].as_chunks_mut().0;
            items.copy_from_slice(&expected);
            assert!(sort_by(items, |left, right| left[0] < right[0]));
            expected.sort_by_key(|item| item[0]);
            assert!(*items == expected, "{len}");
        }
    }

    #[test]
    fn a_comparison_that_turns_bad_in_a_long_run_loses_no_item() {
        let original: Vec<[u64; 2]> = (0..9000).map(|n| [mix(n), n as u64]).collect();
        let sort_with_lies = |items: &mut [[u64; 2]], from: usize| {
            let count = Cell::new(0);
            sort_by(items, |left, right| match count.replace(count.get() + 1) {
                number if number < from => left[0] < right[0],
                number => mix(number).is_multiple_of(2),
            });
            count.get()
        };
        let comparisons = sort_with_lies(&mut original.clone(), usize::MAX);
        for from in (comparisons - 30_000..comparisons).step_by(997) {
            let mut items = original.clone();
            sort_with_lies(&mut items, from);
            items.sort_by_key(|item| item[1]);
            assert!(items == original, "{from}");
        }
    }
}

//! A stable merge sort, in which every lane has work in every pass. Its caller runs the passes.
//!
//! A pass merges pairs of sorted runs from one buffer into the other. Its output is cut into tiles. First
//! a binary search finds where each tile's inputs start, and then each tile is merged. Between the two
//! steps the searches are known to agree, so even a comparison that is no order cannot copy an item twice.

use core::{mem, ptr};

/// The items that one lane merges at a time: a power of two.
const TILE: usize = 8;

/// The tiles of each pass over `len` items.
#[inline(always)]
pub fn tiles(len: usize) -> usize {
    len.div_ceil(TILE)
}

#[derive(Clone, Copy)]
enum Step {
    SortTiles,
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
            Step::Search => Step::Merge,
            _ if pass.run < len => Step::Search,
            _ => return true,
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
        // SAFETY: the tile lies within the items, and is this lane's alone.
        unsafe {
            match self.step {
                Step::SortTiles => self.sort_tile(first, last, is_less),
                Step::Search => self.taken.add(number).write(self.search(first, is_less)),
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

    /// How many items of the left run come before place `first` of the output.
    #[inline(always)]
    unsafe fn search(&self, first: usize, is_less: &impl Fn(&T, &T) -> bool) -> usize {
        let (start, middle, end) = self.pair(first);
        let before: usize = first - start;
        let (mut low, mut high) = (
            before.saturating_sub(end - middle),
            before.min(middle - start),
        );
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
                ptr::copy_nonoverlapping(
                    if is_right { right } else { left },
                    self.to.add(place),
                    1,
                );
                (left, right) = (
                    left.add(usize::from(!is_right)),
                    right.add(usize::from(is_right)),
                );
            }
        }
        true
    }
}

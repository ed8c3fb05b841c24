//! A stable merge sort, in which every lane has work in every pass.
//!
//! A pass merges pairs of sorted runs from one buffer into the other. Its output is cut into tiles. First
//! a binary search finds where each tile's inputs start, and then each tile is merged. Between the two
//! steps the searches are known to agree, so even a comparison that is no order cannot copy an item twice.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::{mem, ptr};

use gpustd_libc::kernel::pool::is_pool_lane;

use crate::auto::MaybeSync;
use crate::grid::{self, Items};
use crate::outcome::{Payload, catch, resume};
use crate::pool;

/// Below this, rayon's sort on one thread is as fast as the launches.
const FEWEST: usize = 256;

/// The items that one lane merges at a time: a power of two.
const TILE: usize = 8;

#[derive(Clone, Copy)]
enum Step {
    SortTiles,
    Search,
    Merge,
}

struct Sort<'a, T, F> {
    is_less: &'a F,
    len: usize,
    /// Holds every item, whatever happens in a pass.
    from: *mut T,
    to: *mut T,
    /// For each tile, how many items of its pair's left run come before it.
    taken: *mut usize,
    /// The length of the sorted runs.
    run: usize,
    step: Step,
    has_failed: AtomicBool,
    /// The first panic, or null.
    payload: AtomicPtr<Payload>,
}

// SAFETY: `sort` makes one only for items that are `Sync` too.
unsafe impl<T: Send, F: Sync> Sync for Sort<'_, T, F> {}

/// Returns false, with the items in any order, if rayon should sort them itself. `threads` starts the pool.
pub fn sort<T: Send, F: Fn(&T, &T) -> bool + Sync>(
    items: &mut [T],
    is_less: &F,
    threads: fn() -> usize,
) -> bool {
    // Several lanes' searches look at one item at once.
    if !T::IS_SYNC || size_of::<T>() == 0 || items.len() < FEWEST || is_pool_lane() {
        return false;
    }
    threads();
    let len: usize = items.len();
    let tiles: usize = len.div_ceil(TILE);
    let (mut spare, mut taken): (Vec<T>, Vec<usize>) = (Vec::new(), Vec::new());
    if pool::for_kernel(grid::kernel::<Sort<'_, T, F>>()).is_none()
        || spare.try_reserve_exact(len).is_err()
        || taken.try_reserve_exact(tiles).is_err()
    {
        return false;
    }
    let home: *mut T = items.as_mut_ptr();
    let mut sort = Sort {
        is_less,
        len,
        from: home,
        to: spare.as_mut_ptr(),
        taken: taken.as_mut_ptr(),
        run: TILE,
        step: Step::SortTiles,
        has_failed: AtomicBool::new(false),
        payload: AtomicPtr::new(ptr::null_mut()),
    };
    let is_sorted: bool = sort.passes().is_some();
    // SAFETY: `from` holds every item, and a payload was boxed by `fail`.
    unsafe {
        if sort.from != home {
            ptr::copy_nonoverlapping(sort.from, home, len);
        }
        if let Some(payload) = sort.payload.into_inner().as_mut() {
            resume(*Box::from_raw(payload));
        }
    }
    is_sorted
}

impl<T: Send, F: Fn(&T, &T) -> bool + Sync> Sort<'_, T, F> {
    /// None if a comparison panicked, or contradicted another.
    fn passes(&mut self) -> Option<()> {
        self.all_tiles(Step::SortTiles)?;
        while self.run < self.len {
            self.all_tiles(Step::Search)?;
            self.all_tiles(Step::Merge)?;
            mem::swap(&mut self.from, &mut self.to);
            self.run *= 2;
        }
        Some(())
    }

    #[inline(never)]
    fn all_tiles(&mut self, step: Step) -> Option<()> {
        self.step = step;
        // SAFETY: `passes` takes the steps in order, and stops at a failure.
        unsafe { grid::each(self, self.len.div_ceil(TILE)) };
        (!*self.has_failed.get_mut()).then_some(())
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
    fn sort_tile(&self, items: &mut [T]) {
        for end in 1..items.len() {
            let mut index: usize = end;
            while index > 0 && (self.is_less)(&items[index], &items[index - 1]) {
                items.swap(index, index - 1);
                index -= 1;
            }
        }
    }

    /// How many items of the left run come before place `first` of the output.
    #[inline(always)]
    unsafe fn search(&self, first: usize) -> usize {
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
            (low, high) = match (self.is_less)(right, left) {
                true => (low, guess),
                false => (guess + 1, high),
            };
        }
        low
    }

    /// Each item is copied after its last comparison, which may have changed it.
    #[inline(always)]
    unsafe fn merge(&self, number: usize, first: usize, last: usize) {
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
                return self.has_failed.store(true, Relaxed);
            }
            let (mut left, left_end) = (
                self.from.add(start + taken),
                self.from.add(start + taken_after),
            );
            let mut right: *mut T = self.from.add(middle + (first - start - taken));
            let right_end: *mut T = self.from.add(middle + (last - start - taken_after));
            for place in first..last {
                let is_right: bool =
                    left == left_end || right != right_end && (self.is_less)(&*right, &*left);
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
    }

    #[cold]
    #[inline(never)]
    fn fail(&self, payload: Payload) {
        self.has_failed.store(true, Relaxed);
        let payload: *mut Payload = Box::into_raw(Box::new(payload));
        if self
            .payload
            .compare_exchange(ptr::null_mut(), payload, Relaxed, Relaxed)
            .is_err()
        {
            // SAFETY: it was not handed over.
            let payload: Box<Payload> = unsafe { Box::from_raw(payload) };
            mem::forget(catch(|| drop(payload)));
        }
    }
}

/// The items are the tiles. Each runs once in each step.
impl<T: Send, F: Fn(&T, &T) -> bool + Sync> Items for Sort<'_, T, F> {
    #[inline(always)]
    unsafe fn run(&self, number: usize) {
        let first: usize = number * TILE;
        let last: usize = (first + TILE).min(self.len);
        // SAFETY: the tile lies within the items, and is this lane's alone.
        let outcome = catch(|| unsafe {
            match self.step {
                Step::SortTiles => self.sort_tile(std::slice::from_raw_parts_mut(
                    self.from.add(first),
                    last - first,
                )),
                Step::Search => self.taken.add(number).write(self.search(first)),
                Step::Merge => self.merge(number, first, last),
            }
        });
        outcome.unwrap_or_else(|payload| self.fail(payload));
    }
}

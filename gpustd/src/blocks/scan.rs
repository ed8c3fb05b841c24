//! Running totals, with each item read and written once.
//!
//! The items are cut into runs of [`FAN`], their totals are cut likewise, and so on. A tile holds three such
//! levels in shared memory, and the [chain](super::chain) has the others.

use core::mem::MaybeUninit;
use core::{ptr, slice};

use super::chain::{FAN, LANES, Link};
use super::{HELD, TILE, WARP, each_held, room};
use crate::device::Lane;

/// The runs of a tile's lowest level.
const RUNS: usize = TILE / FAN;

/// The total of a run.
#[inline(always)]
pub fn total<T>(run: &[T; FAN], combine: &impl Fn(&T, &T) -> T) -> T {
    let rest = run[2..].iter();
    rest.fold(combine(&run[0], &run[1]), |sum, item| combine(&sum, item))
}

/// Turns a run into running totals that go on from `before`.
#[inline(always)]
pub fn add_up<T>(run: &mut [T], before: Option<&T>, combine: &impl Fn(&T, &T) -> T) {
    let add = |run: &mut [T]| {
        if let (Some(before), [first, ..]) = (before, &mut *run) {
            *first = combine(before, first);
        }
        (1..run.len()).for_each(|index| run[index] = combine(&run[index - 1], &run[index]))
    };
    // With a known length, all the loads can come first.
    match run.first_chunk_mut::<FAN>() {
        Some(whole) => add(whole),
        None => add(run),
    }
}

/// One level of a tile. It skips a place after every 32, so that a warp's runs start in different banks.
struct Level<T> {
    start: *mut T,
    len: usize,
}

impl<T> Level<T> {
    #[inline(always)]
    fn at(&self, index: usize) -> *mut T {
        self.start.wrapping_add(index + index / WARP)
    }

    /// The level of this one's totals. This one has room for `capacity` items.
    #[inline(always)]
    fn above(&self, capacity: usize) -> Self {
        Self {
            start: self.at(capacity),
            len: self.len / FAN,
        }
    }

    /// The total of run `number`, if that is whole.
    #[inline(always)]
    unsafe fn total(&self, number: usize, combine: &impl Fn(&T, &T) -> T) -> Option<T> {
        // SAFETY: the caller has seen the level filled.
        (number < self.len / FAN).then(|| total(unsafe { &*self.at(number * FAN).cast() }, combine))
    }

    /// Adds up run `number`, if it exists.
    #[inline(always)]
    unsafe fn add_up(&self, number: usize, before: Option<T>, combine: &impl Fn(&T, &T) -> T) {
        let len: usize = self.len.saturating_sub(number * FAN).min(FAN);
        // SAFETY: the caller has the run to itself.
        let run: &mut [T] = unsafe { slice::from_raw_parts_mut(self.at(number * FAN), len) };
        add_up(run, before.as_ref(), combine);
    }
}

/// Replaces each of the tile's items by its combination with all before it.
///
/// # Safety
///
/// See [the module](super) and `Link::join`. The job has the items to itself, and `combine` does not show its
/// arguments' addresses to another block.
#[inline(always)]
pub unsafe fn tile<T>(
    lane: Lane,
    link: Link,
    items: *mut T,
    is_ordered: bool,
    combine: &impl Fn(&T, &T) -> T,
) {
    let (own, (first, len)) = (lane.index_in_block() % LANES, link.items());
    let start: *mut T = room(lane);
    let low: Level<T> = Level { start, len };
    // As offsets that are known, these need no register each.
    let home = |round: usize| items.wrapping_add(first + own).wrapping_add(round * LANES);
    let staged = |round: usize| low.at(own).wrapping_add(round * (LANES + LANES / WARP));
    // SAFETY: the caller's promise.
    unsafe {
        carry(own, len, home, staged);
        lane.sync_block();
        let join = |total: Option<T>| link.join(lane, total, is_ordered, combine);
        scan_levels(lane, &low, combine, join);
        lane.sync_block();
        carry(own, len, staged, home);
    }
}

/// Moves a lane's share of `len` items, one in each round, so that a warp moves neighbours.
#[inline(always)]
unsafe fn carry<T>(
    own: usize,
    len: usize,
    from: impl Fn(usize) -> *mut T,
    to: impl Fn(usize) -> *mut T,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if len == TILE {
            for batch in 0..TILE / (HELD * LANES) {
                let round = |index: usize| batch * HELD + index;
                let mut held: [MaybeUninit<T>; HELD] = [const { MaybeUninit::uninit() }; HELD];
                each_held!(index => { held[index].write(from(round(index)).read()); });
                each_held!(index => { to(round(index)).write(held[index].assume_init_read()) });
            }
        } else {
            for round in 0..len.saturating_sub(own).div_ceil(LANES) {
                to(round).write(from(round).read());
            }
        }
    }
}

/// `join` takes the tile's total from the first lane, and gives it what comes before.
#[inline(always)]
unsafe fn scan_levels<T>(
    lane: Lane,
    low: &Level<T>,
    combine: &impl Fn(&T, &T) -> T,
    join: impl FnOnce(Option<T>) -> Option<T>,
) {
    let own: usize = lane.index_in_block() % LANES;
    let middle: Level<T> = low.above(TILE);
    let top: Level<T> = middle.above(RUNS);
    // SAFETY: a barrier follows each step, and only places that a step has filled are read.
    unsafe {
        for run in (0..RUNS / LANES).map(|round| round * LANES + own) {
            if let Some(total) = low.total(run, combine) {
                middle.at(run).write(total);
            }
        }
        lane.sync_block();
        let mut total: Option<T> = None;
        if own < WARP {
            if let Some(total) = middle.total(own, combine) {
                top.at(own).write(total);
            }
            lane.sync_warp();
            total = top.total(own, combine);
        }
        let earlier: Option<T> = join(total);
        // A run goes on from the highest node that ends just before it.
        let before = |level: &Level<T>, number: usize| match number {
            0 => ptr::read(&earlier),
            _ => (number <= level.len).then(|| level.at(number - 1).read()),
        };
        if own < WARP {
            if own == 0 {
                top.add_up(0, ptr::read(&earlier), combine);
            }
            lane.sync_warp();
            if own < FAN {
                middle.add_up(own, before(&top, own), combine);
            }
        }
        lane.sync_block();
        for run in (0..RUNS / LANES).map(|round| round * LANES + own) {
            let before: Option<T> = match run % FAN {
                0 => before(&top, run / FAN),
                _ => before(&middle, run),
            };
            low.add_up(run, before, combine);
        }
    }
}

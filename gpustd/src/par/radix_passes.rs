//! The radix sort's work on a device, where the lanes of a block share it.
//!
//! Each block has one stretch of the numbers. For each byte, the blocks first count their digits. Then each
//! goes through its stretch tile by tile: it orders a tile in shared memory, so that numbers with the same
//! digit leave together.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{mem, ptr};

use gpustd_libc::kernel::par_lanes;

use super::{engine, grid};
use crate::device::{Lane, Shared, Word, shared};

const WARP: usize = 32;
/// A block has a lane for each digit.
const DIGITS: usize = 256;
const WARPS: usize = DIGITS / WARP;
/// The numbers that a lane holds at a time.
const HELD: usize = 16;
const TILE: usize = DIGITS * HELD;

/// A comparison sort of fewer numbers is as fast.
const FEWEST: usize = 2 * TILE;

/// Blocks need more room than `par`'s lanes. If threads leave them none, another sort must do.
const PATIENCE: Duration = Duration::from_millis(20);

/// Runs the statements with each number below `HELD` as a constant, so that arrays stay in registers.
macro_rules! each_held {
    ($index:ident => $body:block) => {
        each_held!($index, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident, $body:block, $($number:literal)*) => {$({
        let $index: usize = $number;
        $body
    })*};
}

#[derive(Clone, Copy)]
struct Pass<T> {
    from: *mut T,
    to: *mut T,
    len: usize,
    /// The numbers of each block: whole tiles, and fewer than 2^32.
    stretch: usize,
    shift: u32,
    /// For each block, how often each digit occurs in it.
    counts: *mut u32,
    /// The bits in which any rank differs from the first.
    varying: *const AtomicU64,
}

// SAFETY: lanes read `from`, and no two write the same place.
unsafe impl<T> Sync for Pass<T> {}

/// Returns false, with the numbers in any order, if they are too few or the device has no room.
pub fn sort<T: Word>(numbers: &mut [T]) -> bool {
    let len: usize = numbers.len();
    if len < FEWEST || engine::is_nested() {
        return false;
    }
    let most_blocks: usize = (par_lanes() as usize / DIGITS).max(len >> 30);
    let stretch: usize = len.div_ceil(most_blocks).next_multiple_of(TILE);
    let blocks: usize = len.div_ceil(stretch);
    let (mut spare, mut counts) = (Vec::with_capacity(len), Vec::with_capacity(blocks * DIGITS));
    let varying = AtomicU64::new(0);
    let mut pass: Pass<T> = Pass {
        from: numbers.as_mut_ptr(),
        to: spare.as_mut_ptr(),
        len,
        stretch,
        shift: 0,
        counts: counts.as_mut_ptr(),
        varying: &raw const varying,
    };
    let (home, shape) = (pass.from, ((blocks as u32).into(), (DIGITS as u32).into()));
    let is_sorted: bool = (0..8 * size_of::<T>() as u32).step_by(8).all(|shift| {
        let is_needed = || (varying.load(Relaxed) >> shift) as u8 != 0;
        pass.shift = shift;
        if shift != 0 && !is_needed() {
            return true;
        }
        // SAFETY: the shape is the one that the steps are written for, and counting comes first.
        unsafe {
            let count = move |lane: Lane| { pass }.count(lane);
            let scatter = move |lane: Lane| { pass }.scatter(lane);
            if grid::run(shape.0, shape.1, &count, Some(PATIENCE)).is_err() {
                return false;
            } else if !is_needed() {
                return true;
            } else if grid::run(shape.0, shape.1, &scatter, Some(PATIENCE)).is_err() {
                return false;
            }
        }
        mem::swap(&mut pass.from, &mut pass.to);
        true
    });
    if pass.from != home {
        // SAFETY: `from` holds every number.
        unsafe { ptr::copy_nonoverlapping(pass.from, home, len) };
    }
    is_sorted
}

/// The sum of the values of the block's earlier lanes. `sums` has room for a value of each warp.
#[inline(always)]
fn sum_before<W: Word + std::ops::Add<Output = W> + Default>(
    lane: Lane,
    value: W,
    sums: Shared<W>,
) -> W {
    let (warp, place) = (lane.index_in_block() / WARP % WARPS, lane.index_in_warp());
    let mut sum: W = value;
    for by in [1, 2, 4, 8, 16] {
        let earlier: W = lane.shuffle_up(sum, by);
        sum = if place >= by { sum + earlier } else { sum };
    }
    if place == 31 {
        sums.set(warp, sum);
    }
    lane.sync_block();
    let within: W = lane.shuffle_up(sum, 1);
    let within: W = if place == 0 { W::default() } else { within };
    (0..WARPS).fold(within, |sum, other| match other < warp {
        true => sum + sums.get(other),
        false => sum,
    })
}

impl<T: Word> Pass<T> {
    /// What stands for a number past the end. It has the last digit, and comes last in its tile.
    const PADDING: u64 = u64::MAX >> (64 - 8 * size_of::<T>());

    #[inline(always)]
    fn digit(&self, rank: u64) -> usize {
        match size_of::<T>() {
            8 => (rank >> self.shift) as usize % DIGITS,
            _ => (rank as u32 >> self.shift) as usize % DIGITS,
        }
    }

    /// The ranks that a lane holds of the tile at `start`. Each warp has one run of the tile.
    #[inline(always)]
    unsafe fn load(&self, lane: Lane, start: usize) -> [u64; HELD] {
        let own: usize = lane.index_in_block();
        let first: usize = start + own / WARP * WARP * HELD + own % WARP;
        let mut ranks: [u64; HELD] = [Self::PADDING; HELD];
        // SAFETY: only numbers before the end are read.
        let read = |index: usize| unsafe { self.from.add(first + index * WARP).read() }.rank();
        if self.len - start >= TILE {
            each_held!(index => { ranks[index] = read(index) });
        } else {
            each_held!(index => {
                if first + index * WARP < self.len {
                    ranks[index] = read(index);
                }
            });
        }
        ranks
    }

    /// Where each of the block's tiles starts.
    #[inline(always)]
    fn tiles(&self, lane: Lane) -> impl Iterator<Item = usize> + use<T> {
        let start: usize = lane.block_index() * self.stretch;
        (start..self.len.min(start + self.stretch)).step_by(TILE)
    }

    /// Padding is counted too. It comes after every number, and so moves none.
    #[inline(always)]
    unsafe fn count(self, lane: Lane) {
        let counters: Shared<u32> = shared!(lane, [u32; WARPS * DIGITS]);
        let own: usize = lane.index_in_block() % DIGITS;
        (0..WARPS).for_each(|warp| counters.set(warp * DIGITS + own, 0));
        lane.sync_block();
        // SAFETY: the pass's promise; each lane has one of the counts to itself.
        unsafe {
            let (first, mut varying): (u64, u64) = (self.from.read().rank(), 0);
            for start in self.tiles(lane) {
                let ranks: [u64; HELD] = self.load(lane, start);
                let numbers: usize =
                    (self.len - start).saturating_sub(own / WARP * WARP * HELD + own % WARP);
                each_held!(index => {
                    counters.fetch_add(own / WARP * DIGITS + self.digit(ranks[index]), 1);
                    varying |= if index * WARP < numbers { ranks[index] ^ first } else { 0 };
                });
            }
            lane.sync_block();
            let counts = (0..WARPS).map(|warp| counters.get(warp * DIGITS + own));
            let place: *mut u32 = self.counts.add(lane.block_index() * DIGITS + own);
            place.write(counts.sum());
            if varying & !(*self.varying).load(Relaxed) != 0 {
                (*self.varying).fetch_or(varying, Relaxed);
            }
        }
    }

    #[inline(always)]
    unsafe fn scatter(self, lane: Lane) {
        // For each warp and digit: first a count, and then where those numbers start in the tile.
        let counters: Shared<u32> = shared!(lane, [u32; WARPS * DIGITS]);
        // For each digit, what turns a place in the tile into one in the result.
        let offsets: Shared<usize> = shared!(lane, [usize; DIGITS]);
        let sums: Shared<u32> = shared!(lane, [u32; WARPS]);
        let own: usize = lane.index_in_block() % DIGITS;
        let row: usize = own / WARP * DIGITS;
        let voters: Shared<u32> = shared!(lane, [u32; WARPS * DIGITS]);
        (0..WARPS).for_each(|warp| voters.set(warp * DIGITS + own, 0));
        // SAFETY: the pass's promise. Its barrier comes before the first vote.
        let mut next: usize = unsafe { self.first_place(lane) };
        for start in self.tiles(lane) {
            // SAFETY: the tile starts before the end.
            let ranks: [u64; HELD] = unsafe { self.load(lane, start) };
            (0..WARPS).for_each(|part| counters.set(row + part * WARP + own % WARP, 0));
            lane.sync_warp();
            let mut places: [u32; HELD] = [0; HELD];
            each_held!(index => {
                places[index] = take_turn(lane, counters, voters, row + self.digit(ranks[index]));
            });
            lane.sync_block();
            let counts: [u32; WARPS] =
                std::array::from_fn(|warp| counters.get(warp * DIGITS + own));
            let total: u32 = counts.iter().sum();
            let mut place: u32 = sum_before(lane, total, sums);
            offsets.set(own, next.wrapping_sub(place as usize));
            next += total as usize;
            for (warp, count) in counts.iter().enumerate() {
                counters.set(warp * DIGITS + own, place);
                place += count;
            }
            lane.sync_block();
            each_held!(index => { places[index] += counters.get(row + self.digit(ranks[index])) });
            let mut ordered: [u64; HELD] = [0; HELD];
            exchange(lane, &ranks, &places, 0, &mut ordered);
            if size_of::<T>() > 4 {
                lane.sync_block();
                exchange(lane, &ranks, &places, 32, &mut ordered);
            }
            let numbers: usize = self.len - start;
            each_held!(index => {
                let place: usize = index * DIGITS + own;
                let rank: u64 = ordered[index];
                let target: usize = offsets.get(self.digit(rank)).wrapping_add(place);
                if place < numbers {
                    // SAFETY: the counts give each number a place of its own.
                    unsafe { self.to.add(target).write(T::from_rank(rank)) };
                }
            });
        }
    }

    /// Where the block's first number with this lane's digit goes.
    #[inline(always)]
    unsafe fn first_place(&self, lane: Lane) -> usize {
        let (mut total, mut earlier): (usize, usize) = (0, 0);
        for block in 0..lane.grid_dim().x as usize {
            // SAFETY: every block has counted.
            let count = unsafe {
                self.counts
                    .add(block * DIGITS + lane.index_in_block())
                    .read()
            };
            total += count as usize;
            earlier += if block < lane.block_index() {
                count as usize
            } else {
                0
            };
        }
        earlier + sum_before(lane, total, shared!(lane, [usize; WARPS]))
    }
}

/// Moves 32 bits of each rank to its place in the tile, and adds those that come to this lane to `ordered`.
#[inline(always)]
fn exchange(
    lane: Lane,
    ranks: &[u64; HELD],
    places: &[u32; HELD],
    shift: u32,
    ordered: &mut [u64; HELD],
) {
    let tile: Shared<u32> = shared!(lane, [u32; TILE]);
    let own: usize = lane.index_in_block() % DIGITS;
    each_held!(index => { tile.set(places[index] as usize % TILE, (ranks[index] >> shift) as u32) });
    lane.sync_block();
    each_held!(index => { ordered[index] |= u64::from(tile.get(index * DIGITS + own)) << shift });
}

/// Counts a digit of each lane of the warp, and returns how many like it the warp had before. `place` is
/// the digit's in both arrays. `voters` gathers the lanes that have it, and is zero before and after.
#[inline(always)]
fn take_turn(lane: Lane, counters: Shared<u32>, voters: Shared<u32>, place: usize) -> u32 {
    let own: u32 = 1 << lane.index_in_warp();
    voters.fetch_add(place, own);
    lane.sync_warp();
    let (peers, before) = (voters.get(place), counters.get(place));
    lane.sync_warp();
    let earlier: u32 = (peers & (own - 1)).count_ones();
    if earlier == 0 {
        counters.set(place, before + peers.count_ones());
        voters.set(place, 0);
    }
    lane.sync_warp();
    before + earlier
}

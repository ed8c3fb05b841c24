//! The steps of the radix sort.
//!
//! The numbers are cut into stretches. For each byte, blocks first count the digits of each stretch. Then they
//! go through the stretches tile by tile: a block orders a tile in shared memory, so that numbers with the same
//! digit leave together.

use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use super::{HELD, TILE, WARP, each_held};
use crate::device::{Lane, Shared, Word, shared};

pub const DIGITS: usize = 256;
/// A block has a lane for each digit.
pub const LANES: usize = DIGITS;
const WARPS: usize = LANES / WARP;

/// The stretches of `len` numbers, on a device with that many multiprocessors. Each has some tiles, and under
/// 2^32 numbers.
pub fn stretches(len: usize, multiprocessors: usize) -> usize {
    // Each holds four blocks that count, or two that scatter. One with a thread on it holds fewer, and a
    // stretch that is left over would take as long again.
    let most: usize = 4 * (multiprocessors - multiprocessors / 64);
    len.div_ceil(stretch_len(len, most.max(len >> 30)))
}

#[inline(always)]
fn stretch_len(len: usize, stretches: usize) -> usize {
    len.div_ceil(stretches.max(1)).next_multiple_of(TILE)
}

/// The work on one byte. `len` is not zero.
#[derive(Clone, Copy)]
pub struct Pass<T> {
    pub from: *mut T,
    pub to: *mut T,
    pub len: usize,
    pub stretches: usize,
    pub shift: u32,
    /// For each stretch, how often each digit occurs in it.
    pub counts: *mut u32,
    /// The bits in which any rank differs from the first.
    pub varying: *const AtomicU64,
}

// SAFETY: lanes read `from`, and no two write the same place.
unsafe impl<T> Sync for Pass<T> {}

/// The sum of the values of the block's earlier lanes. `sums` has room for a value of each warp.
#[inline(always)]
fn sum_before<W: Word + core::ops::Add<Output = W> + Default>(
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

    /// The places of a stretch's numbers.
    #[inline(always)]
    fn numbers(&self, stretch: usize) -> Range<usize> {
        let len: usize = stretch_len(self.len, self.stretches);
        stretch * len..self.len.min((stretch + 1) * len)
    }

    /// Counts the digits, and those of the padding, which comes after every number and so moves none.
    ///
    /// # Safety
    ///
    /// See [the module](super). The pointers have room, and the job has all but `from` to itself.
    #[inline(always)]
    pub unsafe fn count(self, lane: Lane, stretch: usize) {
        let counters: Shared<u32> = shared!(lane, [u32; WARPS * DIGITS]);
        let own: usize = lane.index_in_block() % DIGITS;
        (0..WARPS).for_each(|warp| counters.set(warp * DIGITS + own, 0));
        lane.sync_block();
        // SAFETY: the pass's promise; each lane has one of the counts to itself.
        unsafe {
            let (first, mut varying): (u64, u64) = (self.from.read().rank(), 0);
            for start in self.numbers(stretch).step_by(TILE) {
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
            let place: *mut u32 = self.counts.add(stretch * DIGITS + own);
            place.write(counts.sum());
            if varying & !(*self.varying).load(Relaxed) != 0 {
                (*self.varying).fetch_or(varying, Relaxed);
            }
        }
    }

    /// Moves the numbers to `to`, in the order of their digits.
    ///
    /// # Safety
    ///
    /// As [`Self::count`], which has ended for every stretch.
    #[inline(always)]
    pub unsafe fn scatter(self, lane: Lane, stretch: usize) {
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
        let mut next: usize = unsafe { self.first_place(lane, stretch) };
        let tiles: Range<usize> = self.numbers(stretch);
        // SAFETY: the stretch starts before the end.
        let mut ranks: [u64; HELD] = unsafe { self.load(lane, tiles.start) };
        for start in tiles.clone().step_by(TILE) {
            (0..WARPS).for_each(|part| counters.set(row + part * WARP + own % WARP, 0));
            lane.sync_warp();
            let mut places: [u32; HELD] = [0; HELD];
            // For the lowest byte there is no order to keep, except that padding must come last.
            if self.shift == 0 && self.len - start >= TILE {
                each_held!(index => {
                    places[index] = counters.fetch_add(row + self.digit(ranks[index]), 1);
                });
            } else {
                each_held!(index => {
                    places[index] = take_turn(lane, counters, voters, row + self.digit(ranks[index]));
                });
            }
            lane.sync_block();
            let counts: [u32; WARPS] =
                core::array::from_fn(|warp| counters.get(warp * DIGITS + own));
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
            if start + TILE < tiles.end {
                // SAFETY: the tile starts before the end. Its loads are under way during these stores.
                ranks = unsafe { self.load(lane, start + TILE) };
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

    /// Where the stretch's first number with this lane's digit goes.
    #[inline(always)]
    unsafe fn first_place(&self, lane: Lane, stretch: usize) -> usize {
        let (mut total, mut earlier): (usize, usize) = (0, 0);
        let own: *const u32 = self.counts.wrapping_add(lane.index_in_block());
        for first in (0..self.stretches).step_by(HELD) {
            each_held!(index => {
                let other: usize = first + index;
                // SAFETY: every stretch has been counted. Without a test before each, the loads come together.
                let count: usize = unsafe { own.add(other.min(self.stretches - 1) * DIGITS).read() } as usize;
                total += if other < self.stretches { count } else { 0 };
                earlier += if other < stretch { count } else { 0 };
            });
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

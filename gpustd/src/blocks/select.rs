//! Keeping some items in their order, with each read once.

use core::mem::MaybeUninit;

use super::chain::{LANES, Link};
use super::{HELD, TILE, WARP, each_held, room};
use crate::device::{Lane, Shared, shared};

const WARPS: usize = LANES / WARP;

/// The items of each warp.
const PART: usize = TILE / WARPS;

/// Calls `take` with the index of each of the tile's items, and `put` with each value that it gives and the
/// number of all values before that one. The last tile's first lane returns the number of all.
///
/// # Safety
///
/// See [the module](super) and `Link::join`. `T` has at most 8 bytes.
#[inline(always)]
pub unsafe fn tile<T>(
    lane: Lane,
    link: Link,
    take: impl Fn(usize) -> Option<T>,
    put: impl Fn(usize, T),
) -> Option<usize> {
    let own: usize = lane.index_in_block() % LANES;
    let (warp, (start, len)) = (own / WARP, link.items());
    let staged: *mut T = room::<T>(lane).wrapping_add(warp * PART);
    let mut count: u32 = 0;
    let mut stage = |value: Option<T>| {
        let votes: u32 = lane.ballot(value.is_some());
        if let Some(value) = value {
            let place: u32 = count + (votes & ((1 << (own % WARP)) - 1)).count_ones();
            // SAFETY: the warp has a place for each of its items.
            unsafe { staged.add(place as usize).write(value) };
        }
        count += votes.count_ones();
    };
    let first: usize = warp * PART + own % WARP;
    if len == TILE {
        // Without a test before each, all the loads can come first.
        for batch in 0..PART / (HELD * WARP) {
            let first: usize = start + first + batch * HELD * WARP;
            let mut held: [MaybeUninit<Option<T>>; HELD] = [const { MaybeUninit::uninit() }; HELD];
            each_held!(index => { held[index].write(take(first + index * WARP)); });
            // SAFETY: each was written, and is read once.
            each_held!(index => { stage(unsafe { held[index].assume_init_read() }) });
        }
    } else {
        for round in 0..len.saturating_sub(warp * PART).min(PART).div_ceil(WARP) {
            let index: usize = first + round * WARP;
            stage(if index < len {
                take(start + index)
            } else {
                None
            });
        }
    }
    // SAFETY: the caller's promise. The warp has staged that many values.
    unsafe {
        let (before, all): (usize, usize) = place_warps(lane, link, count as usize);
        let mut index: u32 = (own % WARP) as u32;
        while index < count {
            put(before + index as usize, staged.add(index as usize).read());
            index += WARP as u32;
        }
        (own == 0 && link.is_last()).then_some(all)
    }
}

/// From the count of each warp's values, how many come before those, and before the next tile's.
#[inline(always)]
unsafe fn place_warps(lane: Lane, link: Link, count: usize) -> (usize, usize) {
    // First the counts, and then the sums of those before.
    let sums: Shared<usize> = shared!(lane, [usize; WARPS + 1]);
    let own: usize = lane.index_in_block() % LANES;
    if own.is_multiple_of(WARP) {
        sums.set(own / WARP + 1, count);
    }
    lane.sync_block();
    let total: Option<usize> = (own == 0).then(|| (0..WARPS).map(|warp| sums.get(warp + 1)).sum());
    // SAFETY: the caller's promise.
    let before: Option<usize> = unsafe { link.join(lane, total, false, &|a, b| a + b) };
    if own == 0 {
        sums.set(0, before.unwrap_or(0));
        (0..WARPS).for_each(|warp| sums.set(warp + 1, sums.get(warp) + sums.get(warp + 1)));
    }
    lane.sync_block();
    (sums.get(own / WARP), sums.get(WARPS))
}

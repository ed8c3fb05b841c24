//! Telling each tile the total of all before it, within one launch.
//!
//! The totals form a tree. A tile publishes its own, and the last of [`FAN`] siblings also publishes their
//! parent's. What comes before a tile is then the earlier siblings of it and of its ancestors. So it waits
//! only for earlier tiles, and the grouping does not depend on which of them is faster.

use core::hint;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, fence};

use super::{TILE, WARP};
use crate::device::{Lane, Shared, shared};

/// Blocks spend much of their time waiting, so they are small, and many fit a multiprocessor.
pub const LANES: usize = 128;
pub const FAN: usize = 16;

/// Enough for 2^48 tiles.
const LEVELS: usize = 12;

/// Beside half of a total, in a word that has been written.
const IS_SET: u64 = 1 << 32;

/// The words that a chain for `len` items needs. They start as zeros.
pub const fn words(len: usize) -> usize {
    4 * len.div_ceil(TILE)
}

/// One tile's place in a chain.
#[derive(Clone, Copy)]
pub struct Link {
    /// Two for each node. Each level has half the room of the one below.
    pub words: *mut u64,
    /// The items of all tiles.
    pub len: usize,
    pub tile: usize,
}

impl Link {
    /// The tile's first item, and how many it has.
    #[inline(always)]
    pub(super) fn items(self) -> (usize, usize) {
        (self.tile * TILE, TILE.min(self.len - self.tile * TILE))
    }

    #[inline(always)]
    pub(super) fn is_last(self) -> bool {
        self.len - self.tile * TILE <= TILE
    }

    /// The place of the tile's ancestor among its siblings.
    #[inline(always)]
    fn rank(self, level: usize) -> usize {
        (self.tile >> (FAN.ilog2() as usize * level)) % FAN
    }

    /// The words of one of those siblings.
    #[inline(always)]
    unsafe fn node<'a>(self, level: usize, rank: usize) -> &'a [AtomicU64; 2] {
        let nodes: usize = words(self.len) / 2;
        let eldest: usize = (self.tile >> (FAN.ilog2() as usize * level)) / FAN * FAN;
        // SAFETY: the caller names a node that exists.
        unsafe {
            &*self
                .words
                .add(2 * (nodes - (nodes >> level) + eldest + rank))
                .cast()
        }
    }

    #[inline(always)]
    unsafe fn publish<T>(self, level: usize, bits: u64) {
        // SAFETY: the tile's ancestors exist.
        let [low, high] = unsafe { self.node(level, self.rank(level)) };
        low.store(IS_SET | u64::from(bits as u32), Relaxed);
        if size_of::<T>() > 4 {
            high.store(IS_SET | bits >> 32, Relaxed);
        }
    }

    #[inline(always)]
    unsafe fn wait_for<T>(self, level: usize, rank: usize, is_ordered: bool) -> u64 {
        // SAFETY: the caller names a node that exists.
        let [low, high] = unsafe { self.node(level, rank) };
        loop {
            let high: u64 = if size_of::<T>() > 4 {
                high.load(Relaxed)
            } else {
                IS_SET
            };
            let low: u64 = if is_ordered {
                low.load(Acquire)
            } else {
                low.load(Relaxed)
            };
            if low & high & IS_SET != 0 {
                return high << 32 | u64::from(low as u32);
            }
            hint::spin_loop();
        }
    }

    /// Publishes the tile's total, and gives the block's first lane that of all earlier tiles, if any. With
    /// `is_ordered`, whoever gets a total also sees what was written while it was made.
    ///
    /// # Safety
    ///
    /// The [`words`] serve this job alone. The tile exists, and each earlier one has a block that has started.
    /// The whole block of [`LANES`] calls this once, and its first lane alone passes the total, unless the tile
    /// is the last. `T` has at most 8 bytes, which may be copied.
    #[inline(always)]
    pub(super) unsafe fn join<T>(
        self,
        lane: Lane,
        mut total: Option<T>,
        is_ordered: bool,
        combine: &impl Fn(&T, &T) -> T,
    ) -> Option<T> {
        const PLACES: usize = WARP + LEVELS * FAN;

        // The first warp gathers siblings there. After its places come those of each level.
        let seen: Shared<u64> = shared!(lane, [u64; PLACES]);
        let at = |place: usize| seen.as_ptr().wrapping_add(place).cast::<T>();
        let own: usize = lane.index_in_block() % LANES;
        // SAFETY: earlier siblings exist, and barriers lie between writing `seen` and reading it.
        unsafe {
            if own >= WARP {
                for place in [own, own + LANES - WARP] {
                    let (level, rank) = ((place - WARP) / FAN, place % FAN);
                    if rank < self.rank(level) {
                        seen.set(place, self.wait_for::<T>(level, rank, is_ordered));
                    }
                }
            } else if !self.is_last() {
                for level in 0.. {
                    if let Some(total) = total.take() {
                        at(FAN - 1).write(total);
                        if is_ordered {
                            fence(Release);
                        }
                        self.publish::<T>(level, seen.get(FAN - 1));
                    }
                    if self.rank(level) != FAN - 1 {
                        break;
                    }
                    if own < FAN - 1 {
                        seen.set(own, self.wait_for::<T>(level, own, is_ordered));
                    }
                    lane.sync_warp();
                    let next = |sum: T, place: usize| combine(&sum, &*at(place));
                    total = (own == 0).then(|| (1..FAN).fold(at(0).read(), next));
                    lane.sync_warp();
                }
            }
            lane.sync_block();
            if own != 0 || self.tile == 0 {
                return None;
            }
            let top: u32 = self.tile.ilog2() / FAN.ilog2();
            let mut before: T = at(WARP + top as usize * FAN).read();
            for level in (0..top + 1).rev() {
                for rank in u32::from(level == top)..self.rank(level as usize) as u32 {
                    before = combine(&before, &*at(WARP + (level * FAN as u32 + rank) as usize));
                }
            }
            Some(before)
        }
    }
}

//! A chain's words, which its own blocks clear. Another grid for that would cost a launch.

use std::hint;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::items::Places;
use crate::blocks::WARP;
use crate::device::Lane;

/// The words that a warp clears at a time.
const PIECE: usize = 32 * WARP;

pub struct Zeros {
    memory: Vec<u64>,
    places: Places<u64>,
    pieces: usize,
    claimed: AtomicUsize,
    cleared: AtomicUsize,
}

impl Zeros {
    pub fn new(words: usize) -> Self {
        let pieces: usize = words.div_ceil(PIECE);
        let mut memory: Vec<u64> = Vec::with_capacity(pieces * PIECE);
        Self {
            places: Places::new(memory.as_mut_ptr()),
            memory,
            pieces,
            claimed: AtomicUsize::new(0),
            cleared: AtomicUsize::new(0),
        }
    }

    /// A block may use them once it has called [`Self::clear`].
    pub fn places(&mut self) -> Places<u64> {
        Places::new(self.memory.as_mut_ptr())
    }

    /// Helps until every piece has a warp, and waits for those. So it never waits for a block that has not started.
    ///
    /// # Safety
    ///
    /// Every lane of a block of whole warps calls this.
    #[inline(always)]
    pub unsafe fn clear(&self, lane: Lane) {
        let own: usize = lane.index_in_block();
        while own < WARP {
            let claim: usize = if own == 0 {
                self.claimed.fetch_add(1, Relaxed)
            } else {
                0
            };
            let piece: usize = lane.shuffle(claim as u32, 0) as usize;
            if piece >= self.pieces {
                while self.cleared.load(Acquire) < self.pieces {
                    hint::spin_loop();
                }
                break;
            }
            for row in 0..PIECE / WARP {
                // SAFETY: the word is in the piece, which is this warp's alone.
                unsafe { self.places.at(piece * PIECE + row * WARP + own).write(0) };
            }
            lane.sync_warp();
            if own == 0 {
                self.cleared.fetch_add(1, Release);
            }
        }
        lane.sync_block();
    }
}

//! Algorithms whose work the lanes of a block share. `par` runs them with the program's closures, and the
//! kernels behind a `Buffer`'s methods with numbers.
//!
//! Each function does one share of a job. Every lane of a one-dimensional block calls it, and the block meets
//! at a barrier before its next share, as in [`from_first_lane`]. No lane may end early, so no closure may unwind.

pub mod chain;
pub mod radix;
pub mod scan;
pub mod select;

use crate::device::{Lane, shared};

pub const WARP: usize = crate::device::WARP_SIZE as usize;
/// The items that a lane loads at a time.
pub const HELD: usize = 16;
/// The items that a block has at a time.
pub const TILE: usize = 4096;

/// Room in shared memory for a tile of items of at most 8 bytes, and an eighth more.
#[inline(always)]
fn room<T>(lane: Lane) -> *mut T {
    const PLACES: usize = TILE + TILE / 8;
    if const { size_of::<T>() <= 4 } {
        shared!(lane, [u32; PLACES]).as_ptr().cast()
    } else {
        shared!(lane, [u64; PLACES]).as_ptr().cast()
    }
}

/// What `value` gives on the block's first lane. The block meets at a barrier before the next call.
#[inline(always)]
pub fn from_first_lane(lane: Lane, value: impl FnOnce() -> usize) -> usize {
    let common = shared!(lane, [usize; 1]);
    if lane.index_in_block() == 0 {
        common.set(0, value());
    }
    lane.sync_block();
    common.get(0)
}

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

use each_held;

/// How a `Buffer`'s `scan` and `reduce` combine two numbers.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Operation {
    /// Integers wrap.
    Sum,
    /// Integers wrap.
    Product,
    /// A NaN is passed over, as by `f32::min`.
    Min,
    /// A NaN is passed over, as by `f32::max`.
    Max,
}

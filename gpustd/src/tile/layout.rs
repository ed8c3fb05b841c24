//! Where a tile's elements lie. It is the same on every device, and is what Hopper's hardware wants.
//!
//! In shared memory, an operand is cut into *panels* whose rows have 128 bytes. Within a row, the place of each 16 bytes
//! is mixed with the row's number, so that a column lies in all banks.
//!
//! In registers, each warp has 16 rows of every *band* of 128. Of those, a lane has two that are 8 apart, and in them
//! two neighbours of every 8 columns.

use crate::device::primitive;
use crate::kernel::options::tile_lanes;

/// The bytes of a panel's row.
pub const LINE: u32 = 128;
/// A tile's sizes are multiples of this, and the copy engine fetches this many rows of a panel at a time.
pub const GRAIN: u32 = 64;
pub const BAND: usize = 128;

/// For each band, a lane's elements. Only the first half of each array is used, as its length cannot be computed.
pub type Held<const C: usize> = [[f32; C]; 2];

/// The lanes of a block whose tile has `R` rows.
#[inline(always)]
pub const fn lanes<const R: usize>() -> u32 {
    tile_lanes(R as u32)
}

/// The lane's place in such a block.
#[inline(always)]
pub fn lane<const R: usize>() -> u32 {
    // SAFETY: only a lane has a `Block`, whose lanes all lie along x.
    unsafe { primitive::register(0) % lanes::<R>() }
}

/// The first row and column that the lane has of a tile in registers.
#[inline(always)]
pub fn corner<const R: usize>() -> (u32, u32) {
    let lane: u32 = lane::<R>();
    (lane / 32 * 16 + lane % 32 / 4, lane % 4 * 2)
}

/// The offset of a byte of a row, in an operand that has `rows`.
#[inline(always)]
pub fn offset(rows: u32, row: u32, byte: u32) -> u32 {
    (byte / LINE * rows + row) * LINE + ((byte % LINE) ^ (row % 8 * 16))
}

/// Calls `each` with 0, `BY` and so on below `END`, without a loop. An array stays in registers only if its indices
/// are constants.
#[inline(always)]
pub fn unrolled<const END: usize, const BY: usize>(mut each: impl FnMut(usize)) {
    macro_rules! steps {
        ($($step:literal)*) => {$(
            if const { END.div_ceil(BY) > $step } {
                each($step * BY);
            }
        )*};
    }
    const { assert!(END <= 32 * BY) };
    each(0);
    steps!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
}

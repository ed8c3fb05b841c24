//! A table of sizes, rewritten in place so that the sum of all before any entry takes a few loads.
//!
//! An entry is a *unit* of the lowest level, and 32 units are one of the next. The last entry of each
//! whole unit holds the sum from the start of the unit above it. Sums saturate.

use super::each::{Items, each};

const FAN_BITS: u32 = 5;
const FAN: usize = 1 << FAN_BITS;

/// An item adds up the units of one unit of the next level.
#[derive(Clone, Copy)]
struct Level {
    table: *mut usize,
    units: usize,
    /// A unit has two to this power entries.
    shift: u32,
}

impl Items for Level {
    #[inline(always)]
    unsafe fn run(&self, index: usize) {
        let mut sum: usize = 0;
        for unit in index * FAN..self.units.min((index + 1) * FAN) {
            // SAFETY: the unit is whole, and this item's alone.
            unsafe {
                let last: *mut usize = self.table.add(((unit + 1) << self.shift) - 1);
                sum = sum.saturating_add(last.read());
                last.write(sum);
            }
        }
    }
}

/// Rewrites the table, and returns its total.
///
/// # Safety
///
/// The table holds `count` sizes.
pub unsafe fn accumulate(table: *mut usize, count: usize) -> usize {
    let (mut units, mut shift): (usize, u32) = (count, 0);
    while units > 1 {
        let level = Level {
            table,
            units,
            shift,
        };
        // SAFETY: the caller's promise.
        unsafe { each(level, units.div_ceil(FAN)) };
        (units, shift) = (units / FAN, shift + FAN_BITS);
    }
    // SAFETY: the table has been rewritten.
    unsafe { before(table, count) }
}

/// The sum of the sizes before entry `index`.
///
/// # Safety
///
/// [`accumulate`] has rewritten the table, and `index` is at most its count.
#[inline(always)]
pub unsafe fn before(table: *const usize, index: usize) -> usize {
    let (mut units, mut shift, mut sum): (usize, u32, usize) = (index, 0, 0);
    while units != 0 {
        if !units.is_multiple_of(FAN) {
            // SAFETY: the entry is before `index`.
            sum = sum.saturating_add(unsafe { table.add((units << shift) - 1).read() });
        }
        (units, shift) = (units / FAN, shift + FAN_BITS);
    }
    sum
}

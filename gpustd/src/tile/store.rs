//! Writing a tile to the output.
//!
//! In registers, a lane's elements are scattered. So each warp lays out 16 rows by 64 columns in shared memory, and its
//! lanes then take runs of 16 bytes.

use super::crew::{Crew, shared};
use super::layout::{BAND, lane, lanes, unrolled};
use super::{Extent, Number, Tile};
use crate::device::primitive;

const ROWS: u32 = 16;
const COLUMNS: usize = 64;
/// The numbers from one row to the next, which keeps rows in different banks.
const STRIDE: u32 = COLUMNS as u32 + 8;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Aligned<T>(T);

/// A warp's part of the tile.
struct Patch<'a, T, F> {
    output: Extent,
    first: *mut T,
    staged: *mut f32,
    /// Its corner in the output.
    row: u32,
    column: u32,
    lane: u32,
    finish: &'a F,
}

impl<T: Number, F: Fn(f32, usize, usize) -> f32> Patch<'_, T, F> {
    #[inline(always)]
    fn staged(&self, row: u32, column: u32) -> *mut f32 {
        self.staged.wrapping_add((row * STRIDE + column) as usize)
    }

    /// For a patch whose columns all exist, in an output whose rows are aligned.
    #[inline(always)]
    unsafe fn write_runs(&self) {
        let run: u32 = 16 / size_of::<T>() as u32;
        let in_row: u32 = COLUMNS as u32 / run;
        let (mut down, right): (u32, u32) = (self.lane / in_row, self.lane % in_row * run);
        let column: u32 = self.column.wrapping_add(right);
        while down < ROWS.min(self.output.rows.saturating_sub(self.row)) {
            let row: u32 = self.row.wrapping_add(down);
            let mut packed: Aligned<[u32; 4]> = Aligned([0; 4]);
            let pairs: *mut [T; 2] = (&raw mut packed).cast();
            // SAFETY: the run lies in the patch and in the output, and its pairs fill `packed`.
            unsafe {
                let staged: *const f32 = self.staged(down, right);
                core::hint::assert_unchecked(staged.addr().is_multiple_of(16));
                unrolled::<8, 2>(
                    #[inline(always)]
                    |index| {
                        if index < run as usize {
                            let value = |index: usize| {
                                let sum: f32 = crate::AnyBits::__load(staged.add(index));
                                (self.finish)(sum, row as usize, column as usize + index)
                            };
                            pairs
                                .add(index / 2)
                                .write(T::round_pair([value(index), value(index + 1)]));
                        }
                    },
                );
                self.first
                    .add(self.output.index(row, column))
                    .cast::<Aligned<[u32; 4]>>()
                    .write(packed);
            }
            down += 32 / in_row;
        }
    }

    #[inline(always)]
    unsafe fn write_each(&self) {
        let rows: u32 = ROWS.min(self.output.rows.saturating_sub(self.row));
        for turn in 0..2 * rows {
            let (down, right): (u32, u32) = (turn / 2, turn % 2 * 32 + self.lane);
            let (row, column): (u32, u32) =
                (self.row.wrapping_add(down), self.column.wrapping_add(right));
            if column < self.output.columns {
                // SAFETY: the element lies in the patch and in the output.
                unsafe {
                    let sum: f32 = crate::AnyBits::__load(self.staged(down, right));
                    let value: f32 = (self.finish)(sum, row as usize, column as usize);
                    self.first
                        .add(self.output.index(row, column))
                        .write(T::round_pair([value; 2])[0]);
                }
            }
        }
    }
}

/// # Safety
///
/// The output starts at `first`, and the block has its part from `corner` to itself.
#[inline(always)]
#[track_caller]
pub unsafe fn write<T: Number, const R: usize, const C: usize>(
    crew: &Crew,
    (first, output): (*mut T, Extent),
    corner: (u32, u32),
    tile: &Tile<'_, R, C>,
    finish: impl Fn(f32, usize, usize) -> f32 + Sync,
) {
    const BYTES: u32 = 4 * ROWS * STRIDE;

    let (sums, (warp, lane)) = (tile.settled(), (lane::<R>() / 32, lane::<R>() % 32));
    let (start, _): (u32, u32) = crew.reserve(lanes::<R>() / 32 * BYTES, 1);
    let staged: *mut f32 = shared(start.wrapping_add(warp * BYTES)).cast();
    crew.meet();
    crew.admit(&finish);
    unrolled::<R, BAND>(
        #[inline(always)]
        |band| {
            unrolled::<C, COLUMNS>(
                #[inline(always)]
                |left| {
                    let row: u32 = corner.0.wrapping_add(band as u32 + warp * ROWS);
                    let column: u32 = corner.1.wrapping_add(left as u32);
                    let patch = Patch {
                        output,
                        first,
                        staged,
                        row,
                        column,
                        lane,
                        finish: &finish,
                    };
                    // SAFETY: the caller's promise. The warp has its patch to itself, and barriers order its lanes' use of it.
                    unsafe {
                        unrolled::<COLUMNS, 4>(
                            #[inline(always)]
                            |step| {
                                let (own, index) = (&sums[band / BAND], (left + step) / 2);
                                let place = patch.staged(
                                    lane / 4 + step as u32 % 8 * 2,
                                    step as u32 / 8 * 8 + lane % 4 * 2,
                                );
                                let [low, high] = [own[index], own[index + 1]].map(f32::to_bits);
                                place
                                    .cast::<u64>()
                                    .write(u64::from(low) | u64::from(high) << 32);
                            },
                        );
                        primitive::warp_barrier();
                        if output.is_aligned::<T>()
                            && column.wrapping_add(COLUMNS as u32) <= output.columns
                        {
                            patch.write_runs();
                        } else {
                            patch.write_each();
                        }
                        primitive::warp_barrier();
                    }
                },
            );
        },
    );
    // Whatever takes the memory next meets before it writes.
    crew.free.set(start);
}

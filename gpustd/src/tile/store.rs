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
    /// Where a sum is staged. A run of half floats takes two loads of four sums. Those fours lie in different halves of the
    /// row, so that neither the stores nor the loads meet in a bank.
    #[inline(always)]
    fn offset(&self, row: u32, column: u32) -> usize {
        let place: u32 = match size_of::<T>() {
            2 => column / 8 * 4 + column % 4 + column / 4 % 2 * (STRIDE / 2),
            _ => column,
        };
        (row * STRIDE + place) as usize
    }

    #[inline(always)]
    fn staged(&self, row: u32, column: u32) -> *mut f32 {
        self.staged.wrapping_add(self.offset(row, column))
    }

    /// The finished run that starts at that place of the patch, which lies in the output.
    #[inline(always)]
    unsafe fn run(&self, down: u32, right: u32) -> Aligned<[u32; 4]> {
        let (row, column): (usize, usize) = (
            self.row.wrapping_add(down) as usize,
            self.column.wrapping_add(right) as usize,
        );
        let mut packed: Aligned<[u32; 4]> = Aligned([0; 4]);
        let pairs: *mut [T; 2] = (&raw mut packed).cast();
        unrolled::<8, 4>(
            #[inline(always)]
            |first| {
                if first < 16 / size_of::<T>() {
                    let staged: *const f32 = self
                        .staged(down, right)
                        .wrapping_add(self.offset(0, first as u32));
                    // SAFETY: four sums lie together, at a multiple of 16 bytes.
                    let Aligned(sums) = unsafe { staged.cast::<Aligned<[f32; 4]>>().read() };
                    let value = |at: usize| (self.finish)(sums[at], row, column + first + at);
                    // SAFETY: a run's pairs fill `packed`.
                    unsafe {
                        let pairs: *mut [T; 2] = pairs.add(first / 2);
                        pairs.write(T::round_pair([value(0), value(1)]));
                        pairs.add(1).write(T::round_pair([value(2), value(3)]));
                    }
                }
            },
        );
        packed
    }

    /// For a patch that lies within an output whose rows are aligned. The stores come last, so what `finish` reads for a
    /// column is loaded once.
    #[inline(always)]
    unsafe fn write_runs(&self) {
        let in_row: u32 = (COLUMNS * size_of::<T>() / 16) as u32;
        let (top, right): (u32, u32) = (
            self.lane / in_row,
            self.lane % in_row * (COLUMNS as u32 / in_row),
        );
        let (step, mut runs) = (32 / in_row as usize, [Aligned([0; 4]); ROWS as usize]);
        unrolled::<{ ROWS as usize }, 2>(
            #[inline(always)]
            |down| {
                if down.is_multiple_of(step) {
                    // SAFETY: the caller's promise.
                    runs[down] = unsafe { self.run(top + down as u32, right) };
                }
            },
        );
        let first: *mut T = self.first.wrapping_add(
            self.output
                .index(self.row.wrapping_add(top), self.column.wrapping_add(right)),
        );
        unrolled::<{ ROWS as usize }, 2>(
            #[inline(always)]
            |down| {
                if down.is_multiple_of(step) {
                    let place: *mut T = first.wrapping_add(self.output.index(down as u32, 0));
                    // SAFETY: the caller's promise.
                    unsafe { place.cast::<Aligned<[u32; 4]>>().write(runs[down]) };
                }
            },
        );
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
                                let place: *mut f32 =
                                    patch.staged(lane / 4, lane % 4 * 2).wrapping_add(
                                        patch.offset(step as u32 % 8 * 2, step as u32 / 8 * 8),
                                    );
                                let [low, high] = [own[index], own[index + 1]].map(f32::to_bits);
                                place
                                    .cast::<u64>()
                                    .write(u64::from(low) | u64::from(high) << 32);
                            },
                        );
                        primitive::warp_barrier();
                        if output.is_aligned::<T>()
                            && row.wrapping_add(ROWS) <= output.rows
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

//! Three ways to bring a tile into shared memory.

use core::hint::select_unpredictable;

use super::crew::{address, shared};
use super::layout::{GRAIN, LINE, lane, lanes, offset, unrolled};
use super::{Extent, Number, Run};
use crate::device::arch::at_least;
use crate::device::{primitive, ptx};

/// A run, with the way in which its tiles are fetched.
pub struct Fetcher<T, const R: usize, const C: usize> {
    run: Run<T, R, C>,
    /// Whether each row of each tile starts at a multiple of 16 bytes.
    is_aligned: bool,
    map: Option<*const u8>,
}

impl<T: Number, const R: usize, const C: usize> Fetcher<T, R, C> {
    const SIZE: u32 = size_of::<T>() as u32;
    const PANELS: u32 = Run::<T, R, C>::BYTES / R as u32 / LINE;

    #[inline(always)]
    pub fn new(run: Run<T, R, C>) -> Self {
        let is_aligned: bool =
            run.matrix.extent.is_aligned::<T>() && run.column.is_multiple_of(16 / Self::SIZE);
        let map: Option<*const u8> = run.matrix.tensor_map().filter(|_| is_aligned);
        Self {
            run,
            is_aligned,
            map,
        }
    }

    /// The bytes of a tile that the copy engine brings: all or none.
    #[inline(always)]
    pub fn engine_bytes(&self) -> u32 {
        if self.map.is_some() {
            Run::<T, R, C>::BYTES
        } else {
            0
        }
    }

    /// # Safety
    ///
    /// One lane calls this. The tile has room at offset `to`, and the barrier expects its bytes.
    #[inline(always)]
    pub unsafe fn by_engine(&self, to: u32, barrier: u32) {
        let Some(map) = self.map else { return };
        let (row, column): (u32, u32) = (self.run.row, self.run.column);
        for panel in 0..Self::PANELS {
            for down in (0..R as u32 / GRAIN).map(|part| part * GRAIN) {
                let to: u32 = address(to.wrapping_add(offset(R as u32, down, panel * LINE)));
                let column: u32 = column.wrapping_add(panel * LINE / Self::SIZE);
                // SAFETY: the caller's promise. The engine gives zeros beyond the matrix.
                unsafe { ptx::copy_box(to, map, row.wrapping_add(down), column, barrier) };
            }
        }
    }

    /// Does what the engine does not, and goes on to the next tile. Copies may still be under way.
    ///
    /// # Safety
    ///
    /// All lanes of a block of `ROWS` rows call this. The tile has room at offset `to`.
    #[inline(always)]
    pub unsafe fn by_lanes<const ROWS: usize>(&mut self, to: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.map {
                Some(_) => {}
                // From sm_90, only an empty matrix is aligned and has no map.
                None if at_least::<80>() && !at_least::<90>() && self.is_aligned => {
                    // The tests at the edges take longer than the copies.
                    match self.run.is_inside() {
                        true => self.in_background::<ROWS, true>(to),
                        false => self.in_background::<ROWS, false>(to),
                    }
                }
                None => self.through_registers::<ROWS>(to),
            }
        }
        self.run.advance();
    }

    /// Eight lanes copy each row of a panel, 16 bytes each.
    #[inline(always)]
    unsafe fn in_background<const ROWS: usize, const IS_INSIDE: bool>(&self, to: u32) {
        let (row, column, lane): (u32, u32, u32) = (self.run.row, self.run.column, lane::<ROWS>());
        let (extent, step) = (self.run.matrix.extent, lanes::<ROWS>() / 8);
        let (down, byte): (u32, u32) = (lane / 8, lane % 8 * 16);
        let (row, column): (u32, u32) = (
            row.wrapping_add(down),
            column.wrapping_add(byte / Self::SIZE),
        );
        let to: u32 = address(to.wrapping_add(offset(R as u32, down, byte)));
        let first: *const T = extent.at::<T>(row, column);
        for panel in 0..Self::PANELS {
            let right: u32 = panel * LINE / Self::SIZE;
            let is_left: bool = column.wrapping_add(right) < extent.columns;
            unrolled::<R, 16>(
                #[inline(always)]
                |down| {
                    let down: u32 = down as u32;
                    if down.is_multiple_of(step) {
                        let is_inside: bool =
                            IS_INSIDE || is_left && row.wrapping_add(down) < extent.rows;
                        let from: *const T = first
                            .wrapping_add(down as usize * extent.columns as usize + right as usize);
                        let to: u32 = to.wrapping_add((panel * R as u32 + down) * LINE);
                        // SAFETY: rows are aligned, so the 16 bytes are all inside or not read.
                        unsafe { ptx::copy_16(to, from.cast(), if is_inside { 16 } else { 0 }) };
                    }
                },
            );
        }
    }

    /// A warp copies each row of a panel, 4 bytes to a lane, and loads a batch of rows before it stores any.
    #[inline(always)]
    unsafe fn through_registers<const ROWS: usize>(&self, to: u32) {
        // SAFETY: the caller's promise. Blocks of few lanes share a multiprocessor only while they have few registers.
        unsafe {
            match const { lanes::<ROWS>() > 128 } {
                true => self.in_batches::<ROWS, 16>(to),
                false => self.in_batches::<ROWS, 8>(to),
            }
        }
    }

    #[inline(always)]
    unsafe fn in_batches<const ROWS: usize, const BATCH: usize>(&self, to: u32) {
        let (extent, in_panel) = (self.run.matrix.extent, (R / BATCH) as u32);
        // This is the rare way. Unrolled, or with its addresses worked out ahead, it would take the usual one's registers.
        // SAFETY: it only hides the numbers from the compiler.
        let (lane, batches): (u32, u32) = unsafe {
            (
                primitive::opaque(lane::<ROWS>()) % lanes::<ROWS>(),
                primitive::opaque(Self::PANELS * in_panel),
            )
        };
        let mut batch: u32 = lane / 32;
        while batch < batches {
            let down: u32 = batch % in_panel * BATCH as u32;
            let byte: u32 = batch / in_panel % Self::PANELS * LINE + lane % 32 * 4;
            let words: [u32; BATCH] = words_below::<T, BATCH>(
                extent,
                self.run.row.wrapping_add(down),
                self.run.column.wrapping_add(byte / Self::SIZE),
            );
            unrolled::<BATCH, 1>(
                #[inline(always)]
                |index| {
                    let place: u32 = to.wrapping_add(offset(R as u32, down + index as u32, byte));
                    // SAFETY: the tile has room, and each word has one lane.
                    unsafe { shared(place).cast::<u32>().write(words[index]) };
                },
            );
            batch = batch.wrapping_add(lanes::<ROWS>() / 32);
        }
    }
}

/// The 4 bytes at that column of `N` rows. Beyond an edge it reads the nearest element and drops it: with a branch for
/// each, a load would wait for the one before.
#[inline(always)]
fn words_below<T, const N: usize>(extent: Extent, row: u32, column: u32) -> [u32; N] {
    let mut words: [u32; N] = [0; N];
    if row >= extent.rows || column >= extent.columns {
        return words;
    }
    let (rows, has_second): (u32, bool) = (extent.rows - row, extent.columns - column > 1);
    let (first, kept): (*const T, u32) = (
        extent.at::<T>(row, column),
        if has_second { u32::MAX } else { 0xffff },
    );
    let second: *const T = first.wrapping_add(has_second.into());
    unrolled::<N, 1>(
        #[inline(always)]
        |index| {
            let below: u32 = (index as u32).min(rows - 1);
            // SAFETY: those are elements of the matrix. A row of halves has under 2^32 bytes.
            let word: u32 = unsafe {
                let bytes: usize = below as usize * extent.columns.wrapping_mul(2) as usize;
                let half = |from: *const T| u32::from(from.byte_add(bytes).cast::<u16>().read());
                match size_of::<T>() {
                    2 => (half(first) | half(second) << 16) & kept,
                    _ => first.add(extent.index(below, 0)).cast::<u32>().read(),
                }
            };
            words[index] = select_unpredictable((index as u32) < rows, word, 0);
        },
    );
    words
}

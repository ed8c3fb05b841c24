//! Three ways to bring a tile into shared memory.

use super::crew::{address, shared};
use super::layout::{GRAIN, LINE, lane, lanes, offset, unrolled};
use super::{Number, Run};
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
                    self.in_background::<ROWS>(to)
                }
                None => self.through_registers::<ROWS>(to),
            }
        }
        self.run.advance();
    }

    /// Eight lanes copy each row of a panel, 16 bytes each.
    #[inline(always)]
    unsafe fn in_background<const ROWS: usize>(&self, to: u32) {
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
                        let is_inside: bool = is_left && row.wrapping_add(down) < extent.rows;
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

    /// A warp copies each row of a panel, 4 bytes to a lane. It loads several before it stores any.
    #[inline(always)]
    unsafe fn through_registers<const ROWS: usize>(&self, to: u32) {
        const BATCH: usize = 8;

        let (row, column, lane): (u32, u32, u32) = (self.run.row, self.run.column, lane::<ROWS>());
        let (extent, warps) = (self.run.matrix.extent, lanes::<ROWS>() / 32);
        let batches: u32 = R as u32 / warps / BATCH as u32;
        // This is the rare way. Unrolled, or with its addresses worked out ahead, it would take the usual one's registers.
        // SAFETY: it only hides the numbers from the compiler.
        let (lane, turns): (u32, u32) = unsafe {
            (
                primitive::opaque(lane) % lanes::<ROWS>(),
                primitive::opaque(Self::PANELS * batches),
            )
        };
        for turn in 0..turns {
            let down: u32 = (turn % batches * warps + lane / 32) * BATCH as u32;
            let byte: u32 = turn / batches % Self::PANELS * LINE + lane % 32 * 4;
            let (row, column): (u32, u32) = (
                row.wrapping_add(down),
                column.wrapping_add(byte / Self::SIZE),
            );
            let mut words: [u32; BATCH] = [0; BATCH];
            unrolled::<BATCH, 1>(
                #[inline(always)]
                |index| {
                    let row: u32 = row.wrapping_add(index as u32);
                    let is_inside = |right: u32| {
                        row < extent.rows && column.wrapping_add(right) < extent.columns
                    };
                    let from: *const T = extent.at::<T>(row, column);
                    // SAFETY: only elements of the matrix are read.
                    words[index] = unsafe {
                        let half = |right: u32| {
                            if is_inside(right) {
                                from.cast::<u16>().add(right as usize).read().into()
                            } else {
                                0_u32
                            }
                        };
                        match Self::SIZE {
                            2 => half(0) | half(1) << 16,
                            _ if is_inside(0) => from.cast::<u32>().read(),
                            _ => 0,
                        }
                    };
                },
            );
            unrolled::<BATCH, 1>(
                #[inline(always)]
                |index| {
                    let place: u32 = to.wrapping_add(offset(R as u32, down + index as u32, byte));
                    // SAFETY: the tile has room, and each word has one lane.
                    unsafe { shared(place).cast::<u32>().write(words[index]) };
                },
            );
        }
    }
}

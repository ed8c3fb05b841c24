//! A matrix that a kernel reads, and runs of its tiles.

use core::marker::PhantomData;

use super::Number;
use super::layout::GRAIN;
use crate::device::arch::at_least;

/// A row-major matrix, as a launch passes it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extent {
    pub(crate) address: u64,
    pub(crate) rows: u32,
    pub(crate) columns: u32,
}

impl Extent {
    /// The most rows or columns. The copy engine's coordinates are signed, and a tile reaches past its corner.
    pub(crate) const MOST: usize = 1 << 30;

    /// Whether every row starts at a multiple of 16 bytes.
    #[inline(always)]
    pub(crate) fn is_aligned<T>(self) -> bool {
        (self.address | (u64::from(self.columns) * size_of::<T>() as u64)).is_multiple_of(16)
    }

    /// Whether the launch passes a tensor map for it, on a GPU that has the copy engine.
    #[inline(always)]
    pub(crate) fn has_map<T>(self) -> bool {
        self.is_aligned::<T>() && self.rows != 0 && self.columns != 0
    }

    /// The place of an element among all.
    #[inline(always)]
    pub(super) fn index(self, row: u32, column: u32) -> usize {
        row as usize * self.columns as usize + column as usize
    }

    #[inline(always)]
    pub(super) fn at<T>(self, row: u32, column: u32) -> *const T {
        core::ptr::with_exposed_provenance::<T>(self.address as usize)
            .wrapping_add(self.index(row, column))
    }
}

/// A row-major matrix that the kernel reads. The host passes `(&buffer, rows, columns)`.
///
/// Beyond its edges it holds zeros, so its sizes need not be multiples of a tile's.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<T> {
    pub(super) extent: Extent,
    map: *const u8,
    number: PhantomData<T>,
}

impl<T: Number> Matrix<T> {
    /// # Safety
    ///
    /// The launch passed these for a matrix of `T` that nothing writes.
    #[inline(always)]
    pub(crate) unsafe fn new(map: *const u8, extent: Extent) -> Self {
        let number: PhantomData<T> = PhantomData;
        Self {
            extent,
            map,
            number,
        }
    }

    /// How many rows it has.
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.extent.rows as usize
    }

    /// How many columns it has.
    #[inline(always)]
    pub fn columns(self) -> usize {
        self.extent.columns as usize
    }

    /// The tile of `R` by `C` that starts at that row and column, and then those to its right.
    #[inline(always)]
    pub fn across<const R: usize, const C: usize>(self, row: usize, column: usize) -> Run<T, R, C> {
        Run::new(self, row, column, (0, C as u32))
    }

    /// The tile of `R` by `C` that starts at that row and column, and then those below it.
    #[inline(always)]
    pub fn down<const R: usize, const C: usize>(self, row: usize, column: usize) -> Run<T, R, C> {
        Run::new(self, row, column, (R as u32, 0))
    }

    /// For [`copy_box`](crate::device::ptx::copy_box). A box has 64 rows of 128 bytes, and the 128-byte swizzle. None
    /// before sm_90, and if the matrix is empty or its rows do not start at multiples of 16 bytes.
    #[inline(always)]
    pub fn tensor_map(self) -> Option<*const u8> {
        (at_least::<90>() && self.extent.has_map::<T>()).then_some(self.map)
    }
}

/// Tiles of `R` by `C` that follow each other in a [`Matrix`], for [`Block::for_each`](super::Block::for_each).
#[derive(Clone, Copy, Debug)]
pub struct Run<T, const R: usize, const C: usize> {
    pub(super) matrix: Matrix<T>,
    /// The corner of the next tile.
    pub(super) row: u32,
    pub(super) column: u32,
    step: (u32, u32),
    /// How far it goes down at the matrix's right edge.
    wrap: Option<u32>,
}

impl<T: Number, const R: usize, const C: usize> Run<T, R, C> {
    pub(super) const BYTES: u32 = {
        let (rows, columns): (u32, u32) = (R as u32, C as u32);
        assert!(
            matches!((R, C), (1..=256, 1..=256))
                && rows.is_multiple_of(GRAIN)
                && columns.is_multiple_of(GRAIN),
            "an operand has 64, 128, 192 or 256 rows and columns"
        );
        rows * columns * size_of::<T>() as u32
    };

    #[inline(always)]
    fn new(matrix: Matrix<T>, row: usize, column: usize, step: (u32, u32)) -> Self {
        Self {
            matrix,
            row: row.min(Extent::MOST) as u32,
            column: column.min(Extent::MOST) as u32,
            step,
            wrap: None,
        }
    }

    /// The same run, but where it would leave the matrix on the right, it goes on at column 0, that many rows further down.
    ///
    /// So a convolution can take each line of its window from the same rows, which are stored once.
    #[inline(always)]
    #[must_use]
    pub fn wrap_down(self, rows: usize) -> Self {
        Self {
            wrap: Some(rows.min(Extent::MOST) as u32),
            ..self
        }
    }

    /// Whether all of the next tile lies within the matrix.
    #[inline(always)]
    pub(super) fn is_inside(&self) -> bool {
        let Extent { rows, columns, .. } = self.matrix.extent;
        (self.row.wrapping_add(R as u32) <= rows) & (self.column.wrapping_add(C as u32) <= columns)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        self.row = self.row.wrapping_add(self.step.0).min(Extent::MOST as u32);
        self.column = self
            .column
            .wrapping_add(self.step.1)
            .min(Extent::MOST as u32);
        if let Some(rows) = self.wrap
            && self.column >= self.matrix.extent.columns
        {
            self.row = self.row.wrapping_add(rows).min(Extent::MOST as u32);
            self.column = 0;
        }
    }
}

//! A block's tile of the output, and all that the block can do.

use core::marker::PhantomData;

use super::crew::Crew;
use super::layout::lanes;
use super::multiply::Product;
use super::{Column, Extent, Matrix, Number, Operand, Room, Run, Tile, pipeline, store};
use crate::device::primitive;

/// Blocks go down this many tiles before they go right, so that those that run together share their operands.
const GROUP: u32 = 16;

/// The tile of `R` by `C` that this run of the kernel computes, in a row-major output. The host passes
/// `(&mut buffer, rows, columns)`, and launches with `Shape::tiles()`.
pub struct Block<T, const R: usize, const C: usize> {
    crew: Crew,
    output: Extent,
    corner: (u32, u32),
    /// The output's first element. From the kernel's own parameter, the compiler knows that it is in global memory.
    first: *mut T,
}

impl<T: Number, const R: usize, const C: usize> Block<T, R, C> {
    /// # Safety
    ///
    /// Each lane calls this once, in a launch that has a block for each tile of `output`, which starts at `first`.
    #[inline(always)]
    pub(crate) unsafe fn new(first: *mut T, output: Extent) -> Self {
        const BLOCK: u32 = 6;

        // SAFETY: the caller's promise.
        let (crew, index) = unsafe { (Crew::new(lanes::<R>()), primitive::register(BLOCK)) };
        drop(Tile::<R, C>::zeros(&crew));
        // An empty output has one block, which stores nothing.
        let (down, across): (u32, u32) = (
            output.rows.div_ceil(R as u32),
            output.columns.div_ceil(C as u32),
        );
        let in_group: u32 = across.wrapping_mul(GROUP).max(1);
        let (top, place): (u32, u32) = ((index / in_group).wrapping_mul(GROUP), index % in_group);
        let height: u32 = down.wrapping_sub(top).clamp(1, GROUP);
        let (row, column): (u32, u32) = (top.wrapping_add(place % height), place / height);
        Self {
            crew,
            output,
            corner: (row.wrapping_mul(R as u32), column.wrapping_mul(C as u32)),
            first,
        }
    }

    /// The tile's first row in the output.
    #[inline(always)]
    pub fn row(&self) -> usize {
        self.corner.0 as usize
    }

    /// The tile's first column in the output.
    #[inline(always)]
    pub fn column(&self) -> usize {
        self.corner.1 as usize
    }

    /// The rows of the whole output.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.output.rows as usize
    }

    /// The columns of the whole output.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.output.columns as usize
    }

    /// A tile of zeros.
    #[inline(always)]
    pub fn zeros<const N: usize>(&self) -> Tile<'_, R, N> {
        Tile::zeros(&self.crew)
    }

    /// A column that has `value` in every row.
    #[inline(always)]
    pub fn filled_column(&self, value: f32) -> Column<'_, R> {
        Column::filled(&self.crew, value)
    }

    /// The product of two operands.
    #[inline(always)]
    pub fn product<U: Number, const K: usize, const N: usize, const A: bool, const B: bool>(
        &self,
        left: Operand<'_, U, R, K, A>,
        right: Operand<'_, U, K, N, B>,
    ) -> Tile<'_, R, N> {
        let mut tile: Tile<'_, R, N> = self.zeros();
        tile.multiply(Product { left, right }, false);
        // It will be read next. A wait that came only then might lie in a branch, which ptxas cannot follow.
        self.crew.end_products();
        tile
    }

    /// Fetches the tile that starts at that row and column of a matrix. It keeps its shared memory until the kernel ends.
    #[inline(always)]
    #[track_caller]
    pub fn load<U: Number, const S: usize, const D: usize>(
        &self,
        matrix: Matrix<U>,
        row: usize,
        column: usize,
    ) -> Operand<'_, U, S, D> {
        pipeline::load::<R, U, S, D>(&self.crew, matrix.down(row, column))
    }

    /// Shared memory in which a tile can become an operand. It is kept until the kernel ends.
    #[inline(always)]
    #[track_caller]
    pub fn room<U: Number, const N: usize>(&self) -> Room<'_, U, R, N> {
        Room {
            crew: &self.crew,
            start: self.crew.reserve(Run::<U, R, N>::BYTES, 1).0,
            number: PhantomData,
        }
    }

    /// Calls `step` with 0 and the first tile of each run, then with 1 and the second of each, `count` times in all.
    ///
    /// Later tiles are fetched meanwhile, into as much of the shared memory as is left. So take rooms and single tiles
    /// before this.
    #[inline(always)]
    #[track_caller]
    pub fn for_each<
        U: Number,
        V: Number,
        const M: usize,
        const K: usize,
        const L: usize,
        const N: usize,
    >(
        &self,
        first: Run<U, M, K>,
        second: Run<V, L, N>,
        count: usize,
        step: impl FnMut(usize, Operand<'_, U, M, K>, Operand<'_, V, L, N>),
    ) {
        pipeline::run::<R, U, V, M, K, L, N>(&self.crew, (first, second), count, step);
    }

    /// Rounds the tile to `T`, and writes what of it lies within the output.
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, tile: &Tile<'_, R, C>) {
        self.store_with(tile, |value, _, _| value);
    }

    /// The same, with what `finish` makes of each element that lies within the output, and of its row and column there.
    #[inline(always)]
    #[track_caller]
    pub fn store_with(
        &self,
        tile: &Tile<'_, R, C>,
        finish: impl Fn(f32, usize, usize) -> f32 + Sync,
    ) {
        // SAFETY: the promise of `new`; no other block has this corner.
        unsafe {
            store::write::<T, R, C>(
                &self.crew,
                (self.first, self.output),
                self.corner,
                tile,
                finish,
            )
        }
    }
}

//! Matrix products of half floats, on the tensor cores.

use gpustd::DeviceCopy;
use gpustd::tile::{Block, Matrix, Number, Tile};
use half::{bf16, f16};

use crate::run::split;

/// The rows of a tile, and the depth of a step.
pub const ROWS: usize = 128;
pub const STEP: usize = 64;

/// The output is several results, one below the other: those of a batch, or the parts of a long sum.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Stack {
    /// The rows of each result. If there are several, it is a multiple of `ROWS`.
    pub rows: u32,
    pub steps: u32,
    /// How many rows further down each factor starts for the next result.
    pub shifts: [u32; 2],
    /// If the depth is more than a row of the left factor, it goes on that many rows further down.
    pub wrap: u32,
}

/// A factor is stored transposed if its constant, `A` or `B`, says so. `bias` is empty, or has a number for each column.
#[gpustd::kernel(instances(
    <bf16, bf16, 256, false, false>, <bf16, bf16, 256, false, true>, <bf16, f32, 256, true, false>,
    <bf16, bf16, 64, false, false>, <bf16, bf16, 64, false, true>, <bf16, f32, 64, true, false>,
    <bf16, bf16, 128, false, true>, <f16, f16, 128, false, true>,
    <f16, f16, 256, false, false>, <f16, f16, 256, false, true>, <f16, f32, 256, true, false>,
    <f16, f16, 64, false, false>, <f16, f16, 64, false, true>, <f16, f32, 64, true, false>,
))]
pub fn multiply_tiles<T: Number, U: Number, const C: usize, const A: bool, const B: bool>(
    stack: Stack,
    a: Matrix<T>,
    b: Matrix<T>,
    bias: &[f32],
    out: Block<U, ROWS, C>,
) {
    let (result, row): (u32, u32) = split(out.row() as u32, stack.rows);
    let (row, column, steps): (usize, usize, usize) =
        (row as usize, out.column(), stack.steps as usize);
    let (a_top, b_top): (usize, usize) = (
        result as usize * stack.shifts[0] as usize,
        result as usize * stack.shifts[1] as usize,
    );
    let mut sums: Tile<'_, ROWS, C> = out.zeros();
    if const { A } {
        let (a, b) = (
            a.down::<STEP, ROWS>(a_top, row),
            b.down::<STEP, C>(b_top, column),
        );
        out.for_each(a, b, steps, |_, a, b| sums.add_product(a.transposed(), b));
    } else if const { B } {
        let (a, b) = (
            a.across::<ROWS, STEP>(a_top + row, 0)
                .wrap_down(stack.wrap as usize),
            b.across::<C, STEP>(b_top + column, 0),
        );
        out.for_each(a, b, steps, |_, a, b| sums.add_product(a, b.transposed()));
    } else {
        let (a, b) = (
            a.across::<ROWS, STEP>(a_top + row, 0)
                .wrap_down(stack.wrap as usize),
            b.down::<STEP, C>(b_top, column),
        );
        out.for_each(a, b, steps, |_, a, b| sums.add_product(a, b));
    }
    match bias.len().checked_sub(1) {
        // With no branch for each element, a lane loads its biases together.
        Some(last) => out.store_with(&sums, |sum, _, column| sum + bias[column.min(last)]),
        None => out.store(&sums),
    }
}

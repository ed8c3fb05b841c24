//! Matrix products in plain `f32` arithmetic, for any strides.

use gpustd::DeviceCopy;
use gpustd::device::{AtomicF32, Lane, Shared, shared};
use half::{bf16, f16};

use crate::run::split;
use crate::scalar::Real;
use crate::walk::Walk;

/// A block of `LANES` has `SIDE` rows and columns, and takes `STEP` of the depth at a time.
pub const SIDE: u32 = 64;
pub const STEP: u32 = 16;
pub const LANES: u32 = 256;
/// Keeps the lanes that fill a column of shared memory in different banks.
const PITCH: u32 = SIDE + 4;

/// The output is `[batch, parts, rows, columns]`. Each part sums `part_depth` of the depth.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Sizes {
    pub rows: u32,
    pub columns: u32,
    pub depth: u32,
    pub parts: u32,
    pub part_depth: u32,
    /// For each factor, the stride of its rows or columns, and that of its depth.
    pub strides: [[u32; 2]; 2],
}

/// A block's rows of the left factor, or its columns of the right one.
struct Strip<'a, T> {
    values: &'a [T],
    start: usize,
    strides: [u32; 2],
    /// The first line, and the end of the factor's lines.
    corner: u32,
    end: u32,
    staged: Shared<f32>,
}

#[inline(always)]
fn four<T>(mut make: impl FnMut(u32) -> T) -> [T; 4] {
    [make(0), make(1), make(2), make(3)]
}

impl<T: Real> Strip<'_, T> {
    /// Copies a step of the depth to shared memory. Neighbouring lanes read neighbouring elements.
    #[inline(always)]
    fn stage(&self, own: u32, depth: u32, end: u32) {
        four(|turn| {
            let index: u32 = turn * LANES + own;
            let (side, deep): (u32, u32) = if self.strides[1] == 1 {
                (index / STEP, index % STEP)
            } else {
                (index % SIDE, index / SIDE)
            };
            let (line, level): (u32, u32) = (self.corner + side, depth + deep);
            let place: u32 = line
                .wrapping_mul(self.strides[0])
                .wrapping_add(level.wrapping_mul(self.strides[1]));
            let value: Option<&T> = self
                .values
                .get(self.start + place as usize)
                .filter(|_| line < self.end && level < end);
            self.staged.set(
                (deep * PITCH + side) as usize,
                value.map_or(0.0, |value| value.widen()),
            );
        });
    }

    #[inline(always)]
    fn get(&self, deep: u32, side: u32) -> [f32; 4] {
        four(|next| self.staged.get((deep * PITCH + side + next) as usize))
    }
}

/// `batch` walks to each pair of factors. `bias` is empty, or has a number for each column.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>), max_lanes = 256)]
pub fn multiply<T: Real>(
    lane: Lane,
    sizes: Sizes,
    batch: Walk,
    a: &[T],
    b: &[T],
    bias: &[f32],
    out: &[AtomicF32],
) {
    let (rest, across): (u32, u32) = split(lane.block_idx().x, sizes.columns.div_ceil(SIDE));
    let (matrix, down): (u32, u32) = split(rest, sizes.rows.div_ceil(SIDE));
    let (pair, part): (u32, u32) = split(matrix, sizes.parts);
    let (starts, own): ([usize; 3], u32) = (batch.offsets(pair), lane.thread_idx().x % LANES);
    let staged: Shared<f32> = shared!(lane, [f32; (STEP * PITCH) as usize]);
    let a = Strip {
        values: a,
        start: starts[0],
        strides: sizes.strides[0],
        corner: down * SIDE,
        end: sizes.rows,
        staged,
    };
    let staged: Shared<f32> = shared!(lane, [f32; (STEP * PITCH) as usize]);
    let b = Strip {
        values: b,
        start: starts[1],
        strides: sizes.strides[1],
        corner: across * SIDE,
        end: sizes.columns,
        staged,
    };
    let (row, column): (u32, u32) = (own / 16 * 4, own % 16 * 4);
    let (mut depth, mut sums): (u32, [[f32; 4]; 4]) = (part * sizes.part_depth, [[0.0; 4]; 4]);
    let end: u32 = sizes.depth.min(depth + sizes.part_depth);
    while depth < end {
        a.stage(own, depth, end);
        b.stage(own, depth, end);
        lane.sync_block();
        if a.corner + row < a.end {
            for deep in 0..STEP {
                let (lefts, rights): ([f32; 4], [f32; 4]) = (a.get(deep, row), b.get(deep, column));
                sums = four(|y| {
                    four(|x| {
                        lefts[y as usize].mul_add(rights[x as usize], sums[y as usize][x as usize])
                    })
                });
            }
        }
        lane.sync_block();
        depth += STEP;
    }
    let bias: &[f32] = if part == 0 { bias } else { &[] };
    four(|y| {
        four(|x| {
            let (row, column): (u32, u32) = (a.corner + row + y, b.corner + column + x);
            if row < a.end && column < b.end {
                let sum: f32 = sums[y as usize][x as usize]
                    + bias.get(column as usize).copied().unwrap_or(0.0);
                out[((matrix * a.end + row) * b.end + column) as usize].store(sum);
            }
        })
    });
}

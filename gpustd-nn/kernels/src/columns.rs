//! Sums down the columns of a tall matrix of half floats: the gradients of biases, and of a layer norm's weights.

use gpustd::device::{AtomicF32, Disjoint, Lane, shared};
use half::{bf16, f16};

use crate::halves::{TURNS, fetch, turns};
use crate::run::{RUN, Run, each, sum, zip};
use crate::scalar::{Half, Wide};

/// A block has `COLUMNS`, and takes `ROWS` in a turn.
pub const COLUMNS: usize = 64;
pub const ROWS: usize = 32;
const ACROSS: usize = COLUMNS / RUN;
pub const LANES: usize = ROWS * ACROSS;
pub const MAX_PARTS: usize = TURNS * RUN;

/// The grid's x chooses the columns, and its y the *part* of the rows. The output is `[parts, width]`.
///
/// With `NORM` it is `[parts, 2, width]`, and the second sum weighs each gradient by its normalised value.
#[gpustd::kernel(instances(<bf16, false>, <bf16, true>, <f16, false>, <f16, true>), max_lanes = 256)]
pub fn sum_columns<T: Half, const NORM: bool>(
    lane: Lane,
    width: u32,
    gradients: &[T],
    values: &[T],
    means: &[f32],
    gains: &[f32],
    out: &[AtomicF32],
) {
    let (own, runs): (usize, u32) = (lane.index_in_block() % LANES, width / RUN as u32);
    let (part, step): (u32, u32) = (lane.block_idx().y, lane.grid_dim().y * ROWS as u32);
    let run: u32 = lane.block_idx().x * ACROSS as u32 + (own % ACROSS) as u32;
    let (mut row, rows): (u32, u32) = (
        part * ROWS as u32 + (own / ACROSS) as u32,
        gradients.len() as u32 / width.max(1),
    );
    let mut sums: [Run<f32>; 2] = [[0.0; RUN]; 2];
    while row < rows && run < runs {
        let later = |turn: usize| row + turn as u32 * step;
        let pulls = turns(|turn| fetch(gradients, later(turn) * runs + run));
        if NORM {
            let of_row = |numbers: &[f32], turn: usize| {
                numbers.get(later(turn) as usize).copied().unwrap_or(0.0)
            };
            let rest = turns(|turn| {
                (
                    fetch(values, later(turn) * runs + run),
                    of_row(means, turn),
                    of_row(gains, turn),
                )
            });
            turns(
                #[inline(always)]
                |turn| {
                    let (pull, (x, mean, gain)) = (pulls[turn].widen(), rest[turn]);
                    sums[1] =
                        each(|at| ((x.widen()[at] - mean) * gain).mul_add(pull[at], sums[1][at]));
                },
            );
        }
        turns(|turn| sums[0] = zip(sums[0], pulls[turn].widen(), f32::plus));
        row += TURNS as u32 * step;
    }
    let (staged, kinds) = (
        shared!(lane, [f32; 2 * ROWS * COLUMNS]),
        1 + usize::from(NORM),
    );
    for (kind, sums) in sums.iter().enumerate().take(kinds) {
        each(|at| staged.set((kind * LANES + own) * RUN + at, sums[at]));
    }
    lane.sync_block();
    let (kind, column): (usize, usize) = (
        own / COLUMNS,
        lane.block_idx().x as usize * COLUMNS + own % COLUMNS,
    );
    if kind < kinds && column < width as usize {
        let total: f32 = (0..ROWS)
            .map(|row| staged.get((kind * ROWS + row) * COLUMNS + own % COLUMNS))
            .sum();
        out[(part as usize * kinds + kind) * width as usize + column].store(total);
    }
}

/// Adds up that output's parts. A lane loads all of its numbers at once.
#[gpustd::kernel]
pub fn add_parts(parts: &[f32], mut out: Disjoint<f32>) {
    let width: usize = out.len();
    for (column, total) in out.iter_mut() {
        let part = |part: usize| parts.get(part * width + column).copied().unwrap_or(0.0);
        let [a, b, c, d] = turns(|turn| each(|place| part(turn * RUN + place)));
        *total = (sum(a) + sum(b)) + (sum(c) + sum(d));
    }
}

//! Layer norm for rows of half floats that one warp can hold, and so reads only once. `norm.rs` has the general kernels.

use gpustd::device::{AtomicF32, Disjoint, Lane, fast};
use half::{bf16, f16};

use crate::halves::{Fetched, TURNS, check_start, fetch, put, turns};
use crate::row::warp_sum;
use crate::run::{Aligned, RUN, Run, each, sum, zip};
use crate::scalar::{Half, Wide};

pub const MAX_WIDTH: usize = 32 * TURNS * RUN;

/// A lane's part of its warp's row.
#[derive(Clone, Copy)]
struct Part {
    row: usize,
    /// The runs of a row, and the lane's first.
    runs: usize,
    own: usize,
}

impl Part {
    #[inline(always)]
    fn new(lane: Lane, width: usize) -> Self {
        Self {
            row: lane.index() / 32,
            runs: width / RUN,
            own: lane.index_in_block() % 32,
        }
    }

    /// Calls `each` with the turn, the run's number in the row, and its number in the matrix.
    #[inline(always)]
    fn for_runs(self, mut each: impl FnMut(usize, usize, u32)) {
        turns(
            #[inline(always)]
            |turn| {
                let run: usize = self.own + 32 * turn;
                if run < self.runs {
                    each(turn, run, self.row as u32 * self.runs as u32 + run as u32);
                }
            },
        );
    }

    #[inline(always)]
    fn fetch<T: Half>(self, matrix: &[T]) -> [Fetched<T>; TURNS] {
        let mut all: [Fetched<T>; TURNS] = [fetch(&matrix[..0], 0); TURNS];
        self.for_runs(|turn, _, run| all[turn] = fetch(matrix, run));
        all
    }

    /// The mean over the row of what `make` gives for each turn and run.
    #[inline(always)]
    fn mean(self, lane: Lane, make: impl Fn(usize, usize) -> Run<f32>) -> f32 {
        let mut total: f32 = 0.0;
        self.for_runs(
            #[inline(always)]
            |turn, run, _| total += sum(make(turn, run)),
        );
        warp_sum(lane, total) * fast::recip((self.runs * RUN) as u32 as f32)
    }
}

/// The runs of a row of weights.
#[inline(always)]
fn numbers(all: &[f32], part: Part) -> &[Aligned<f32>] {
    check_start(all.as_ptr());
    assert!(part.runs <= all.len() / RUN, "there are too few weights");
    // SAFETY: the runs exist, and are aligned.
    unsafe { std::slice::from_raw_parts(all.as_ptr().cast(), part.runs) }
}

/// # Safety
///
/// The launch has whole warps, and the rows have under 2^32 runs in all.
#[gpustd::kernel(instances(<bf16>, <f16>), max_lanes = 256)]
#[allow(clippy::too_many_arguments)]
pub unsafe fn warp_norm<T: Half>(
    lane: Lane,
    epsilon: f32,
    values: &[T],
    weights: &[f32],
    biases: &[f32],
    means: &[AtomicF32],
    gains: &[AtomicF32],
    mut out: Disjoint<T>,
) {
    let part: Part = Part::new(lane, weights.len());
    let (Some(own_mean), Some(own_gain)) = (means.get(part.row), gains.get(part.row)) else {
        return;
    };
    let (weights, biases) = (numbers(weights, part), numbers(biases, part));
    let row = part.fetch(values);
    let mean: f32 = part.mean(lane, |turn, _| row[turn].widen());
    let centred = |turn: usize| zip(row[turn].widen(), [mean; RUN], |x, mean| x - mean);
    let square = |turn: usize, _: usize| zip(centred(turn), centred(turn), |x, same| x * same);
    let gain: f32 = fast::rsqrt(part.mean(lane, square) + epsilon);
    part.for_runs(
        #[inline(always)]
        |turn, run, place| {
            let (x, weight, bias) = (centred(turn), weights[run].0, biases[run].0);
            // SAFETY: the caller's promise, so each row has one warp.
            unsafe {
                put(
                    &mut out,
                    place,
                    each(|at| (x[at] * gain).mul_add(weight[at], bias[at])),
                )
            };
        },
    );
    if part.own == 0 {
        own_mean.store(mean);
        own_gain.store(gain);
    }
}

/// The gradient of the input, plus `earlier` unless that is empty.
///
/// # Safety
///
/// As for `warp_norm`.
#[gpustd::kernel(instances(<bf16>, <f16>), max_lanes = 256, min_blocks = 3)]
#[allow(clippy::too_many_arguments)]
pub unsafe fn warp_norm_back<T: Half>(
    lane: Lane,
    values: &[T],
    gradients: &[T],
    earlier: &[T],
    weights: &[f32],
    means: &[f32],
    gains: &[f32],
    mut out: Disjoint<T>,
) {
    let part: Part = Part::new(lane, weights.len());
    let (Some(&mean), Some(&gain)) = (means.get(part.row), gains.get(part.row)) else {
        return;
    };
    let (weights, row, gradients) = (
        numbers(weights, part),
        part.fetch(values),
        part.fetch(gradients),
    );
    let earlier = part.fetch(earlier);
    let normal = |turn: usize| zip(row[turn].widen(), [mean; RUN], |x, mean| (x - mean) * gain);
    let pull = |turn: usize, run: usize| zip(gradients[turn].widen(), weights[run].0, |g, w| g * w);
    let total: f32 = part.mean(lane, pull);
    let along: f32 = part.mean(lane, |turn, run| {
        zip(normal(turn), pull(turn, run), |normal, pull| normal * pull)
    });
    part.for_runs(
        #[inline(always)]
        |turn, run, place| {
            let slope = |normal: f32, pull: f32| gain * normal.mul_add(-along, pull - total);
            let own: Run<f32> = zip(normal(turn), pull(turn, run), slope);
            // SAFETY: the caller's promise, so each row has one warp.
            unsafe { put(&mut out, place, zip(own, earlier[turn].widen(), f32::plus)) };
        },
    );
}

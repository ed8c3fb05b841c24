//! Softmax and cross-entropy, with a block for each row.

use gpustd::device::{Disjoint, Lane, PerBlock, fast};
use half::{bf16, f16};

use crate::row::{block_max, block_sum, for_runs, own_row, write_row};
use crate::run::{RUN, Run, each, fold, load, load_or, sum, zip};
use crate::scalar::Real;

/// A row with this target has no loss, as in PyTorch.
pub const IGNORED: i64 = -100;

/// The greatest element, and the logarithm of the sum of the exponentials once that is subtracted. It reads the row once.
#[inline(always)]
fn level<T: Real>(lane: Lane, row: &[T]) -> [f32; 2] {
    // Not infinite, so that a lane with nothing but infinities subtracts none from another.
    let (mut top, mut total): (f32, f32) = (f32::MIN, 0.0);
    for_runs(lane, row.len(), |first| {
        let run: Run<f32> = load_or(row, first, RUN, f32::NEG_INFINITY);
        let higher: f32 = top.max(fold(run, f32::max));
        total = total.mul_add(
            fast::exp(top - higher),
            sum(each(|place| fast::exp(run[place] - higher))),
        );
        top = higher;
    });
    let highest: f32 = block_max(lane, top);
    [
        highest,
        fast::ln(block_sum(lane, total * fast::exp(top - highest))),
    ]
}

#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn softmax<T: Real>(lane: Lane, is_log: bool, values: &[T], out: Disjoint<T>) {
    let row: &[T] = own_row(lane, values);
    let [top, rest] = level(lane, row);
    write_row(lane, out, |first| {
        let run: Run<f32> = load(row, first);
        each(|place| {
            let log: f32 = run[place] - top - rest;
            if is_log { log } else { fast::exp(log) }
        })
    });
}

#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn softmax_back<T: Real>(
    lane: Lane,
    is_log: bool,
    results: &[T],
    gradients: &[T],
    out: Disjoint<T>,
) {
    let (results, gradients): (&[T], &[T]) = (own_row(lane, results), own_row(lane, gradients));
    let mut total: f32 = 0.0;
    for_runs(lane, results.len(), |first| {
        total += sum(zip(load(results, first), load(gradients, first), |y, g| {
            if is_log { g } else { y * g }
        }));
    });
    let total: f32 = block_sum(lane, total);
    write_row(lane, out, |first| {
        let slope = |y: f32, g: f32| {
            if is_log {
                g - fast::exp(y) * total
            } else {
                y * (g - total)
            }
        };
        zip(load(results, first), load(gradients, first), slope)
    });
}

/// Each row's loss, and its `level`. Columns from `classes` on are padding.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn cross_entropy<T: Real>(
    lane: Lane,
    classes: usize,
    logits: &[T],
    targets: &[i64],
    mut losses: PerBlock<f32>,
    mut tops: PerBlock<f32>,
    mut rests: PerBlock<f32>,
) {
    let row: &[T] = &own_row(lane, logits)[..classes];
    let [top, rest] = level(lane, row);
    if let (Some(loss), Some(own_top), Some(own_rest)) =
        (losses.get_mut(), tops.get_mut(), rests.get_mut())
    {
        let target: i64 = targets[lane.block_index()];
        assert!(
            target == IGNORED || (target as usize) < classes,
            "cross_entropy: a target is {target}, and there are {classes} classes"
        );
        *loss = row
            .get(target as usize)
            .map_or(0.0, |logit| top - logit.widen() + rest);
        (*own_top, *own_rest) = (top, rest);
    }
}

/// `tops` and `rests` come from `cross_entropy`, and `gradients` has that of each row's loss.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn cross_entropy_back<T: Real>(
    lane: Lane,
    classes: usize,
    logits: &[T],
    targets: &[i64],
    tops: &[f32],
    rests: &[f32],
    gradients: &[f32],
    out: Disjoint<T>,
) {
    let (row, index): (&[T], usize) = (&own_row(lane, logits)[..classes], lane.block_index());
    let (target, top, rest) = (targets[index], tops[index], rests[index]);
    let gradient: f32 = gradients[index];
    write_row(lane, out, |first| {
        if target == IGNORED {
            return [0.0; RUN];
        }
        let run: Run<f32> = load_or(row, first, RUN, f32::NEG_INFINITY);
        let hit: u32 = (target as u32).wrapping_sub(first as u32);
        each(|place| {
            gradient
                * (fast::exp(run[place] - top - rest) - if hit == place as u32 { 1.0 } else { 0.0 })
        })
    });
}

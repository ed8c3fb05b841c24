//! Normalising rows, and channels.

use gpustd::device::{Chunks, Disjoint, Lane, PerBlock, fast};
use half::{bf16, f16};

use crate::row::{block_sum, for_runs, own_row, write_row};
use crate::run::{RUN, Run, each, load, load_or, produce, split, sum, zip};
use crate::scalar::Real;

/// It also gives each row's mean, and its *gain*: one over its deviation.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn layer_norm<T: Real>(
    lane: Lane,
    epsilon: f32,
    values: &[T],
    weights: &[f32],
    biases: &[f32],
    mut means: PerBlock<f32>,
    mut gains: PerBlock<f32>,
    out: Disjoint<T>,
) {
    let row: &[T] = own_row(lane, values);
    let (width, mut total, mut squares): (f32, f32, f32) = (row.len() as u32 as f32, 0.0, 0.0);
    for_runs(lane, row.len(), |first| total += sum(load(row, first)));
    let mean: f32 = block_sum(lane, total) / width;
    for_runs(lane, row.len(), |first| {
        let run: Run<f32> = load_or(row, first, RUN, mean);
        squares += sum(zip(run, run, |x, _| (x - mean) * (x - mean)));
    });
    let gain: f32 = fast::rsqrt(block_sum(lane, squares) / width + epsilon);
    write_row(lane, out, |first| {
        let (x, weight, bias) = (load(row, first), load(weights, first), load(biases, first));
        each(|place| ((x[place] - mean) * gain).mul_add(weight[place], bias[place]))
    });
    if let (Some(own_mean), Some(own_gain)) = (means.get_mut(), gains.get_mut()) {
        (*own_mean, *own_gain) = (mean, gain);
    }
}

/// The gradient of the input.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn layer_norm_back<T: Real>(
    lane: Lane,
    values: &[T],
    gradients: &[T],
    weights: &[f32],
    means: &[f32],
    gains: &[f32],
    out: Disjoint<T>,
) {
    let (row, gradients): (&[T], &[T]) = (own_row(lane, values), own_row(lane, gradients));
    let (mean, gain): (f32, f32) = (means[lane.block_index()], gains[lane.block_index()]);
    let both = |first: usize| {
        let x: Run<f32> = load(row, first);
        (
            zip(x, x, |x, _| (x - mean) * gain),
            zip(load(gradients, first), load(weights, first), |g, w| g * w),
        )
    };
    let (mut total, mut along): (f32, f32) = (0.0, 0.0);
    for_runs(lane, row.len(), |first| {
        let (normal, pull) = both(first);
        total += sum(pull);
        along += sum(zip(normal, pull, |normal, pull| normal * pull));
    });
    let width: f32 = row.len() as u32 as f32;
    let (total, along): (f32, f32) = (
        block_sum(lane, total) / width,
        block_sum(lane, along) / width,
    );
    write_row(lane, out, |first| {
        let (normal, pull) = both(first);
        zip(normal, pull, |normal, pull| {
            gain * (pull - total - normal * along)
        })
    });
}

/// Parts of the gradient of the weights, as `[parts, width]`. A part has every `parts`th row.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn layer_norm_weights_back<T: Real>(
    width: u32,
    values: &[T],
    gradients: &[T],
    means: &[f32],
    gains: &[f32],
    mut out: Chunks<f32>,
) {
    let parts: usize = split(out.len() as u32, width).0 as usize;
    produce(&mut out, |first, count| {
        let (part, column): (u32, u32) = split(first, width);
        let (mut row, mut total): (usize, Run<f32>) = (part as usize, [0.0; RUN]);
        while row < means.len().min(gains.len()) {
            let first: usize = row * width as usize + column as usize;
            let (x, g) = (
                load_or(values, first, count, 0.0),
                load_or(gradients, first, count, 0.0),
            );
            total = each(|place| {
                ((x[place] - means[row]) * gains[row]).mul_add(g[place], total[place])
            });
            row += parts;
        }
        total
    });
}

/// Normalises with known statistics. The channels are the last axis.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn channel_norm<T: Real>(
    epsilon: f32,
    values: &[T],
    means: &[f32],
    variances: &[f32],
    weights: &[f32],
    biases: &[f32],
    mut out: Chunks<T>,
) {
    produce(&mut out, |first, count| {
        let channel: usize = split(first, means.len() as u32).1 as usize;
        let own = |numbers: &[f32]| load_or(numbers, channel, count, 0.0);
        let (x, mean, bias) = (
            load_or(values, first as usize, count, 0.0),
            own(means),
            own(biases),
        );
        let gain: Run<f32> = zip(own(variances), own(weights), |variance, weight| {
            weight * fast::rsqrt(variance + epsilon)
        });
        each(|place| (x[place] - mean[place]).mul_add(gain[place], bias[place]))
    });
}

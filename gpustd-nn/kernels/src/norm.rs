//! Normalising rows, and channels.

use gpustd::device::{Chunks, Disjoint, Lane, PerBlock, fast};
use half::{bf16, f16};

use crate::halves::{fetch, own_runs, put, turns};
use crate::row::{block_sum, for_runs, own_row, write_row};
use crate::run::{RUN, Run, each, load, load_or, produce, split, sum, zip};
use crate::scalar::{Half, Real};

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

/// What normalises a run of channels with known statistics. The numbers are the means, variances, weights and biases.
#[inline(always)]
fn channel_scale(
    epsilon: f32,
    numbers: [&[f32]; 4],
    first: usize,
    count: usize,
) -> impl Fn(Run<f32>) -> Run<f32> {
    let own = |index: usize| load_or(numbers[index], first, count, 0.0);
    let (mean, bias): (Run<f32>, Run<f32>) = (own(0), own(3));
    let gain: Run<f32> = zip(own(1), own(2), |variance, weight| {
        weight * fast::rsqrt(variance + epsilon)
    });
    move |x| each(|place| (x[place] - mean[place]).mul_add(gain[place], bias[place]))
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
        channel_scale(epsilon, [means, variances, weights, biases], channel, count)(load_or(
            values,
            first as usize,
            count,
            0.0,
        ))
    });
}

/// The same, if the runs of the channels divide a block's lanes. All of a lane's runs then have the same channels.
///
/// # Safety
///
/// The launch suits `halves::own_runs`.
#[gpustd::kernel(instances(<bf16>, <f16>), max_lanes = 256)]
#[allow(clippy::too_many_arguments)]
pub unsafe fn channel_norm_halves<T: Half>(
    lane: Lane,
    epsilon: f32,
    values: &[T],
    means: &[f32],
    variances: &[f32],
    weights: &[f32],
    biases: &[f32],
    mut out: Disjoint<T>,
) {
    let own = own_runs(lane);
    let fetched = turns(|turn| fetch(values, own[turn]));
    let channel: usize = split(own[0], (means.len() / RUN) as u32).1 as usize * RUN;
    let scale = channel_scale(epsilon, [means, variances, weights, biases], channel, RUN);
    // SAFETY: the caller's promise.
    turns(
        #[inline(always)]
        |turn| unsafe { put(&mut out, own[turn], scale(fetched[turn].widen())) },
    );
}

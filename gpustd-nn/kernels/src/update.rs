//! The optimisers' steps, as PyTorch defines them. `clip` is empty, or has a factor for all gradients.

use gpustd::DeviceCopy;
use gpustd::device::{Chunks, fast};
use half::{bf16, f16};

use crate::run::{RUN, Run, each, load, store, zip};
use crate::scalar::{Real, Wide};

#[inline(always)]
fn clipped<T: Real>(gradients: &[T], first: usize, clip: &[f32]) -> Run<f32> {
    zip(
        load(gradients, first),
        [clip.first().copied().unwrap_or(1.0); RUN],
        f32::times,
    )
}

/// Replaces the lane's run of a state by what `new` makes of each number and its place, and gives that.
#[inline(always)]
fn advance(state: &mut Chunks<'_, f32>, new: impl Fn(f32, usize) -> f32) -> Run<f32> {
    let old: Run<f32> = load(state.get_mut(), 0);
    let new: Run<f32> = each(|place| new(old[place], place));
    store(state.get_mut(), new);
    new
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Sgd {
    pub rate: f32,
    pub decay: f32,
    pub momentum: f32,
}

#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn sgd<T: Real>(
    step: Sgd,
    clip: &[f32],
    gradients: &[T],
    mut velocities: Chunks<f32>,
    mut weights: Chunks<T>,
) {
    let (gradient, weight) = (
        clipped(gradients, weights.range().start, clip),
        load(weights.get_mut(), 0),
    );
    let velocity = advance(&mut velocities, |old, place| {
        old.mul_add(
            step.momentum,
            weight[place].mul_add(step.decay, gradient[place]),
        )
    });
    store(
        weights.get_mut(),
        zip(weight, velocity, |weight, velocity| {
            velocity.mul_add(-step.rate, weight)
        }),
    );
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct AdamW {
    pub rate: f32,
    pub decay: f32,
    /// One less each beta.
    pub shares: [f32; 2],
    /// What makes up for each average's having started at zero.
    pub corrections: [f32; 2],
    pub epsilon: f32,
}

#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn adamw<T: Real>(
    step: AdamW,
    clip: &[f32],
    gradients: &[T],
    mut means: Chunks<f32>,
    mut squares: Chunks<f32>,
    mut weights: Chunks<T>,
) {
    let (gradient, weight) = (
        clipped(gradients, weights.range().start, clip),
        load(weights.get_mut(), 0),
    );
    let mean = advance(&mut means, |old, place| {
        (gradient[place] - old).mul_add(step.shares[0], old)
    });
    let square = advance(&mut squares, |old, place| {
        gradient[place]
            .mul_add(gradient[place], -old)
            .mul_add(step.shares[1], old)
    });
    let new: Run<f32> = each(|place| {
        let spread: f32 = fast::sqrt(square[place] * step.corrections[1]) + step.epsilon;
        let change: f32 = (mean[place] * step.corrections[0])
            .mul_add(fast::recip(spread), weight[place] * step.decay);
        change.mul_add(-step.rate, weight[place])
    });
    store(weights.get_mut(), new);
}

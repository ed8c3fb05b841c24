//! Sums, maxima and minima along an axis.
//!
//! One launch shortens the axis, and the host repeats it until one element is left. The order never depends on timing, so a
//! result is the same in every run.

use gpustd::DeviceCopy;
use gpustd::device::{Chunks, Lane, PerBlock};
use half::{bf16, f16};

use crate::row::block_sum;
use crate::run::{RUN, Run, load, load_or, produce, split, sum, zip};
use crate::scalar::{Real, Scalar, Wide};

#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceCopy)]
#[repr(u32)]
pub enum Reduction {
    Sum,
    Max,
    Min,
}

/// The input is `[outer, len, inner]` and the output `[outer, parts, inner]`. A part has every `parts`th element.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Stage {
    pub len: u32,
    pub parts: u32,
    pub inner: u32,
}

#[gpustd::kernel(instances(<f32, f32>, <bf16, f32>, <f16, f32>, <i64, i64>))]
pub fn reduce<T: Scalar<Wide = W>, W: Wide>(
    reduction: Reduction,
    stage: Stage,
    values: &[T],
    mut out: Chunks<W>,
) {
    const AT_ONCE: u32 = 4;

    let start: W = match reduction {
        Reduction::Sum => W::ZERO,
        Reduction::Max => W::LEAST,
        Reduction::Min => W::MOST,
    };
    let combine = |left: Run<W>, right: Run<W>| match reduction {
        Reduction::Sum => zip(left, right, W::plus),
        Reduction::Max => zip(left, right, W::greater),
        Reduction::Min => zip(left, right, W::lesser),
    };
    produce(&mut out, |first, count| {
        let (row, column): (u32, u32) = split(first, stage.inner);
        let (outer, mut place): (u32, u32) = split(row, stage.parts);
        let mut total: Run<W> = [start; RUN];
        while place < stage.len {
            let later = |turns: u32| {
                let place: u32 = place + turns * stage.parts;
                let first: usize =
                    (outer as usize * stage.len as usize + place as usize) * stage.inner as usize;
                load_or(
                    values,
                    first + column as usize,
                    if place < stage.len { count } else { 0 },
                    start,
                )
            };
            let [a, b, c, d] = [later(0), later(1), later(2), later(3)];
            total = combine(total, combine(combine(a, b), combine(c, d)));
            place += AT_ONCE * stage.parts;
        }
        total
    });
}

/// Each block's share of the sum of the squares.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn add_squares<T: Real>(lane: Lane, values: &[T], mut out: PerBlock<f32>) {
    let (mut total, mut first): (f32, usize) = (0.0, lane.index() * RUN);
    while first < values.len() {
        let run: Run<f32> = load(values, first);
        total += sum(zip(run, run, |left, right| left * right));
        first += lane.count() * RUN;
    }
    let total: f32 = block_sum(lane, total);
    if let Some(own) = out.get_mut() {
        *own = total;
    }
}

//! Copying between layouts and types.

use gpustd::device::{Disjoint, Lane};
use half::{bf16, f16};

use crate::run::{Run, each, load_apart, store};
use crate::scalar::{Scalar, Wide};
use crate::walk::Walk;

/// Copies `len` elements, `run` for each lane. The walk's first tensor is the source, and its second the output.
///
/// # Safety
///
/// The walk gives each element its own place in `out`, and a run's places follow each other.
#[gpustd::kernel(instances(
    <f32, f32>, <bf16, bf16>, <f16, f16>, <i64, i64>, <u8, u8>,
    <f32, bf16>, <f32, f16>, <f32, i64>, <f32, u8>,
    <bf16, f32>, <f16, f32>, <i64, f32>, <u8, f32>,
))]
pub unsafe fn copy<A: Scalar, B: Scalar>(
    lane: Lane,
    walk: Walk,
    len: u32,
    run: u32,
    from: &[A],
    mut out: Disjoint<B>,
) {
    let first: u32 = (lane.index() as u32).wrapping_mul(run);
    if first < len {
        let (count, [source, place, _]) = (run.min(len - first) as usize, walk.offsets(first));
        let values: Run<A::Wide> = load_apart(from, source, walk.step(0), count);
        // SAFETY: the caller's promise.
        let own: &mut [B] =
            unsafe { std::slice::from_raw_parts_mut(out.as_mut_ptr().add(place), count) };
        store(own, each(|place| values[place].to()));
    }
}

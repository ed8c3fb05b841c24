//! Tensors from a formula, and random ones.

use gpustd::DeviceCopy;
use gpustd::device::{Chunks, fast};
use half::{bf16, f16};

use crate::run::{Run, each, load, produce};
use crate::scalar::{Real, Scalar, Wide};

/// `start`, and then `step` more for each element.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>, <i64>, <u8>))]
pub fn count<T: Scalar>(start: f64, step: i64, mut out: Chunks<T>) {
    produce(&mut out, |first, _| {
        let rise =
            |place: usize| Wide::from_i64(step.wrapping_mul(i64::from(first) + place as i64));
        each(|place| T::Wide::from_f64(start).plus(rise(place)))
    });
}

/// Output number `index` of Steele, Lea and Flood's SplitMix64 from the state `key`. Any lane can work out any of them.
#[inline(always)]
pub fn random_bits(key: u64, index: u64) -> u64 {
    let mut bits: u64 = key.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// From 0 up to 1, out of the top 24 bits.
#[inline(always)]
fn fraction(bits: u64) -> f32 {
    (bits >> 40) as u32 as f32 * (1.0 / (1 << 24) as f32)
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u32)]
pub enum Distribution {
    Uniform,
    Normal,
}

#[gpustd::kernel]
pub fn random(distribution: Distribution, key: u64, mut out: Chunks<f32>) {
    produce(&mut out, |first, _| {
        each(|place| {
            let bits: u64 = random_bits(key, u64::from(first) + place as u64);
            match distribution {
                Distribution::Uniform => fraction(bits),
                // Box and Muller's transform. The approximate logarithm may be above zero near 1.
                Distribution::Normal => {
                    let radius: f32 = fast::sqrt((-2.0 * fast::ln(1.0 - fraction(bits))).max(0.0));
                    radius * fast::cos(std::f32::consts::TAU * (fraction(bits << 24) - 0.5))
                }
            }
        })
    });
}

/// Numbers below `bound`.
#[gpustd::kernel]
pub fn random_below(bound: u64, key: u64, mut out: Chunks<i64>) {
    produce(&mut out, |first, _| {
        let bits = |place: usize| u128::from(random_bits(key, u64::from(first) + place as u64));
        each(|place| ((bits(place) * u128::from(bound)) >> 64) as i64)
    });
}

/// Zeroes that share of the elements, and multiplies the rest by `gain`. The same key drops the same ones.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn dropout<T: Real>(share: f32, gain: f32, key: u64, values: &[T], mut out: Chunks<T>) {
    produce(&mut out, |first, _| {
        let run: Run<f32> = load(values, first as usize);
        let is_dropped =
            |place: usize| fraction(random_bits(key, u64::from(first) + place as u64)) < share;
        each(|place| {
            if is_dropped(place) {
                0.0
            } else {
                run[place] * gain
            }
        })
    });
}

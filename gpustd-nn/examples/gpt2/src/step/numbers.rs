//! Numbers in a lane's registers, and across a warp.

use gpustd::device::{Disjoint, Lane, Pair};
use gpustd::{AnyBits, DeviceCopy};
use half::bf16;

/// Eight `bf16`, which a lane loads at once.
#[derive(Clone, Copy, DeviceCopy, AnyBits)]
#[repr(C, align(16))]
pub struct Eight(pub [u32; 4]);

impl Eight {
    #[inline(always)]
    pub fn get(self, index: usize) -> f32 {
        f32::from_bits(if index.is_multiple_of(2) {
            self.0[index / 2] << 16
        } else {
            self.0[index / 2] & 0xffff_0000
        })
    }

    #[inline(always)]
    pub fn dot(self, others: [f32; 8]) -> f32 {
        (0..8).fold(0.0, |sum, index| {
            self.get(index).mul_add(others[index], sum)
        })
    }
}

/// As `array::from_fn`, whose guards against a panic would keep the elements out of registers.
#[inline(always)]
pub fn array<T: Copy, const N: usize>(make: impl Fn(usize) -> T) -> [T; N] {
    let mut all: [T; N] = [make(0); N];
    (1..N).for_each(|index| all[index] = make(index));
    all
}

#[inline(always)]
pub fn across_lanes(
    lane: Lane,
    mut value: f32,
    masks: &[u32],
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    for &mask in masks {
        value = combine(value, lane.shuffle_xor(value, mask));
    }
    value
}

#[inline(always)]
pub fn warp_sum(lane: Lane, value: f32) -> f32 {
    across_lanes(lane, value, &[1, 2, 4, 8, 16], |left, right| left + right)
}

#[inline(always)]
pub fn round(number: impl Fn(usize) -> f32) -> Eight {
    Eight(array(|index| {
        let [low, high] = Pair::<bf16>::from_f32([number(2 * index), number(2 * index + 1)]).0;
        u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16
    }))
}

#[gpustd::kernel]
pub fn pack(numbers: &[f32], mut out: Disjoint<Eight>) {
    for (index, eight) in out.iter_mut() {
        let numbers: &[f32] = &numbers[8 * index..][..8];
        *eight = round(|place| numbers[place]);
    }
}

//! The carry of a 128-bit sum is taken away if that sum is negated and then added to.
use std::hint::black_box;

#[inline(never)]
fn saturated(y: u64, z: f64) -> u128 {
    !u128::from(y)
        .saturating_add_signed(15969)
        .wrapping_neg()
        .wrapping_add(z as u128)
}

#[inline(never)]
fn sum(x: u64, y: u64, z: u128) -> u128 {
    (u128::from(x) + u128::from(y))
        .wrapping_neg()
        .wrapping_add(z)
}

#[inline(never)]
fn difference(x: u64, y: u64, z: u128) -> u128 {
    u128::from(x)
        .wrapping_sub(u128::from(y))
        .wrapping_neg()
        .wrapping_sub(z)
}

fn main() {
    for y in [0, 1, u64::MAX - 15969, u64::MAX] {
        for z in [0, 1, u64::MAX.into(), u128::MAX] {
            let (x, y, z) = black_box((15969, y, z));
            println!(
                "{:x} {:x} {:x}",
                saturated(y, z as f64),
                sum(x, y, z),
                difference(x, y, z)
            );
        }
    }
}

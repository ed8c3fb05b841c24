//! Taking a wide number from a product's high half borrows nothing if that number's low word is zero.
use std::hint::black_box;

#[inline(never)]
fn unsigned(a: u32, b: u32, wide: u64) -> u64 {
    ((u64::from(a) * u64::from(b)) >> 32).wrapping_sub(wide)
}

#[inline(never)]
fn signed(a: i32, b: i32, wide: u64) -> u64 {
    u64::from(((i64::from(a) * i64::from(b)) >> 32) as u32).wrapping_sub(wide)
}

#[inline(never)]
fn widest(a: u32, b: u32, wide: u128) -> u128 {
    u128::from((u64::from(a) * u64::from(b)) >> 32).wrapping_sub(wide)
}

/// A division by this constant is one such product.
#[inline(never)]
fn quotient(a: u32, wide: u64) -> u64 {
    u64::from(a / 641).wrapping_sub(wide)
}

fn main() {
    for wide in [0, 1, 1 << 32, 1 << 63, u64::MAX] {
        for (a, b) in [(0, 0), (1 << 31, 6), (u32::MAX, u32::MAX)] {
            let (a, b, wide) = black_box((a, b, wide));
            println!(
                "{:x} {:x} {:x} {:x}",
                unsigned(a, b, wide),
                signed(a as i32, b as i32, wide),
                widest(a, b, wide.into()),
                quotient(a, wide)
            );
        }
    }
}

//! A comparison's 0 or 1, taken as a float's bits and widened. ptxas can convert it as a number, which gives 1.0.
use std::hint::black_box;

#[inline(never)]
fn widened(half: u16, x: u32) -> f64 {
    let power = u32::from(half)
        .checked_next_power_of_two()
        .unwrap_or(798_027);
    f64::from(f32::from_bits(power.wrapping_sub(x) / 2_848_331_771))
}

fn main() {
    for (half, x) in [(0, 0), (0, 2), (300, 513), (u16::MAX, 1 << 31)] {
        println!("{:e}", widened(black_box(half), black_box(x)));
    }
}

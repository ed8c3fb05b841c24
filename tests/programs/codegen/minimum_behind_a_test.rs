//! A minimum of a difference that is computed only if it does not wrap says nothing of the other case.
use std::hint::black_box;

fn order(y: u32, r: &u32) -> u32 {
    let least = y.checked_sub(*r).unwrap_or(u32::MAX).min(y);
    least.min(r.cmp(&y.checked_sub(*r).unwrap_or(u32::MAX).min(y)) as u32)
}

fn main() {
    let order: fn(u32, &u32) -> u32 = black_box(order);
    for (y, r) in [(656_422_061, i32::MAX as u32), (5, 9), (9, 5), (100, 3)] {
        println!("{}", order(y, &r));
    }
}

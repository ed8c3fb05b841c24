//! Maxima of maxima that share their operands. LLVM's `nary-reassociate` would regroup them for ever.
use std::hint::black_box;

#[inline(never)]
fn chain(x: u128, y: u128) -> u128 {
    let floor = x.max(1024);
    let first = y.max(floor);
    1.max(y).max(first).max(floor)
}

fn main() {
    for (x, y) in [(0, 0), (2000, 5), (7, 1 << 100), (u128::MAX, 1 << 64)] {
        println!("{}", chain(black_box(x), black_box(y)));
    }
}

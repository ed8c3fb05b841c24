//! These frames hold only a return address and a register, so on a GPU they fill the hardware call
//! stack, whose overflow the driver does not report.
//@ signal: SIGABRT
//@ stderr: has overflowed its stack
//@ within: 2s
//@ alone

use std::hint::black_box;

#[inline(never)]
fn descend(depth: u64) -> u64 {
    if depth == u64::MAX {
        return 0;
    }
    // A rotation cannot be accumulated in a loop.
    descend(depth + 1).rotate_left(5) ^ depth
}

fn main() {
    println!("before the overflow");
    println!("{}", descend(black_box(0)));
}

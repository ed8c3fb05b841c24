//! An allocation that cannot fail ends the program when the heap is full.
//@ no-native
//@ run-flags: --heap-size 64M
//@ signal: SIGABRT
//@ stdout: before the heap is full
//@ stderr: memory allocation of 1048576 bytes failed
//@ stderr: --heap-size
//@ within: 2s

use std::hint::black_box;

fn main() {
    println!("before the heap is full");
    for _ in 0..1000 {
        std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)));
    }
}

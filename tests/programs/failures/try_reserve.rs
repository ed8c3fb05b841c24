//! A full heap is an `Err` for those who ask, and the memory is usable again once freed.
//@ no-native
//@ run-flags: --heap-size 64M
//@ stdout: went on

use std::hint::black_box;

const MIB: usize = 1 << 20;

fn fill() -> usize {
    let mut blocks = Vec::with_capacity(1000);
    while blocks.len() < blocks.capacity() {
        let mut block = Vec::<u8>::new();
        if block.try_reserve_exact(MIB).is_err() {
            break;
        }
        blocks.push(black_box(block));
    }
    blocks.len()
}

fn main() {
    let mut kept = vec![7_u8; 100];
    for size in [65 * MIB, 1 << 40, isize::MAX as usize - 100] {
        assert!(
            black_box(&mut kept).try_reserve(size).is_err(),
            "{size} bytes"
        );
    }
    assert_eq!(kept, [7; 100]);

    let first = fill();
    assert!(
        (32..=64).contains(&first),
        "{first} MiB fitted in a heap of 64"
    );
    assert_eq!(fill(), first);
    assert!(
        black_box(&mut kept).try_reserve(24 * MIB).is_ok(),
        "freed blocks were not merged"
    );
    println!("went on");
}

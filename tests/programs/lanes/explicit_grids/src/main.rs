//! `par::launch` runs grids far larger than the device, reports bad shapes, passes panics on from lanes
//! whose neighbours wait at a barrier, and reports a lane's stack overflow.
//@ no-native
//@ profile: release
//@[cuda] args: 20000
//@[cpu] args: 200
//@ stdout: every lane ran
//@ stdout: InvalidInput InvalidInput
//@ stdout: caught lane 70
//@ stderr: (block 1, warp 0, lane 6) panicked at src/main.rs
//@ step: await recursing
//@ stderr: has overflowed its stack
//@ stderr: --lane-stack-size
//@ signal: SIGABRT
//@ within: 2s
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpustd::par;

#[inline(never)]
fn descend(depth: u64) -> u64 {
    if depth == u64::MAX {
        0
    } else {
        descend(depth + 1).rotate_left(5) ^ depth
    }
}

fn main() {
    let blocks: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let digits = AtomicUsize::new(0);
    par::launch((blocks, 2), (32, 2, 2), |lane| {
        _ = digits.fetch_add((lane.index() % 100).to_string().len(), Relaxed)
    })
    .unwrap();
    assert_eq!(digits.into_inner(), blocks as usize * 256 / 100 * 190);
    println!("every lane ran");

    let refused = |grid: u32, block: u32| par::launch(grid, block, |_| {}).unwrap_err().kind();
    println!("{:?} {:?}", refused(0, 32), refused(1, 1025));

    let failed = std::panic::catch_unwind(|| {
        par::launch(2, 64, |lane| {
            assert!(lane.index() != 70, "lane {}", lane.index());
            lane.sync_block();
        })
    });
    println!(
        "caught {}",
        failed.unwrap_err().downcast::<String>().unwrap()
    );

    println!("recursing");
    par::launch(264, 256, |_| _ = black_box(descend(black_box(0)))).unwrap();
}

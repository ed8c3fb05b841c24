//! A panic cannot leave an `extern "C"` function on a lane, even one that was inlined into the kernel.
//@ no-native
//@ signal: SIGABRT
//@ stdout: an ordinary panic was caught: true
//@ stderr: panic in a function that cannot unwind
use std::hint::black_box;
use std::panic;

use gpustd::par;

extern "C" fn check(item: usize, culprit: usize) {
    assert_ne!(item, culprit);
}

/// Unlike `for_each`, `launch` never runs an item on the calling thread.
fn fails(ordinary: usize, in_callback: usize) -> bool {
    let launch = || {
        par::launch(2, 32, |lane| {
            assert_ne!(lane.index(), ordinary);
            check(lane.index(), in_callback);
        })
    };
    panic::catch_unwind(launch).is_err()
}

fn main() {
    let (none, some): (usize, usize) = black_box((usize::MAX, 40));
    println!("an ordinary panic was caught: {}", fails(some, none));
    println!("survived: {}", fails(none, some));
}

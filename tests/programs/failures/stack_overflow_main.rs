//! Unbounded recursion with large frames runs out of data stack.
//@ signal: SIGABRT
//@ stderr: thread 'main'
//@ stderr: has overflowed its stack
//@[device] stderr: --stack-size
//@ within: 2s

use std::hint::black_box;

fn descend(depth: u64) -> u64 {
    let mut frame = [depth; 128];
    if black_box(&mut frame)[0] == u64::MAX {
        return 0;
    }
    descend(depth + 1) + black_box(&frame)[1]
}

fn main() {
    println!("before the overflow");
    println!("{}", descend(0));
}

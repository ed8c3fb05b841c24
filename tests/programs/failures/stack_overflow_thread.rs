//! The report of an overflow names the thread, and ends the program while main waits for it.
//@ signal: SIGABRT
//@ stderr: thread 'diver'
//@ stderr: has overflowed its stack
//@ within: 2s

use std::hint::black_box;
use std::thread;

fn descend(depth: u64) -> u64 {
    let mut frame = [depth; 128];
    if black_box(&mut frame)[0] == u64::MAX {
        return 0;
    }
    descend(depth + 1) + black_box(&frame)[1]
}

fn main() {
    println!("before the overflow");
    let diver = thread::Builder::new()
        .name("diver".into())
        .spawn(|| descend(0))
        .unwrap();
    println!("{:?}", diver.join().is_ok());
}

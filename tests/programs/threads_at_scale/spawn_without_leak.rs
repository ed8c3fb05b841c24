//! Threads that have ended, joined or detached, give back their slot and all their memory.
//@ no-native
//@ profile: release
//@ run-flags: --heap-size 256M --thread-stack-size 256K
//@[cuda] args: 1000000
//@[cpu] args: 20000
//@ timeout: 180s
//@ stdout: no leak

use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

const BATCH: usize = 50;

thread_local!(static NAME: String = "a thread-local on the heap".to_owned());

/// Spawns `count` threads and detaches every other one.
fn churn(count: usize) {
    for _ in 0..count / BATCH {
        let (sender, receiver) = mpsc::channel();
        let mut joined = Vec::new();
        for index in 0..BATCH {
            let sender = sender.clone();
            let handle = thread::spawn(move || sender.send(NAME.with(String::len)).unwrap());
            if index % 2 == 0 {
                joined.push(handle);
            }
        }
        drop(sender);
        assert_eq!(receiver.iter().count(), BATCH);
        joined.into_iter().for_each(|handle| handle.join().unwrap());
    }
    // Detached threads may still be on their way out.
    thread::sleep(Duration::from_millis(200));
}

/// How many MiB the heap still has to give.
fn room() -> usize {
    let mut blocks = Vec::with_capacity(256);
    loop {
        let mut block = Vec::<u8>::new();
        match block.try_reserve_exact(1 << 20) {
            Ok(()) => blocks.push(std::hint::black_box(block)),
            Err(_) => return blocks.len(),
        }
    }
}

fn main() {
    let count = env::args().nth(1).unwrap().parse().unwrap();
    // Whatever the runtime keeps for later threads, it has by now.
    churn(2000);
    let before = room();
    churn(count);
    let after = room();
    // The allowance is for stacks kept in reserve; a million leaks of 32 bytes would exceed it.
    assert!(
        after + 24 >= before,
        "{before} MiB were free before {count} threads, {after} after"
    );
    println!("no leak");
}

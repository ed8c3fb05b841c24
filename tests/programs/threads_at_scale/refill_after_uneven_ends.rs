//! Scattered threads live on while the others end, and their workers leave. Then every new thread that
//! `spawn` accepts must run, though a GPU may have no place for some that the limit allows.
//@ no-native
//@ profile: release
//@ alone
//@ stdout: every accepted thread ran

use std::io::ErrorKind;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

static STARTED: AtomicUsize = AtomicUsize::new(0);
static ROUND: AtomicUsize = AtomicUsize::new(0);

/// Spawns threads until one is refused. Each lives until the round that `last_round` gives it.
fn fill(last_round: impl Fn(usize) -> usize) -> Vec<JoinHandle<()>> {
    STARTED.store(0, Relaxed);
    let mut threads = Vec::new();
    let error = loop {
        let last_round = last_round(threads.len());
        let live = move || {
            STARTED.fetch_add(1, Relaxed);
            while ROUND.load(Relaxed) < last_round {
                thread::sleep(Duration::from_millis(100));
            }
        };
        match thread::Builder::new().spawn(live) {
            Ok(thread) => threads.push(thread),
            Err(error) => break error,
        }
    };
    assert_eq!(error.kind(), ErrorKind::WouldBlock);
    let start = Instant::now();
    while STARTED.load(Relaxed) < threads.len() {
        assert!(
            start.elapsed() < Duration::from_secs(20),
            "{STARTED:?} of {} threads started",
            threads.len()
        );
        thread::sleep(Duration::from_millis(1));
    }
    threads
}

fn main() {
    let survives = |number: usize| number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 61 == 0;
    let first = fill(|number| if survives(number) { 2 } else { 1 });
    let limit = first.len();
    ROUND.store(1, Relaxed);
    let mut survivors = Vec::new();
    for (number, thread) in first.into_iter().enumerate() {
        match survives(number) {
            true => survivors.push(thread),
            false => thread.join().unwrap(),
        }
    }
    thread::sleep(Duration::from_millis(100));

    let second = fill(|_| 2);
    let alive = survivors.len() + second.len();
    assert!(alive >= limit / 4, "only {alive} of {limit} threads fitted");
    ROUND.store(2, Relaxed);
    for thread in survivors.into_iter().chain(second) {
        thread.join().unwrap();
    }
    println!("every accepted thread ran");
}

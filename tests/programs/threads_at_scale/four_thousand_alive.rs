//! With the default settings, 4,000 threads are alive at once.
//@ profile: release
//@ stdout: 4000 threads met

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

const THREADS: usize = 4000;

fn main() {
    let (barrier, arrived) = (Barrier::new(THREADS), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                arrived.fetch_add(1, Ordering::Relaxed);
                barrier.wait();
                assert_eq!(arrived.load(Ordering::Relaxed), THREADS);
            });
        }
    });
    println!("{} threads met", arrived.into_inner());
}

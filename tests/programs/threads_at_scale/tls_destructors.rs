//! Thread-locals start fresh in each thread, however its slot was used before, and are dropped
//! before `join` returns: after a panic too, and when a destructor starts another one.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

static DROPS: AtomicUsize = AtomicUsize::new(0);

struct Early(Cell<u32>);
struct Late;

impl Drop for Early {
    fn drop(&mut self) {
        assert!(EARLY.try_with(|_| ()).is_err());
        DROPS.fetch_add(1, Ordering::Relaxed);
        LATE.with(|_| ());
    }
}

impl Drop for Late {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Ordering::Relaxed);
    }
}

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        println!("main's thread-local is dropped");
    }
}

thread_local! {
    static EARLY: Early = const { Early(Cell::new(5)) };
    static LATE: Late = const { Late };
    static FAREWELL: Farewell = const { Farewell };
}

fn main() {
    FAREWELL.with(|_| ());
    for _ in 0..5 {
        let spawn = |index: u32| {
            thread::spawn(move || {
                let found = EARLY.with(|early| early.0.replace(index + 100));
                if index % 4 == 0 {
                    panic::resume_unwind(Box::new(()));
                }
                found
            })
        };
        let threads: Vec<_> = (0..100).map(spawn).collect();
        let found: u32 = threads
            .into_iter()
            .filter_map(|thread| thread.join().ok())
            .sum();
        println!("found {found}, {DROPS:?} drops");
    }
}

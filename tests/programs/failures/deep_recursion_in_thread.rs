//! 10,000 frames fit in a thread with the default settings, and a panic unwinds through them all.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{panic, thread};

const DEPTH: u64 = 10_000;

static DROPPED: AtomicU32 = AtomicU32::new(0);

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        DROPPED.fetch_add(1, Ordering::Relaxed);
    }
}

#[inline(never)]
fn descend(left: u64, at_bottom: fn() -> u64) -> u64 {
    if left == 0 {
        return at_bottom();
    }
    let _counted = Counted;
    let local = black_box(left);
    descend(left - 1, at_bottom).rotate_left(5) ^ *black_box(&local)
}

fn main() {
    let threads: Vec<_> = (0..4)
        .map(|_| thread::spawn(|| descend(DEPTH, || 1)))
        .collect();
    for thread in threads {
        println!("{:x}", thread.join().unwrap());
    }
    println!("{} dropped", DROPPED.swap(0, Ordering::Relaxed));

    let unwound = thread::spawn(|| descend(DEPTH, || panic::resume_unwind(Box::new(7_u8))));
    println!("{:?}", unwound.join().unwrap_err().downcast_ref::<u8>());
    println!("{} dropped", DROPPED.load(Ordering::Relaxed));
}

//! Litmus tests of the memory model. Each runs on many pairs of threads at once, which a GPU spreads
//! over its multiprocessors, and counts the outcomes that Rust forbids.
//@ no-native
//@ profile: release
//@[cuda] args: 64 32768
//@[cpu] args: 1 2000
//@ stdout: message passing: 0 forbidden
//@ stdout: store buffering: 0 forbidden
//@ stdout: arc drop: 0 forbidden
//@ stdout: lock hand-over: 0 forbidden
//@ stdout: the model holds
use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};
use std::thread;

/// On a cache line of its own, so that reading a flag does not refresh the data.
#[derive(Default)]
#[repr(align(128))]
struct Line<T>(T);

#[derive(Default)]
struct Plain(Line<UnsafeCell<u32>>);

// SAFETY: each test orders its accesses; that the ordering works is what it checks.
unsafe impl Sync for Plain {}

impl Plain {
    #[inline(never)]
    fn get(&self) -> u32 {
        unsafe { *self.0.0.get() }
    }

    #[inline(never)]
    fn set(&self, value: u32) {
        unsafe { *self.0.0.get() = value }
    }
}

fn until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::yield_now();
    }
}

/// Runs `side` as 0 and as 1 on each of `pairs` states, and adds up what they return.
fn run<S: Sync>(
    name: &str,
    pairs: usize,
    state: impl Fn() -> S,
    side: impl Fn(&S, usize) -> u64 + Sync,
) {
    let (states, forbidden) = (
        (0..pairs).map(|_| state()).collect::<Vec<S>>(),
        AtomicU64::new(0),
    );
    thread::scope(|scope| {
        for (state, which) in states.iter().flat_map(|state| [(state, 0), (state, 1)]) {
            let (side, forbidden) = (&side, &forbidden);
            scope.spawn(move || forbidden.fetch_add(side(state, which), Relaxed));
        }
    });
    println!("{name}: {} forbidden", forbidden.load(Relaxed));
    // Without ordering the heap breaks too, so later tests would prove nothing.
    if forbidden.into_inner() != 0 {
        println!("the model is broken");
        std::process::exit(1);
    }
}

/// Data goes back and forth, published by read-modify-writes of a word and of a byte.
fn message_passing(
    (data, word, byte): &(Plain, Line<AtomicU32>, Line<AtomicU8>),
    side: usize,
    rounds: u32,
) -> u64 {
    let mut forbidden = 0;
    for round in 0..rounds {
        if side == 0 {
            data.set(2 * round + 1);
            word.0.swap(round + 1, AcqRel);
            until(|| byte.0.fetch_or(0, Acquire) == (round + 1) as u8);
            forbidden += u64::from(data.get() != 2 * round + 2);
        } else {
            until(|| word.0.fetch_or(0, Acquire) == round + 1);
            forbidden += u64::from(data.get() != 2 * round + 1);
            data.set(2 * round + 2);
            byte.0.fetch_add(1, AcqRel);
        }
    }
    forbidden
}

/// Each side writes its own flag and reads the other's. Both must not miss.
fn store_buffering(
    [flags, seen, done]: &[[Line<AtomicU32>; 2]; 3],
    side: usize,
    rounds: u32,
) -> u64 {
    let mut forbidden = 0;
    for round in 1..=rounds {
        if round % 2 == 0 {
            flags[side].0.store(round, SeqCst);
        } else {
            flags[side].0.swap(round, SeqCst);
        }
        let missed = flags[1 - side].0.load(SeqCst) < round;
        seen[side].0.store(round * 2 + u32::from(missed), SeqCst);
        until(|| seen[1 - side].0.load(SeqCst) / 2 == round);
        forbidden += u64::from(missed && seen[1 - side].0.load(SeqCst) % 2 == 1);
        done[side].0.store(round, SeqCst);
        until(|| done[1 - side].0.load(SeqCst) >= round);
    }
    forbidden
}

/// Whoever drops it last must see what both owners wrote.
struct Shared<'a>([Plain; 2], &'a AtomicU64);

impl Drop for Shared<'_> {
    fn drop(&mut self) {
        self.1.fetch_add(
            u64::from(self.0[0].get() != 1 || self.0[1].get() != 1),
            Relaxed,
        );
    }
}

pub fn main() {
    let numbers: Vec<u32> = std::env::args()
        .skip(1)
        .map(|word| word.parse().unwrap())
        .collect();
    let (pairs, rounds) = (numbers[0] as usize, numbers[1]);
    run("message passing", pairs, Default::default, |state, side| {
        message_passing(state, side, rounds)
    });
    run("store buffering", pairs, Default::default, |state, side| {
        store_buffering(state, side, rounds)
    });

    let stale = AtomicU64::new(0);
    let owners = || (Mutex::new(Vec::new()), AtomicU32::new(0));
    run("arc drop", pairs, owners, |(handed, arrivals), side| {
        let mine: Vec<Arc<Shared>> = if side == 0 {
            let made: Vec<_> = (0..rounds)
                .map(|_| Arc::new(Shared(Default::default(), &stale)))
                .collect();
            *handed.lock().unwrap() = made.clone();
            made
        } else {
            until(|| !handed.lock().unwrap().is_empty());
            std::mem::take(&mut handed.lock().unwrap())
        };
        for (shared, round) in mine.into_iter().zip(1..) {
            arrivals.fetch_add(1, Relaxed);
            until(|| arrivals.load(Relaxed) >= 2 * round);
            shared.0[side].set(1);
        }
        stale.swap(0, Relaxed)
    });

    let counters = || (Line(Mutex::new(Line(0))), AtomicU32::new(0));
    run(
        "lock hand-over",
        pairs,
        counters,
        |(counter, expected), _| {
            let step = || {
                let mut counter = counter.0.lock().unwrap();
                let lost = counter.0 != expected.fetch_add(1, Relaxed);
                counter.0 = expected.load(Relaxed);
                u64::from(lost)
            };
            (0..rounds).map(|_| step()).sum()
        },
    );
    println!("the model holds");
}

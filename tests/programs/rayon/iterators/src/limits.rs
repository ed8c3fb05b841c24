//! Closures that suit a pool of threads, and would not suit as many lanes as there are.
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, mpsc};
use std::thread;

use rayon::prelude::*;

/// Enough to keep every lane busy.
fn crowd() -> usize {
    (rayon::current_num_threads() * 1100).clamp(3000, 150_000)
}

fn with_frame<const BYTES: usize>(n: usize, inner: impl FnOnce() -> usize) -> usize {
    let mut frame = std::mem::MaybeUninit::<[u8; BYTES]>::uninit();
    let bytes: *mut u8 = black_box(frame.as_mut_ptr().cast());
    // SAFETY: both ends lie in the frame.
    unsafe {
        for end in [0, BYTES - 1] {
            bytes.add(end).write_volatile(n as u8);
        }
        let result = inner();
        assert!(
            [0, BYTES - 1]
                .iter()
                .all(|&end| bytes.add(end).read_volatile() == n as u8)
        );
        result
    }
}

pub fn large_frames() {
    let items = || (0..crowd()).into_par_iter();
    let expected: usize = (0..crowd()).sum();
    let text = |n: usize| n.to_string().parse().unwrap();
    assert_eq!(
        items()
            .map(|n| with_frame::<40_000>(n, || text(n)))
            .sum::<usize>(),
        expected
    );
    // On all lanes at once, these would be several times the heap.
    assert_eq!(
        items()
            .map(|n| with_frame::<700_000>(n, || n))
            .sum::<usize>(),
        expected
    );
}

#[inline(never)]
fn descend(depth: usize) -> usize {
    match depth {
        0 => black_box(String::from("x")).len(),
        _ => with_frame::<100>(depth, || descend(depth - 1)) + 1,
    }
}

#[inline(never)]
fn descend_without_frames(depth: usize) -> usize {
    match depth {
        0 => 1,
        _ => descend_without_frames(depth - 1).rotate_left(1) ^ depth,
    }
}

pub fn recursion() {
    let depth = |n: usize| if n.is_multiple_of(100) { 3000 } else { n % 400 };
    assert!(
        (0..5000_usize)
            .into_par_iter()
            .all(|n| descend(depth(n)) == depth(n) + 1)
    );
    let expected = descend_without_frames(black_box(15_000));
    assert!(
        (0..300)
            .into_par_iter()
            .all(|_| descend_without_frames(black_box(15_000)) == expected)
    );
}

pub fn scratch_memory() {
    let scratch = |n: usize| {
        black_box(Vec::<u8>::with_capacity(4 << 20))
            .capacity()
            .min(n)
    };
    assert_eq!(
        (0..crowd()).into_par_iter().map(scratch).sum::<usize>(),
        (0..crowd()).sum()
    );
    thread_local!(static SCRATCH: Vec<u8> = Vec::with_capacity(2 << 20));
    assert!(
        (0..crowd())
            .into_par_iter()
            .all(|_| SCRATCH.with(|scratch| black_box(scratch).is_empty()))
    );
    // Each leaf's result is large too, and stays until its neighbour has ended.
    let counted = (0..crowd())
        .into_par_iter()
        .map(|_| (1, black_box(Vec::<u8>::with_capacity(1 << 20))));
    assert_eq!(
        counted.reduce_with(|a, b| (a.0 + b.0, a.1)).unwrap().0,
        crowd()
    );
}

/// With a table for each lane, nearly all the work would be making and merging tables.
pub fn large_tables() {
    const BUCKETS: usize = 1 << 18;
    let tables = AtomicUsize::new(0);
    let new = || {
        tables.fetch_add(1, Relaxed);
        vec![0_u64; BUCKETS]
    };
    let count = |mut table: Vec<u64>, n: usize| {
        table[n % BUCKETS] += 1;
        table
    };
    let add = |mut a: Vec<u64>, b: Vec<u64>| {
        a.iter_mut().zip(b).for_each(|(a, b)| *a += b);
        a
    };
    let table = (0..4 * BUCKETS)
        .into_par_iter()
        .fold(new, count)
        .reduce_with(add)
        .unwrap();
    assert!(table.par_iter().all(|&count| count == 4));
    assert!(cfg!(not(target_os = "cuda")) || tables.into_inner() <= 1025);
}

pub fn waiting() {
    let (sender, receiver) = mpsc::sync_channel(16);
    let adder = thread::spawn(move || receiver.iter().sum::<usize>());
    (0..20_000)
        .into_par_iter()
        .for_each_with(sender, |sender, n| sender.send(n).unwrap());
    assert_eq!(adder.join().unwrap(), (0..20_000).sum());

    let list = Mutex::new(Vec::new());
    (0..20_000)
        .into_par_iter()
        .for_each(|n| list.lock().unwrap().push(n));
    assert_eq!(list.into_inner().unwrap().len(), 20_000);

    // The first half waits for the start of the second, which a thread steals at once.
    if rayon::current_num_threads() > 1 {
        let (is_open, opened, half) = (Mutex::new(false), Condvar::new(), 1 << 19);
        (0..2 * half).into_par_iter().for_each(|n| {
            if n == half {
                *is_open.lock().unwrap() = true;
                opened.notify_all();
            } else if n < half && n % 64 == 0 {
                drop(opened.wait_while(is_open.lock().unwrap(), |is_open| !*is_open));
            }
        });
    }
}

/// Lanes meet between items, and must not wait there for one that spins until they have gone on.
pub fn spinning() {
    let wait_for = |items: usize, earlier: fn(usize) -> Option<usize>| {
        let done: Vec<AtomicBool> = (0..items).into_par_iter().map(|_| false.into()).collect();
        (0..items).into_par_iter().for_each(|n| {
            while earlier(n).is_some_and(|other| !done[other].load(Relaxed)) {
                std::hint::spin_loop();
            }
            done[n].store(true, Relaxed);
        });
        assert!(done.into_par_iter().all(AtomicBool::into_inner));
    };
    wait_for(2048, |n| n.checked_sub(1));
    // On a large GPU, the first item of every other lane needs the last of the lane beside it.
    wait_for(crowd().next_power_of_two() * 4, |n| {
        (n % 4 == 0 && n & 128 != 0).then(|| n - 125)
    });
}

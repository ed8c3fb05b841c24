//! Where closures run.
use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use rayon::prelude::*;

fn threads_used() -> usize {
    let ids: Vec<_> = (0..20_000)
        .into_par_iter()
        .map(|_| {
            thread::yield_now();
            thread::current().id()
        })
        .collect();
    ids.into_iter().collect::<HashSet<_>>().len()
}

pub fn lanes() {
    let is_on_lanes = threads_used() > rayon::current_num_threads() + 1;
    let is_off = ["GPUSTD_RAYON", "RAYON_NUM_THREADS"]
        .iter()
        .any(|name| std::env::var_os(name).is_some());
    assert_eq!(is_on_lanes, cfg!(target_os = "cuda") && !is_off);
}

pub fn stated_pool() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    assert!(pool.install(threads_used) <= 3);
}

/// A lane of `par` has no room for a tree of its own, so it hands its work to the pool's threads.
/// The caller of `par` may take items too. It is a thread, so its own work may have lanes.
pub fn inside_par() {
    let (caller, has_lane_begun) = (thread::current().id(), AtomicBool::new(false));
    gpustd::par::for_each(0..8, |_| {
        if thread::current().id() == caller {
            while cfg!(target_os = "cuda") && !has_lane_begun.load(SeqCst) {
                thread::yield_now();
            }
            assert!(threads_used() > 0);
        } else {
            has_lane_begun.store(true, SeqCst);
            assert!(threads_used() <= rayon::current_num_threads());
        }
    });
}

/// No two items that run at once have the same index.
pub fn thread_index() {
    let busy: Vec<_> = (0..rayon::current_num_threads())
        .map(|_| AtomicBool::new(false))
        .collect();
    let seen = Mutex::new(HashSet::new());
    (0..5000).into_par_iter().for_each(|_| {
        let index = rayon::current_thread_index().unwrap();
        assert!(!busy[index].swap(true, SeqCst));
        thread::yield_now();
        seen.lock().unwrap().insert((index, thread::current().id()));
        busy[index].store(false, SeqCst);
    });
    assert!(seen.into_inner().unwrap().len() <= busy.len());
    // Other closures are not held back by that one.
    lanes();
}

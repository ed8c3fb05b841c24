//! `par` in a native build: the host's cores claim runs of items.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::vec::Vec;
use std::{panic, thread};

/// Runs for each core, so that uneven items even out.
const RUNS_PER_CORE: usize = 32;

std::thread_local! {
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Calls `body` once with each index below `count`.
pub fn run(count: usize, body: &(impl Fn(usize) + Sync)) {
    let cores = if INSIDE.get() {
        1
    } else {
        thread::available_parallelism()
            .map_or(1, usize::from)
            .min(count)
    };
    if cores <= 1 {
        return (0..count).for_each(body);
    }
    let size = count.div_ceil(cores * RUNS_PER_CORE);
    let (runs, next) = (count.div_ceil(size), AtomicUsize::new(0));
    let work = || {
        let _working = Working::begin(&next, runs);
        for run in
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&run| run < runs)
        {
            (run * size..count.min((run * size).saturating_add(size))).for_each(body);
        }
    };
    thread::scope(|scope| {
        // A thread that cannot start leaves its work to the others.
        let helpers: Vec<_> = (1..cores)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        work();
        if let Err(payload) = helpers.into_iter().try_for_each(|helper| helper.join()) {
            panic::resume_unwind(payload);
        }
    });
}

/// A thread's part in a call. However it ends, no further run is started.
struct Working<'a> {
    next: &'a AtomicUsize,
    runs: usize,
}

impl<'a> Working<'a> {
    fn begin(next: &'a AtomicUsize, runs: usize) -> Self {
        INSIDE.set(true);
        Self { next, runs }
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        INSIDE.set(false);
        self.next.store(self.runs, Relaxed);
    }
}

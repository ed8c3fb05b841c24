//! `par` in a native build: the host's cores claim runs of items.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};
use std::vec::Vec;
use std::{mem, panic, thread};

/// Runs for each core, so that uneven items even out.
const RUNS_PER_CORE: usize = 32;

std::thread_local! {
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// A native build has no profile to mark.
pub struct Span;

impl Span {
    #[inline(always)]
    pub fn of_caller(_name: &'static str) -> Self {
        Self
    }
}

/// A native panic's message is std's own, and has no place for the item.
#[inline(always)]
pub fn begin_item(_: usize) {}

/// Whether the caller runs an item of another call.
pub fn is_nested() -> bool {
    INSIDE.get()
}

/// A number on which items that run at the same time mostly differ, in its low bits.
#[inline]
pub fn spread(index: usize, count: usize) -> usize {
    index >> (count / 256).max(1).ilog2()
}

/// Calls `body` once with each index below `count`.
pub fn run(count: usize, body: impl Fn(usize) + Sync) {
    let cores = if is_nested() {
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
    let cancelled = AtomicBool::new(false);
    let work = || {
        let working = Working::begin(&cancelled);
        let mut pace = Pace::new();
        for run in
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&run| run < runs)
        {
            let (mut first, end) = (run * size, count.min((run * size).saturating_add(size)));
            while first < end {
                if cancelled.load(Relaxed) {
                    return;
                }
                let items: usize = pace.items.min(end - first);
                (first..first + items).for_each(&body);
                pace.adjust(items);
                first += items;
            }
        }
        working.finish();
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

/// How many items run between two looks for a panic. A look at each item would keep the compiler from
/// vectorising cheap ones, so their number follows from the time that they take.
struct Pace {
    items: usize,
    since: Instant,
}

impl Pace {
    const INTERVAL: Duration = Duration::from_micros(100);
    /// Bounds the delay when items become dearer.
    const MOST_ITEMS: usize = 1 << 14;

    fn new() -> Self {
        Self {
            items: 1,
            since: Instant::now(),
        }
    }

    fn adjust(&mut self, done: usize) {
        let start: Instant = mem::replace(&mut self.since, Instant::now());
        let taken: Duration = self.since - start;
        if taken > Self::INTERVAL * 4 {
            self.items = 1;
        } else if taken < Self::INTERVAL {
            self.items = self.items.max(done * 2).min(Self::MOST_ITEMS);
        }
    }
}

/// A thread's part in a call. Unless it is finished, its end cancels the others'.
struct Working<'a>(Option<&'a AtomicBool>);

impl<'a> Working<'a> {
    fn begin(cancelled: &'a AtomicBool) -> Self {
        INSIDE.set(true);
        Self(Some(cancelled))
    }

    fn finish(mut self) {
        self.0 = None;
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        INSIDE.set(false);
        if let Some(cancelled) = self.0 {
            cancelled.store(true, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;
    use std::time::Duration;
    use std::{hint, panic, thread};

    #[test]
    fn a_panic_cancels_the_runs_that_have_begun() {
        let outcome = panic::catch_unwind(|| {
            super::run(1 << 44, |index: usize| {
                if hint::black_box(index) == 5 {
                    // Meanwhile the other threads claim runs of billions of items.
                    thread::sleep(Duration::from_millis(50));
                    panic!("item 5");
                }
            });
        });
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"item 5"));
    }

    #[test]
    fn without_a_panic_every_item_runs_once() {
        let counts: Vec<AtomicUsize> = (0..1_000_003).map(|_| AtomicUsize::new(0)).collect();
        super::run(counts.len(), |index: usize| {
            counts[index].fetch_add(1, Relaxed);
        });
        assert!(counts.iter().all(|count| count.load(Relaxed) == 1));
    }
}

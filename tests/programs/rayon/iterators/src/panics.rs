//! A panic goes on in the caller, and everything is dropped once.
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::mix;

static ALIVE: AtomicIsize = AtomicIsize::new(0);

struct Counted(usize);

impl Counted {
    fn new(number: usize) -> Self {
        ALIVE.fetch_add(1, Relaxed);
        Self(number)
    }
}

impl Clone for Counted {
    fn clone(&self) -> Self {
        static CLONES: AtomicUsize = AtomicUsize::new(0);
        fail_if(CLONES.fetch_add(1, Relaxed) == 1, self.0);
        Self::new(self.0)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        ALIVE.fetch_sub(1, Relaxed);
    }
}

fn fail_if(condition: bool, payload: usize) {
    if condition {
        resume_unwind(Box::new(payload));
    }
}

fn payload<T>(work: impl FnOnce() -> T) -> usize {
    let payload = catch_unwind(AssertUnwindSafe(work)).err().unwrap();
    assert_eq!(ALIVE.load(Relaxed), 0);
    *payload.downcast().unwrap()
}

pub fn iterators() {
    let items = || {
        (0..40_000)
            .into_par_iter()
            .map(Counted::new)
            .collect::<Vec<_>>()
            .into_par_iter()
    };
    let failing = || items().inspect(|item| fail_if(item.0 % 9000 == 8999, item.0));
    assert_eq!(payload(|| failing().collect::<Vec<_>>()), 8999);
    assert_eq!(
        payload(|| failing().filter(|_| true).collect::<Vec<_>>()),
        8999
    );
    let reduce = |a: Counted, b: Counted| {
        fail_if(b.0 == 20_000, 1);
        a
    };
    assert_eq!(payload(|| items().reduce_with(reduce)), 1);
    assert_eq!(
        payload(|| items().for_each_with(Counted::new(2), |_, _| ())),
        2
    );
    // The second closure of a join runs though the first has panicked.
    let seconds = AtomicUsize::new(0);
    let join = |n: usize| rayon::join(|| fail_if(true, n), || seconds.fetch_add(1, Relaxed)).0;
    assert_eq!(
        payload(|| (0..3000).into_par_iter().with_max_len(1).for_each(join)),
        0
    );
    assert_eq!(seconds.into_inner(), 3000);
    assert!(
        catch_unwind(|| (0..100_000)
            .into_par_iter()
            .for_each(|n| panic!("item {n}")))
        .is_err()
    );
}

pub fn sorts() {
    for last_call in [0, 5000, 20_000, 40_000] {
        let calls = AtomicUsize::new(0);
        let mut items: Vec<Box<usize>> = (0..5000).map(Box::new).collect();
        let key = |item: &Box<usize>| {
            fail_if(calls.fetch_add(1, Relaxed) == last_call, 3);
            mix(**item)
        };
        assert_eq!(payload(|| items.par_sort_by_key(key)), 3);
        items.par_sort();
        assert!(items.iter().map(|item| **item).eq(0..5000));
    }
}

//! A division by zero panics even in the test that ends a loop, after what the loop did before it.
//! Optimised native Rust 1.95 divides first, and dies of SIGFPE.
//@ no-native
use std::cell::Cell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

macro_rules! search {
    ($limit:expr, $each:expr, $list:expr) => {{
        let mut i = 0_usize;
        loop {
            i += 1;
            if i > 6 {
                break 0;
            }
            $each;
            if (i as u32) < $limit {
                break i;
            }
            $list.reverse();
        }
    }};
}

fn note(trace: &Cell<u64>) {
    trace.set(trace.get().wrapping_mul(0x100_0000_01b3) ^ 1);
}

#[inline(never)]
fn remainder(a: u32, b: u32, trace: &Cell<u64>, list: &mut [u32]) -> usize {
    search!(b % a, note(trace), list)
}

#[inline(never)]
fn quotient(a: u32, b: u32, trace: &Cell<u64>, list: &mut [u32]) -> usize {
    search!(b / a, note(trace), list)
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    for search in [remainder, quotient] {
        let (trace, mut list) = (Cell::new(0), vec![1, 2, 3, 4, 5, 6]);
        let mut run = |a| {
            catch_unwind(AssertUnwindSafe(|| {
                search(black_box(a), black_box(19), &trace, &mut list)
            }))
            .ok()
        };
        assert_eq!((run(0), trace.get()), (None, 1));
        assert_eq!((run(5), run(18)), (Some(1), Some(0)));
    }

    // In a kernel, which the linker optimises again.
    let (trips, divisors, b) = (AtomicU32::new(0), black_box([0_u32]), black_box(19_u32));
    let in_kernel = || {
        gpustd::par::map(&divisors, |&a| {
            let mut list = [a, b, 3];
            (search!(b % a, trips.fetch_add(1, Relaxed), list), list)
        })
    };
    assert!(catch_unwind(in_kernel).is_err());
    assert_eq!(trips.load(Relaxed), 1);
}

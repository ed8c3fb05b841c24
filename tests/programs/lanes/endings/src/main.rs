//! How a `par` call ends: after its lanes' destructors, soon after a panic, and with few messages.
//@ profile: release
//@ stderr: caught item 299
//@[device] stderr: , item 5) panicked
//@[device] stderr: , item 1500) panicked
//@[device] stderr: , item 299) panicked
//@[device] stderr: , item 41) panicked
//@[device] stderr: more lanes are not shown
use std::hint::black_box;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use gpustd::par;

static MADE: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Slow;

impl Drop for Slow {
    fn drop(&mut self) {
        thread::sleep(Duration::from_millis(50));
        DROPPED.fetch_add(1, Relaxed);
    }
}

thread_local!(static SLOW: Slow = { MADE.fetch_add(1, Relaxed); Slow });

fn main() {
    // The caller may take items too, so it is a thread that ends. Its own destructor takes no time.
    let destructors = thread::spawn(|| {
        let caller = thread::current().id();
        par::for_each(0..100_000, |_| {
            if thread::current().id() != caller {
                SLOW.with(|_| {});
            }
        });
        MADE.load(Relaxed) - DROPPED.load(Relaxed)
    });
    println!(
        "{} destructors were still to run",
        destructors.join().unwrap()
    );

    let (count, bad) = (black_box(1_u64 << 44), black_box(5));
    let later: u64 = black_box(1500);
    let each = catch_unwind(|| par::for_each(0..count, |item| assert!(item != bad)));
    let check = |item: u64| {
        assert!(item != later);
        item
    };
    let sum = catch_unwind(|| par::reduce(0..count, check, u64::wrapping_add));
    println!("cancelled: {} {}", each.is_err(), sum.is_err());

    // Groups that take several passes keep their order: these pairs compose as `x * a + b` does.
    let step = |item: u64| (item | 1, item);
    let then = |(a, b): (u64, u64), (c, d): (u64, u64)| {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    };
    println!("{:?}", par::reduce(0..(1 << 28) + 600_001, step, then));

    par::for_each(0..300, |item| {
        assert!(catch_unwind(|| panic!("caught item {item}")).is_err())
    });
    let nested = catch_unwind(|| {
        par::for_each(1000..1064, |outer| {
            par::for_each(0..3, |inner| drop(black_box(inner.to_string())));
            assert!(outer != 1041);
        })
    });
    println!("the outer item failed: {}", nested.is_err());
    let all = catch_unwind(|| {
        par::for_each(0..100_000, |item| {
            thread::sleep(Duration::from_millis(20));
            panic!("bad item {}", item.to_string().len());
        })
    });
    println!("all failed: {}", all.is_err());
}

//! The linker merges a kernel's bounds checks and takes them out of loops. Each function here runs on a
//! lane and on a thread, whose checks are left alone. Both must store the same and panic alike.
//@ no-native
//@ profile: release
//@ stdout: every lane agreed
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gpustd::par;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

#[derive(Clone, Copy, Debug)]
struct Case {
    start: usize,
    step: usize,
    count: usize,
    length: usize,
}

type Numbers = [AtomicU32];

#[inline(always)]
fn mark(place: &AtomicU32, with: &AtomicU32) {
    place.store(
        place.load(Relaxed) ^ with.load(Relaxed).rotate_left(3),
        Relaxed,
    );
}

#[inline(always)]
fn neighbours(a: &Numbers, case: Case) {
    let i = case.start;
    mark(&a[i], &a[i.wrapping_sub(1)]);
    mark(
        &a[i.wrapping_add(case.step)],
        &a[i.wrapping_sub(case.count)],
    );
    mark(&a[case.count], &a[a[i].load(Relaxed) as usize % 64]);
}

#[inline(always)]
fn strided(a: &Numbers, case: Case) {
    for i in 0..case.count {
        mark(
            &a[case.start.wrapping_add(i.wrapping_mul(case.step))],
            &a[i],
        );
    }
}

#[inline(always)]
fn backwards(a: &Numbers, case: Case) {
    for i in (0..case.count).rev() {
        mark(
            &a[case.start.wrapping_sub(i)],
            &a[(i << 1).wrapping_sub(1) >> 1 & 31],
        );
        mark(&a[i + 1], &a[i.wrapping_add(case.step)]);
    }
}

#[inline(always)]
fn stepping(a: &Numbers, case: Case) {
    let mut i = case.start;
    for _ in (0..case.count).step_by(3) {
        mark(&a[i], &a[i >> 2]);
        i = i.wrapping_add(case.step);
    }
}

#[inline(always)]
fn below_a_limit(a: &Numbers, case: Case) {
    let mut i = case.start;
    while i < case.count {
        mark(&a[i + 2], &a[i]);
        i = i.wrapping_add(case.step | 1 << 2);
    }
}

#[inline(always)]
fn narrow(a: &Numbers, case: Case) {
    let (start, step) = (case.start as u32, case.step as u32);
    for i in 0..case.count as u32 {
        let place = &a[i.wrapping_mul(step).wrapping_add(start) as usize];
        if place.load(Relaxed) % 13 == 0 {
            break;
        }
        mark(place, &a[i.wrapping_sub(2).wrapping_add(start) as usize]);
    }
}

/// The panic, if any, and what the array then holds.
fn outcome(case: Case, run: impl Fn(&Numbers)) -> (String, Vec<u32>) {
    let numbers: Vec<AtomicU32> = (1..=case.length as u32)
        .map(|n| AtomicU32::new(n.wrapping_mul(0x9E37_79B9)))
        .collect();
    _ = panic::catch_unwind(AssertUnwindSafe(|| run(&numbers)));
    let message = std::mem::take(&mut *LAST_PANIC.lock().unwrap());
    (
        message,
        numbers.into_iter().map(AtomicU32::into_inner).collect(),
    )
}

fn compare(name: &str, on_lane: fn(&Numbers, Case), on_thread: fn(&Numbers, Case)) {
    const NUMBERS: [usize; 12] = [0, 1, 1, 2, 2, 3, 5, 21, 40, 1 << 31, 1 << 63, usize::MAX];
    let (mut seed, mut panics) = (1_u64, 0);
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    for _ in 0..40 {
        let mut case = Case {
            start: NUMBERS[below(12)],
            step: NUMBERS[below(12)],
            count: below(14),
            length: 64,
        };
        // Shortens the array up to the first panic, so that the last index that fits is tried too.
        let fits = |length| {
            outcome(Case { length, ..case }, |a| on_thread(a, case))
                .0
                .is_empty()
        };
        let least = (0..64)
            .collect::<Vec<usize>>()
            .partition_point(|&length| !fits(length));
        for length in [least.saturating_sub(1), least] {
            case.length = length;
            let expected = outcome(case, |a| black_box(on_thread)(a, case));
            assert_eq!(
                outcome(case, |a| on_lane(a, case)),
                expected,
                "{name} {case:?}"
            );
            panics += usize::from(!expected.0.is_empty());
        }
    }
    assert!((10..79).contains(&panics), "{name} panicked {panics} times");
}

macro_rules! compare {
    ($($function:ident)*) => {$(
        compare(
            stringify!($function),
            |a, case| par::launch(1, 1, move |_| $function(a, case)).unwrap(),
            $function,
        );
    )*};
}

fn main() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let message = panic.payload_as_str().unwrap_or_default();
        if !message.starts_with("index out of bounds") {
            report(panic);
        }
        *LAST_PANIC.lock().unwrap() = format!("{message} at {:?}", panic.location());
    }));
    compare!(neighbours strided backwards stepping below_a_limit narrow);
    println!("every lane agreed");
}

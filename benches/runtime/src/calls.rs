//! Hostcalls and output.

use std::io::Write;
use std::sync::Barrier;
use std::thread;

use gpustd::par;
use gpustd_libc::hostcall;
use gpustd_libc::protocol::Op;

use crate::measure::{Case, repeat, time};

#[inline(always)]
fn call(op: Op) {
    assert!(hostcall::call(op, [0; 4], &[], &mut []).is_ok());
}

/// `each` calls by the main thread, while `count` other threads are blocked.
pub fn latency(case: &Case) {
    let barrier = Barrier::new(case.count + 1);
    thread::scope(|scope| {
        for _ in 0..case.count {
            scope.spawn(|| {
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        repeat(case.each, || {
            time(|| (0..case.each).for_each(|_| call(Op::Nop)))
        });
        barrier.wait();
    });
}

pub fn rate(case: &Case) {
    let each = case.each;
    repeat(case.count * each, || {
        time(|| par::for_each(0..case.count, |_| (0..each).for_each(|_| call(Op::Nop))))
    });
}

/// The runner checks the lines. A sample ends when the host has written the last one.
pub fn print(case: &Case) {
    let each = case.each;
    repeat(case.count * each, || {
        time(|| {
            par::for_each(0..case.count as u32, |lane| {
                for line in 0..each as u32 {
                    println!("{} {} {}", lane, line, lane * 7 + line);
                }
            });
            std::io::stdout().flush().expect("stdout is writable");
            call(Op::Flush);
        })
    });
}

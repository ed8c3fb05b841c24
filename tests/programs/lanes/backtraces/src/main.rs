//! Backtraces from lanes name the program's functions and lines: a captured one on every lane at once, one
//! after a panic inside std, and one after a panic that the linker moved out of its kernel.
//@ no-native
//@ env: RUST_BACKTRACE=1
//@ stdout: every lane found itself
//@ stderr: backtraces::reserve
//@ stderr: src/main.rs:24
//@ stderr: backtraces::look_up
//@ stderr: src/main.rs:28
//@ stderr: src/main.rs:49
use std::backtrace::Backtrace;
use std::hint::black_box;
use std::panic;

use gpustd::par;

#[inline(never)]
fn whereabouts() -> Box<Backtrace> {
    Box::new(Backtrace::capture())
}

#[inline(never)]
fn reserve(count: usize) -> usize {
    black_box(Vec::<u64>::with_capacity(count)).capacity()
}

fn look_up(table: &[u32], index: usize) -> u32 {
    table[index]
}

fn main() {
    let traces: Vec<Box<Backtrace>> = par::map(0..20_000, |_| black_box(whereabouts()));
    for trace in traces.iter().step_by(999) {
        let text = trace.to_string();
        for wanted in ["backtraces::whereabouts", "main.rs:19", "main.rs:32"] {
            assert!(text.contains(wanted), "{wanted} in\n{text}");
        }
    }
    println!("every lane found itself");

    let counts: Vec<usize> = black_box(vec![1, usize::MAX]);
    let inside_std = || par::map(0..2, |index| reserve(counts[index]));
    assert!(panic::catch_unwind(inside_std).is_err());

    let table: Vec<u32> = black_box(vec![1, 2, 3]);
    let deferred = || {
        par::map(0..4, |index| {
            let next: usize = index + 1;
            look_up(&table, next) * 2
        })
    };
    assert!(panic::catch_unwind(deferred).is_err());

    let errors: Vec<anyhow::Error> = par::map(0..2, refuse);
    for error in errors.into_iter().chain([refuse(2)]) {
        let text = format!("{error:?}");
        assert!(text.contains("backtraces::refuse"), "{text}");
    }
}

#[inline(never)]
fn refuse(index: usize) -> anyhow::Error {
    black_box(anyhow::anyhow!("item {index} is refused"))
}

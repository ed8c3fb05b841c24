//! A panic that the linker moves out of a kernel shows what the lane saw, and moves none of the
//! program's code to another thread.
//@ no-native
//@ stdout: every message was right
use std::cell::Cell;
use std::fmt;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

use gpustd::device::Lane;
use gpustd::par;

#[derive(Clone, Copy, Debug)]
enum Colour {
    Red,
    Green,
}

thread_local!(static THREAD: Cell<&'static str> = const { Cell::new("a lane") });

/// Shows the thread that formats it.
struct Whereabouts(std::marker::PhantomData<*const ()>);

impl fmt::Display for Whereabouts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(THREAD.get())
    }
}

#[track_caller]
fn expect(message: &str, body: impl Fn(Lane) + Sync) {
    let payload = panic::catch_unwind(AssertUnwindSafe(|| par::launch(1, 1, body))).unwrap_err();
    let text: Option<&str> = payload.downcast_ref::<String>().map(String::as_str);
    assert_eq!(text, Some(message));
}

fn main() {
    THREAD.set("main");
    let numbers: Vec<u32> = black_box(vec![7, 8]);
    let sizes: Vec<usize> = black_box(vec![7]);
    let floats: Vec<f64> = black_box(vec![0.25]);
    let colours: Vec<Colour> = black_box(vec![Colour::Green, Colour::Red]);

    expect("on a lane", |_| {
        panic!("on {}", Whereabouts(std::marker::PhantomData))
    });
    expect("0x7 0.25", |lane| {
        let at: usize = lane.index();
        assert!(numbers[at] < 7, "{:#x} {}", numbers[at], floats[at]);
    });
    expect("  8", |lane| {
        for number in &numbers {
            assert!(*number < 8, "{number:width$}", width = lane.index() + 3);
        }
    });
    expect(
        "assertion `left == right` failed\n  left: 7\n right: 0",
        |lane| assert_eq!(sizes[lane.index()], 0),
    );
    expect("found Green", |lane| {
        panic!("found {:?}", colours[lane.index()])
    });
    expect("no colour: Green", |lane| {
        Err::<(), Colour>(colours[lane.index()]).expect("no colour")
    });
    expect("seven (7, 0)", |lane| {
        let pair: (u32, usize) = (numbers[lane.index()], lane.index());
        panic!("{} {pair:?}", if pair.0 == 7 { "seven" } else { "other" })
    });
    println!("every message was right");
}

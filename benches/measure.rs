//! The command line and the output that every benchmark program shares.
//!
//! A program is run as `PROGRAM CASE COUNT EACH [FILE]`. It prints `sample NANOSECONDS UNITS` on
//! standard error for each repetition, and fails if a result is wrong.
//! `baselines/measure.cuh` is its twin.

use std::path::PathBuf;
use std::time::{Duration, Instant};

const SAMPLES: usize = 12;
/// No further repetition starts after this long.
const BUDGET: Duration = Duration::from_millis(1500);

pub struct Case {
    pub name: String,
    /// The lanes, threads, elements or bytes.
    pub count: usize,
    /// The operations of each in one sample.
    #[allow(dead_code, reason = "the rayon programs have no use for it")]
    pub each: usize,
    #[allow(dead_code, reason = "kernels use no file")]
    pub file: PathBuf,
}

impl Case {
    pub fn from_arguments() -> Self {
        const USAGE: &str = "usage: PROGRAM CASE COUNT EACH [FILE]";
        let mut arguments = std::env::args().skip(1);
        let name = arguments.next().expect(USAGE);
        let mut number = || arguments.next()?.parse().ok();
        Self {
            name,
            count: number().expect(USAGE),
            each: number().expect(USAGE),
            file: arguments.next().unwrap_or_default().into(),
        }
    }
}

/// Repeats `sample`, which gives the time that `units` of work took.
pub fn repeat(units: usize, mut sample: impl FnMut() -> Duration) {
    let start = Instant::now();
    for _ in 0..SAMPLES {
        eprintln!("sample {} {units}", sample().as_nanos());
        if start.elapsed() > BUDGET {
            break;
        }
    }
}

pub fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

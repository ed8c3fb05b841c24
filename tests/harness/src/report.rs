//! Works through a list on several threads, and reports each verdict.

use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::Result;

pub enum Verdict {
    Passed,
    Skipped(String),
}

/// The number of jobs to run at once when none is given.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Applies `work` to every item on `jobs` threads. The results are in the order of the items.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.iter().zip(&mut results));
    let next = || queue.lock().expect("taking an item cannot panic").next();
    thread::scope(|scope| {
        for _ in 0..jobs.max(1) {
            scope.spawn(|| {
                while let Some((item, result)) = next() {
                    *result = Some(work(item));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}

/// Prints a line for each test as it ends, then the totals.
#[derive(Default)]
pub struct Report(Mutex<Totals>);

#[derive(Default)]
struct Totals {
    passed: usize,
    skipped: usize,
    failed: Vec<String>,
}

impl Report {
    pub fn test(&self, name: &str, test: impl FnOnce() -> Result<Verdict>) {
        let start = Instant::now();
        let result = test();
        let mut totals = self.0.lock().expect("counting cannot panic");
        let verdict = match result {
            Ok(Verdict::Passed) => {
                totals.passed += 1;
                "ok".into()
            }
            Ok(Verdict::Skipped(reason)) => {
                totals.skipped += 1;
                format!("skipped: {reason}")
            }
            Err(error) => {
                totals.failed.push(name.into());
                format!("FAILED: {error:#}").replace('\n', "\n    ")
            }
        };
        println!(
            "{name:52} {:5.1} s  {verdict}",
            start.elapsed().as_secs_f64()
        );
    }

    /// Having no test at all is a failure: it is what a mistyped filter gives.
    pub fn finish(self) -> ExitCode {
        let Totals {
            passed,
            skipped,
            failed,
        } = self.0.into_inner().expect("counting cannot panic");
        if !failed.is_empty() {
            println!("\nfailed: {}", failed.join(" "));
        }
        println!(
            "{passed} passed, {} failed, {skipped} skipped",
            failed.len()
        );
        if failed.is_empty() && passed + skipped > 0 {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        }
    }
}

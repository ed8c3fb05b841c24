//! Work goes about as fast beside 2,000 waiting threads as alone.
//@ profile: release
//@ alone
//@ stdout: not slowed

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

const WAITERS: usize = 2000;

/// The median of many timings of work that computes, allocates and uses memory.
fn time_work() -> Duration {
    let once = || {
        let start = Instant::now();
        let map: BTreeMap<_, _> = (0..1000_u32)
            .map(|n| (n.wrapping_mul(40503), n.to_string()))
            .collect();
        black_box(map);
        start.elapsed()
    };
    let start = Instant::now();
    let mut times = vec![once()];
    while start.elapsed() < Duration::from_millis(500) {
        times.push(once());
    }
    times.sort();
    times[times.len() / 2]
}

fn main() {
    let alone = time_work();

    let (gate, finished, changed) = (&RwLock::new(()), &Mutex::new(false), &Condvar::new());
    let started = &AtomicUsize::new(0);
    let closed = gate.write().unwrap();
    let crowded = thread::scope(|scope| {
        for index in 0..WAITERS {
            scope.spawn(move || {
                started.fetch_add(1, Ordering::Relaxed);
                match index % 2 {
                    0 => drop(gate.read()),
                    _ => drop(changed.wait_while(finished.lock().unwrap(), |finished| !*finished)),
                }
            });
        }
        while started.load(Ordering::Relaxed) < WAITERS {
            thread::sleep(Duration::from_millis(10));
        }
        thread::sleep(Duration::from_millis(200));
        let crowded = time_work();
        drop(closed);
        *finished.lock().unwrap() = true;
        changed.notify_all();
        crowded
    });

    assert!(
        crowded < alone * 2,
        "{alone:?} alone, {crowded:?} beside {WAITERS} waiters"
    );
    println!("not slowed");
}

//! 1,000 threads blocked in reads do not hold up the one that writes to them.
//@ profile: release
//@ alone
//@ within: 5s

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

const READERS: usize = 1000;

// Readers share pipes so that the usual limit of 1,024 descriptors is enough.
const PIPES: usize = 250;

fn main() {
    let pipes: Vec<_> = (0..PIPES).map(|_| io::pipe().unwrap()).collect();
    let (started, sum) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
    thread::scope(|scope| {
        for (reader, _) in pipes.iter().cycle().take(READERS) {
            scope.spawn(move || {
                started.fetch_add(1, Ordering::Relaxed);
                let mut byte = [0];
                (&*reader).read_exact(&mut byte).unwrap();
                sum.fetch_add(byte[0].into(), Ordering::Relaxed);
            });
        }
        while started.load(Ordering::Relaxed) < READERS {
            thread::sleep(Duration::from_millis(10));
        }
        thread::sleep(Duration::from_millis(300));
        println!("{READERS} readers are blocked");
        // Last first: the readers that blocked first are the last to be let go.
        for (index, (_, writer)) in pipes.iter().rev().cycle().take(READERS).enumerate() {
            (&*writer).write_all(&[index as u8]).unwrap();
        }
    });
    println!("they read a sum of {sum:?}");
}

//! `std::thread` and `std::sync` on the GPU, where each thread is a warp.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};
use std::{panic, thread};

const WORKERS: u32 = 32;

fn main() {
    borrow_the_stack();
    share_a_map();
    send_over_a_channel();
    survive_a_panic();
}

/// Scoped threads write straight into an array on their parent's stack.
fn borrow_the_stack() {
    let mut primes = [0; WORKERS as usize];
    thread::scope(|scope| {
        for (count, block) in primes.iter_mut().zip(0..) {
            scope.spawn(move || {
                *count = (block * 1000..(block + 1) * 1000).filter(is_prime).count()
            });
        }
    });
    println!(
        "There are {} primes below {}",
        primes.iter().sum::<usize>(),
        WORKERS * 1000
    );
}

fn share_a_map() {
    let last_digits = Mutex::new(BTreeMap::new());
    thread::scope(|scope| {
        for block in 0..WORKERS {
            let last_digits = &last_digits;
            scope.spawn(move || {
                for prime in (block * 100..(block + 1) * 100).filter(is_prime) {
                    *last_digits.lock().unwrap().entry(prime % 10).or_insert(0) += 1;
                }
            });
        }
    });
    println!(
        "Last digits of the primes below {}: {:?}",
        WORKERS * 100,
        last_digits.into_inner().unwrap()
    );
}

fn send_over_a_channel() {
    let (sender, receiver) = mpsc::channel();
    for power in 2..14 {
        let sender = sender.clone();
        thread::spawn(move || sender.send((1 << power) - 1).unwrap());
    }
    drop(sender);
    let mut found: Vec<u32> = receiver.iter().filter(is_prime).collect();
    found.sort();
    println!("Mersenne primes: {found:?}");
}

fn survive_a_panic() {
    panic::set_hook(Box::new(|_| ()));
    let payload = thread::spawn(|| panic!("out of primes"))
        .join()
        .unwrap_err();
    drop(panic::take_hook());
    println!(
        "A thread panicked with {:?}, and main went on",
        payload.downcast_ref::<&str>().unwrap()
    );
}

fn is_prime(&n: &u32) -> bool {
    n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

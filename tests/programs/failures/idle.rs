//! A program whose threads all wait, each in its own way, leaves the host's cores alone.
//@ step: await idle
//@ step: idle 2s
//@ step: send wake up
//@ stdout: woken by wake up
//@ within: 2s

use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

fn main() {
    let (sender, receiver) = mpsc::channel::<String>();
    let waiter = thread::spawn(move || println!("woken by {}", receiver.recv().unwrap()));
    thread::spawn(|| thread::sleep(Duration::from_secs(1000)));
    for _ in 0..20 {
        thread::spawn(|| {
            loop {
                thread::park();
            }
        });
    }
    thread::sleep(Duration::from_millis(200));
    println!("idle");
    sender
        .send(io::stdin().lines().next().unwrap().unwrap())
        .unwrap();
    waiter.join().unwrap();
}

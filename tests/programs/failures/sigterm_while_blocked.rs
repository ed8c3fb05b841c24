//! SIGTERM ends a program whose threads are all blocked.
//@ step: await waiting
//@ step: kill SIGTERM
//@ signal: SIGTERM
//@ within: 2s

use std::time::Duration;
use std::{io, thread};

fn main() {
    let reader = thread::spawn(|| io::stdin().read_line(&mut String::new()));
    thread::sleep(Duration::from_millis(100));
    println!("waiting");
    reader.join().unwrap().unwrap();
}

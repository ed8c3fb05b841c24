//! Detached threads end when main does, whatever they are doing.
//@ step: await main returns
//@ within: 2s

use std::hint::black_box;
use std::net::TcpListener;
use std::time::Duration;
use std::{io, thread};

fn main() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    thread::spawn(move || listener.accept());
    thread::spawn(|| io::stdin().read_line(&mut String::new()));
    thread::spawn(|| thread::sleep(Duration::from_secs(1000)));
    thread::spawn(thread::park);
    thread::spawn(|| {
        loop {
            black_box(());
        }
    });
    thread::sleep(Duration::from_millis(200));
    println!("main returns");
}

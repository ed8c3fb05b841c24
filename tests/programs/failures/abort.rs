//! `process::abort` from one thread ends them all, runs no destructor and keeps earlier output.
//@ signal: SIGABRT
//@[device] stderr: abort
//@ within: 2s

use std::{process, thread};

struct Loud;

impl Drop for Loud {
    fn drop(&mut self) {
        println!("dropped");
    }
}

fn main() {
    for line in 0..100 {
        println!("line {line}");
    }
    thread::spawn(|| {
        let _loud = Loud;
        process::abort();
    });
    loop {
        thread::park();
    }
}

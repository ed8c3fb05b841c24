//! Ctrl-C ends a program that never calls the host again.
//@ step: await computing
//@ step: kill SIGINT
//@ signal: SIGINT
//@ within: 2s

use std::hint::black_box;

fn main() {
    println!("computing");
    loop {
        black_box(());
    }
}

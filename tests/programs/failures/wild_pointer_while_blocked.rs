//! A wild pointer ends the program while other threads are blocked.
//@ signal: SIGSEGV
//@[device] stderr: gpustd-run:
//@ step: await before the fault
//@ within: 2s

use std::hint::black_box;
use std::io::Read;
use std::time::Duration;
use std::{io, thread};

fn main() {
    let (mut reader, _writer) = io::pipe().unwrap();
    thread::spawn(move || reader.read(&mut [0]));
    thread::spawn(|| io::stdin().read_line(&mut String::new()));
    thread::spawn(|| thread::sleep(Duration::from_secs(1000)));
    thread::spawn(thread::park);
    thread::sleep(Duration::from_millis(200));
    println!("before the fault");
    // Unsound on purpose: nothing is mapped at this address.
    unsafe { black_box(0x10 as *mut u64).write_volatile(1) };
    println!("after the fault");
}

//! A wild pointer ends the program while other threads run.
//@ signal: SIGSEGV
//@[device] stderr: gpustd-run:
//@ step: await before the fault
//@ within: 2s

use std::hint::black_box;
use std::thread;
use std::time::Duration;

fn main() {
    for _ in 0..4 {
        thread::spawn(|| {
            loop {
                black_box(vec![1_u8; 64]);
            }
        });
    }
    thread::sleep(Duration::from_millis(200));
    println!("before the fault");
    // Unsound on purpose: nothing is mapped at this address.
    unsafe { black_box(0x10 as *mut u64).write_volatile(1) };
    println!("after the fault");
}

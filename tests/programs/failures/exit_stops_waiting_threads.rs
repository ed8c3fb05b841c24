//! The GPU is idle before the process ends, whatever its threads were waiting for.
//@ only: cuda
//@ run-flags: --trace
//@[device] stderr: the kernels have stopped
use std::io::Read;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

static LOCK: Mutex<()> = Mutex::new(());

fn main() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let (sender, receiver) = mpsc::channel::<()>();
    std::mem::forget((LOCK.lock(), writer, sender));
    thread::spawn(move || reader.read(&mut [0]));
    let waiter = thread::spawn(move || receiver.recv());
    thread::spawn(move || waiter.join());
    thread::spawn(|| thread::sleep(Duration::from_secs(1000)));
    for _ in 0..100 {
        thread::spawn(|| drop(LOCK.lock()));
    }
    thread::sleep(Duration::from_millis(50));
    println!("done");
}

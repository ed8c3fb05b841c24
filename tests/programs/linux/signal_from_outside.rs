//@ step: await ready
//@ step: kill SIGINT
//@ step: await caught 2
//@ step: kill SIGTERM
//@ step: kill SIGHUP
//@ step: await restored
//@ step: kill SIGINT
//@ signal: SIGINT
//! A handler hears of a signal while the main thread blocks, an ignored one does nothing, and the default comes back.
use std::io::{Read, pipe};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

unsafe extern "C" {
    safe fn signal(signal: i32, handler: usize) -> usize;
    fn write(fd: i32, data: *const u8, length: usize) -> isize;
}

static WRITER: AtomicI32 = AtomicI32::new(-1);

extern "C" fn note(signal: i32) {
    unsafe { write(WRITER.load(SeqCst), &(signal as u8), 1) };
}

fn main() {
    let (reader, writer) = pipe().unwrap();
    WRITER.store(writer.into_raw_fd(), SeqCst);
    let note = note as *const () as usize;
    signal(1, note);
    signal(2, note);
    signal(15, 1);
    println!("ready");
    for caught in reader.bytes().take(2) {
        println!("caught {}", caught.unwrap());
    }
    println!("restored {}", signal(2, 0) == note);
    std::thread::sleep(std::time::Duration::from_secs(30));
}

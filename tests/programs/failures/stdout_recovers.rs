//! A write that reports an earlier write's error has not been written, so trying again repeats nothing.
//@ stdout: "again\n"

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};
use std::thread;
use std::time::Duration;

fn redirect_stdout(path: &str) {
    // SAFETY: the file takes the number before anything uses it.
    drop(unsafe { OwnedFd::from_raw_fd(1) });
    assert_eq!(File::create(path).unwrap().into_raw_fd(), 1);
}

fn main() {
    let mut real: File = io::stdout().as_fd().try_clone_to_owned().unwrap().into();
    redirect_stdout("/dev/null");
    println!("this is written, so later writes need not wait");
    redirect_stdout("/dev/full");
    let _lost: io::Result<()> = io::stdout().write_all(b"lost\n");
    redirect_stdout("log");
    thread::sleep(Duration::from_millis(20));
    while io::stdout().write_all(b"again\n").is_err() {}
    writeln!(real, "{:?}", fs::read_to_string("log").unwrap()).unwrap();
}

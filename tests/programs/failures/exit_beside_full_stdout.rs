//! A thread that is blocked on a full stdout stops neither the others' calls nor the program's end.
//@ exit: 3
//@ stdout: from a child
//@ stderr: the deadline has passed
//@[device] stderr: failed printing to stdout: its reader had stopped
//@ within: 5s

use std::fs::{self, File};
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};
use std::process::{self, Command};
use std::thread;
use std::time::Duration;

/// Makes descriptor 1 a new pipe. Returns its reader, and the standard output that the test reads.
fn redirect_stdout() -> (PipeReader, File) {
    let real: OwnedFd = io::stdout().as_fd().try_clone_to_owned().unwrap();
    // SAFETY: the pipe takes both numbers before anything uses them.
    drop(unsafe { [0, 1].map(|number| OwnedFd::from_raw_fd(number)) });
    let (reader, writer) = io::pipe().unwrap();
    assert_eq!(writer.into_raw_fd(), 1);
    (reader, real.into())
}

fn main() {
    let (_unread, mut real) = redirect_stdout();
    thread::spawn(|| {
        loop {
            println!("{:>1000}", "nobody reads this");
        }
    });
    thread::sleep(Duration::from_millis(500));
    let echoed = Command::new("echo").arg("from a child").output().unwrap();
    fs::write("note", echoed.stdout).unwrap();
    real.write_all(&fs::read("note").unwrap()).unwrap();
    eprintln!("the deadline has passed");
    process::exit(3);
}

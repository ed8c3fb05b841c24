//! Closing the reader of a full stdout does not wait for the text, and frees the thread that prints.
//@ stdout: BrokenPipe

use std::fs::File;
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};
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
    let (reader, mut real) = redirect_stdout();
    let printer = thread::spawn(|| {
        loop {
            if let Err(error) = writeln!(io::stdout(), "{:>1000}", "nobody reads this") {
                return error.kind();
            }
        }
    });
    thread::sleep(Duration::from_millis(500));
    drop(reader);
    writeln!(real, "{:?}", printer.join().unwrap()).unwrap();
}

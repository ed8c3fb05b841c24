//! What was printed before a signal reaches a reader that takes its time.
//@ no-native
//@ signal: SIGTERM
//@ stdout: 90000

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};
use std::process::Command;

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
    let (reader, real) = redirect_stdout();
    let mut counter = Command::new("sh");
    // Not `$PPID`, which names init if this program has died before the shell starts.
    counter.args(["-c", "sleep 0.5; kill \"$0\"; sleep 0.8; wc -c"]);
    counter.arg(std::process::id().to_string());
    counter.stdin(reader).stdout(real).spawn().unwrap();
    // The last line does not fit in the pipe.
    let line: String = "x".repeat(29_999) + "\n";
    (0..3).for_each(|_| print!("{line}"));
    loop {
        std::thread::park();
    }
}

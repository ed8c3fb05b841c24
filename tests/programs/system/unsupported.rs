//@ no-native
//@ stdout: all refused
//! What docs/std.md lists as unsupported says so, and does nothing.
use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::unix::prelude::*;
use std::process::Command;

fn refused<T>(result: io::Result<T>) {
    assert_eq!(
        result.err().map(|error| error.kind()),
        Some(ErrorKind::Unsupported)
    );
}

fn main() {
    const O_DIRECT: i32 = 0o40000;
    refused(
        OpenOptions::new()
            .write(true)
            .create(true)
            .custom_flags(O_DIRECT)
            .open("made"),
    );
    refused(std::os::unix::fs::chroot("."));
    refused::<()>(Err(Command::new("touch").arg("made").exec()));
    let mut command = Command::new("touch");
    // SAFETY: the closure does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
    refused(command.arg("made").status());
    assert!(!std::fs::exists("made").unwrap());
    println!("all refused");
}

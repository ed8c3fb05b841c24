//! Text that waits for a reader is not overtaken by a large write, by a child or by `close`.
//@ stdout: "ab" "ab" "ab"

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};
use std::process::Command;
use std::sync::mpsc;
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

/// More than a pipe holds, in prints that need no reply.
const FILLING: usize = 90_000;

fn main() {
    let (mut reader, mut real) = redirect_stdout();
    let (announce, rounds) = mpsc::channel::<usize>();
    let reading = thread::spawn(move || {
        let mut seen: Vec<String> = Vec::new();
        for length in rounds {
            thread::sleep(Duration::from_millis(200));
            let mut bytes: Vec<u8> = vec![0; length];
            reader.read_exact(&mut bytes).unwrap();
            bytes.retain(|&byte| byte != b'\n');
            bytes.dedup();
            seen.push(format!("{:?}", String::from_utf8(bytes).unwrap()));
        }
        seen.join(" ")
    });
    let line = |letter: &str, length: usize| letter.repeat(length - 1) + "\n";
    let fill = |then: usize| {
        announce.send(FILLING + then).unwrap();
        (0..3).for_each(|_| print!("{}", line("a", FILLING / 3)));
    };

    fill(50_000);
    print!("{}", line("b", 50_000));
    fill(2);
    let mut echo = Command::new("echo");
    echo.arg("b").stdout(io::stdout()).status().unwrap();
    fill(2);
    println!("b");
    // SAFETY: nothing prints after this.
    drop(unsafe { OwnedFd::from_raw_fd(1) });
    drop(announce);
    writeln!(real, "{}", reading.join().unwrap()).unwrap();
}

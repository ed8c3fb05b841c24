//! A program that checks its writes sees a closed stdout as an error, and may end as it likes.
//@ no-native
//@ step: await line 10
//@ step: close stdout
//@ stderr: stopped by BrokenPipe
//@ within: 2s

use std::io::{self, Write};

fn main() {
    let error = (0_u64..)
        .try_for_each(|line| writeln!(io::stdout(), "line {line}"))
        .unwrap_err();
    eprintln!("stopped by {:?}", error.kind());
}

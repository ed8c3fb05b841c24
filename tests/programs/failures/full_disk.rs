//! A full disk is an `io::Error`, for small, large and buffered writes.
//@ stdout: StorageFull

use std::fs::{self, File};
use std::io::{BufWriter, Write};

fn main() {
    let mut full = File::options().write(true).open("/dev/full").unwrap();
    println!("{:?}", full.write(b"a"));
    println!("{:?}", fs::write("/dev/full", vec![0; 8 << 20]));

    let mut buffered = BufWriter::new(full);
    println!("{:?}", buffered.write_all(b"held back"));
    println!("{}", buffered.flush().unwrap_err());
}

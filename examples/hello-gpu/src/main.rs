//! An ordinary Rust program: it prints, allocates, writes a file and joins a thread.
//!
//! `cargo gpustd run` runs it on the GPU; `cargo run` runs it natively.

use std::{env, fs, io, process, thread};

fn main() -> io::Result<()> {
    eprintln!("Compiled for {}", env::consts::ARCH);
    println!("Hello, GPU!");

    let squares: Vec<u32> = (1..=10).map(|n| n * n).collect();
    println!("A Vec: {squares:?}");

    let path = env::temp_dir().join(format!("hello-gpu-{}.txt", process::id()));
    fs::write(&path, "written and read back through std::fs")?;
    println!("A file: {}", fs::read_to_string(&path)?);
    fs::remove_file(&path)?;

    let worker = thread::spawn(move || squares.iter().sum::<u32>());
    println!("A thread: the squares add up to {}", worker.join().unwrap());
    Ok(())
}

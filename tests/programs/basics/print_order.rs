//! `print!` skips the stdout lock where it can, and that must never show.
use std::fmt::{self, Display};
use std::io::{self, IoSlice, Write};
use std::panic;
use std::process::{self, Command};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Runs a closure in the middle of being formatted.
struct Midway<F>(F);

impl<F: Fn()> Display for Midway<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<")?;
        (self.0)();
        f.write_str(">")
    }
}

struct Failing;

impl Display for Failing {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Err(fmt::Error)
    }
}

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        println!(" and a thread-local's destructor ran");
    }
}

thread_local!(static FAREWELL: Farewell = const { Farewell });

fn main() {
    print!("a partial line, ");
    thread::spawn(|| println!("ended by thread {}", process::id().min(1)))
        .join()
        .unwrap();

    println!(
        "outer {} outer",
        Midway(|| println!("inner {}", Midway(|| print!("innermost"))))
    );
    println!(
        "locked {}",
        Midway(|| write!(io::stdout().lock(), "by hand").unwrap())
    );

    panic::set_hook(Box::new(|_| print!("[hook]")));
    let _ = panic::catch_unwind(|| println!("before a panic {} lost", Midway(|| panic!())));
    println!();
    let unwind = || panic::resume_unwind(Box::new(()));
    let _ = panic::catch_unwind(|| println!("before an unwind {} lost", Midway(unwind)));
    println!();
    println!(
        " {}",
        panic::catch_unwind(|| println!("before an error {Failing} lost")).is_err()
    );
    thread::spawn(|| println!("the lock was released"))
        .join()
        .unwrap();

    // Around the sizes at which a print leaves the stack, the heap and the ring.
    for length in [
        0, 254, 255, 256, 257, 1024, 16_382, 16_383, 16_384, 32_768, 70_000,
    ] {
        let (front, back) = ("f".repeat(length / 2), "b".repeat(length - length / 2));
        println!("{front}{back}");
    }

    let (started, wait) = mpsc::channel();
    let mut lock = io::stdout().lock();
    let late = thread::spawn(move || {
        started.send(()).unwrap();
        println!("waited for the lock");
    });
    wait.recv().unwrap();
    for index in 0..3 {
        thread::sleep(Duration::from_millis(10));
        println!("printed under the lock {index}");
        writeln!(lock, "written under the lock {index}").unwrap();
    }
    drop(lock);
    late.join().unwrap();

    // Every line is the same, so any order is right, and a torn line is not.
    thread::scope(|scope| {
        for index in 0..8 {
            scope.spawn(move || {
                let word = "word";
                for _ in 0..100 {
                    if index % 4 == 0 {
                        let mut lock = io::stdout().lock();
                        (0..3).for_each(|_| write!(lock, "{word} ").unwrap());
                        writeln!(lock).unwrap();
                    } else {
                        println!("{word} {word} {word} ");
                    }
                }
            });
        }
    });

    let pieces = [IoSlice::new(b"two "), IoSlice::new(b"pieces\n")];
    println!("{:?}", io::stdout().write_vectored(&pieces));

    print!("held back while a child prints; ");
    Command::new("echo").arg("child").status().unwrap();
    io::stdout().flush().unwrap();
    Command::new("echo")
        .arg("child after a flush")
        .status()
        .unwrap();

    FAREWELL.with(|_| ());
    println!("exit {} lost", Midway(|| process::exit(3)));
}

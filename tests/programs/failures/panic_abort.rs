//! With `panic = "abort"` a panic is reported, but nothing is dropped or caught.
//@ rustc-flags: -Cpanic=abort
//@ signal: SIGABRT
//@ stderr: panic_abort.rs:
//@ stderr: no way back
//@ within: 2s

struct Loud;

impl Drop for Loud {
    fn drop(&mut self) {
        println!("dropped");
    }
}

fn main() {
    println!("unwinds: {}", cfg!(panic = "unwind"));
    let caught = std::panic::catch_unwind(|| {
        let _loud = Loud;
        panic!("no way back");
    });
    println!("caught: {}", caught.is_err());
}

//! A panic that leaves a destructor during unwinding aborts.
//@ signal: SIGABRT
//@ stderr: the first panic
//@ stderr: the second panic
//@ stderr: panic in a destructor during cleanup
//@ within: 2s

struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        println!("dropping");
        panic!("the second panic");
    }
}

fn main() {
    let caught = std::panic::catch_unwind(|| {
        let _bomb = Bomb;
        panic!("the first panic");
    });
    println!("caught: {}", caught.is_err());
}

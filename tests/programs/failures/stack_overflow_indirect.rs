//! Recursion through a trait object, which the call graph does not show.
//@ signal: SIGABRT
//@ stderr: has overflowed its stack
//@ within: 2s

use std::fmt;

struct Endless;

impl fmt::Display for Endless {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", std::hint::black_box(&Endless as &dyn fmt::Display))?;
        f.write_str(".")
    }
}

fn main() {
    println!("before the overflow");
    println!("{}", Endless.to_string());
}

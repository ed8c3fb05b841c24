//! As under `| head`: once the reader has gone, `println!` panics.
//@ no-native
//@ step: await line 10
//@ step: close stdout
//@ exit: 101
//@ stderr: failed printing to stdout: Broken pipe (os error 32)
//@ within: 2s

fn main() {
    for line in 0_u64.. {
        println!("line {line}");
    }
}

//! A panic cannot leave an `extern "C"` function.
//@ signal: SIGABRT
//@ stderr: panic in a function that cannot unwind
//@ within: 2s

extern "C" fn callback() {
    panic!("in the callback");
}

fn main() {
    println!("before the panic");
    println!(
        "caught: {}",
        std::panic::catch_unwind(|| callback()).is_err()
    );
}

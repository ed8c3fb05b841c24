//! A panic inside the panic hook aborts.
//@ signal: SIGABRT
//@ stderr: thread panicked while processing panic
//@ within: 2s

fn main() {
    std::panic::set_hook(Box::new(|_| panic!("in the hook")));
    println!("before the panic");
    panic!("in main");
}

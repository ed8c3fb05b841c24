//! The linker gathers a named section, as linkme has it do, and a program may replace a C function.
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

#[repr(align(32))]
struct Plugin {
    name: &'static str,
    run: fn(u32) -> u32,
    calls: AtomicU32,
}

macro_rules! plugin {
    ($name:ident = $run:expr) => {
        #[used]
        #[unsafe(link_section = "plugins")]
        static $name: Plugin = Plugin {
            name: stringify!($name),
            run: $run,
            calls: AtomicU32::new(0),
        };
    };
}

plugin!(DOUBLE = |x| x * 2);
mod elsewhere {
    use super::*;
    plugin!(SQUARE = |x| x * x);
}

unsafe extern "Rust" {
    static __start_plugins: [Plugin; 0];
    static __stop_plugins: [Plugin; 0];
}

#[unsafe(no_mangle)]
extern "C" fn getpagesize() -> i32 {
    12_345
}

fn main() {
    let (start, stop) = (&raw const __start_plugins, &raw const __stop_plugins);
    let count = (stop.addr() - start.addr()) / size_of::<Plugin>();
    let all: &[Plugin] = unsafe { std::slice::from_raw_parts(start.cast(), count) };
    let mut results: Vec<_> = all
        .iter()
        .map(|it| (it.name, (it.run)(7), it.calls.fetch_add(1, SeqCst)))
        .collect();
    results.sort();
    println!(
        "{results:?} {} {}",
        DOUBLE.calls.load(SeqCst),
        start.addr() % 32
    );
    println!(
        "{}",
        std::hint::black_box(getpagesize as extern "C" fn() -> i32)()
    );
}

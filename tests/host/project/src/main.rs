#[cfg(target_os = "cuda")]
mod on_gpu;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpustd::gpu;
use gpustd::host::Shape;
use host_only::*;
use patched::Longer as _;

static HAS_ALLOCATED: AtomicBool = AtomicBool::new(false);

struct Watcher;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Watcher {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HAS_ALLOCATED.store(true, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watcher = Watcher;

#[cfg(target_os = "cuda")]
fn side() -> &'static str {
    "device"
}

#[cfg(not(target_os = "cuda"))]
fn side() -> &'static str {
    assert_eq!(Connection.greet(), "hello");
    "host"
}

fn print_settings() {
    let (script, flags, own) = (cfg!(from_script), cfg!(from_flags), cfg!(feature = "own"));
    println!("{}: script={script} flags={flags} own={own}", side());
    println!("{}: library {}", side(), library::settings());
    let (package, variable) = (env!("CARGO_PKG_NAME"), env!("FROM_SCRIPT"));
    let text = env!("CARGO_PKG_DESCRIPTION");
    println!("{}: {package} {variable} {text:?} {}", side(), file!());
    let (len, is_watched) = ([0_u8; 2].len(), HAS_ALLOCATED.load(Relaxed));
    println!("{}: len={len} watched={is_watched}", side());
}

#[gpustd::kernel]
fn report() {
    print_settings();
    #[cfg(target_os = "cuda")]
    println!("{}", on_gpu::describe());
}

fn main() {
    print_settings();
    report::launch(Shape::new(1, 1)).wait().unwrap();
    library::report::launch(Shape::new(1, 1)).wait().unwrap();
    gpu::run("library::report").unwrap();
    println!("{}", gpu::run("report").unwrap_err());
}

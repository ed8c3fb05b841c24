//! Turns rustc's bitcode into a `.gpu` image.
//!
//! The inputs are linked into one module, kernels are optimised, and everything that a GPU lacks is
//! lowered. The module is then split into parts, each of which is compiled for the GPU and for the
//! cpu device, in parallel and through a cache.
//!
//! It depends on the LLVM of the Rust toolchain, the PTX dialect, the image format and the protocol crate.

mod analysis;
pub mod crash;
mod emit;
mod error;
mod induction;
mod inputs;
mod kernel;
mod llvm;
mod lower;
mod options;
mod pipeline;
mod primitives;
mod roots;
mod split;
mod symbols;
#[cfg(test)]
mod testing;

pub use error::Error;
pub use options::Options;

/// LLVM and our graph walks recurse as deep as the program's call chains and linked statics.
const STACK_BYTES: usize = 512 << 20;

/// Writes the image. A failure leaves any earlier image in place.
pub fn link(options: &Options) -> Result<(), Error> {
    llvm::initialise();
    let image = std::thread::scope(|scope| join(spawn(scope, || pipeline::build(options))))?;
    let file = image.encode().map_err(Error::Image)?;
    emit::write_atomically(&options.output, &file).map_err(Error::io("write", &options.output))
}

fn spawn<'s, T: Send + 's>(
    scope: &'s std::thread::Scope<'s, '_>,
    work: impl FnOnce() -> T + Send + 's,
) -> std::thread::ScopedJoinHandle<'s, T> {
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn_scoped(scope, work)
        .expect("a thread can start")
}

fn join<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

//! The `.gpu` file format: what the linker writes and the launcher reads.
//!
//! It depends on the protocol crate for its version, and knows nothing of LLVM or CUDA.
//! `docs/formats.md` describes the bytes.

mod container;
mod error;
mod manifest;

pub use container::{FORMAT_VERSION, MAGIC, MAX_CONTENT_BYTES};
pub use error::Error;
pub use manifest::{CpuCode, Kernel, Manifest, Parameter, Part};

/// A program, or a set of kernels, for every device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    pub manifest: Manifest,
    /// Relocatable PTX, one text for each of the manifest's parts.
    pub ptx: Vec<String>,
    /// A shared object for the cpu device. It is empty if the manifest has no [`CpuCode`].
    pub cpu_object: Vec<u8>,
}

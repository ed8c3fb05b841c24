//! Runs Rust closures and kernels on every lane of a GPU, with std.
//!
//! Built for the GPU it depends on the device runtime alone. This is the only public crate.
#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(target_os = "cuda", feature(abi_gpu_kernel))]

#[cfg(all(target_os = "cuda", feature = "std"))]
extern crate gpustd_libc;

pub mod device;
mod dim;
#[cfg(feature = "std")]
pub mod par;
#[cfg(feature = "std")]
pub mod task;

pub use dim::Dim3;

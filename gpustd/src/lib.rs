//! Runs Rust closures and kernels on every lane of a GPU, with std.
//!
//! | module | is for |
//! |---|---|
//! | `par` | closures on all lanes, from a program that runs on the GPU |
//! | `task` | async on the device |
//! | [`device`] | the lanes of a kernel |
//! | [`tile`] | kernels that multiply matrices on the tensor cores |
//! | `host` | buffers, streams and launches; a program that runs on the GPU has part of it |
//! | `gpu` | launching a kernel by name, in one call |
//!
//! Built for the GPU, it depends on the device runtime alone, and on serde, bincode, bytemuck and half
//! for the features that use them. Built for the host with the `gpu` feature, it depends on the launcher. This is
//! the toolchain's only public crate.
#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(target_os = "cuda", feature(abi_gpu_kernel, asm_experimental_arch))]

#[cfg(all(target_os = "cuda", feature = "std"))]
extern crate gpustd_libc;

// The macros name this crate as its users do.
#[cfg(all(feature = "algorithms", not(target_os = "cuda")))]
extern crate self as gpustd;

mod blocks;
mod copy;
pub mod device;
mod dim;
#[cfg(all(feature = "gpu", not(target_os = "cuda")))]
pub mod gpu;
#[cfg(all(feature = "gpu", not(target_os = "cuda")))]
pub mod host;
#[cfg(all(feature = "std", target_os = "cuda"))]
#[path = "own_queue/mod.rs"]
pub mod host;
#[cfg(feature = "hostcall")]
mod hostcall;
mod kernel;
#[cfg(feature = "std")]
pub mod par;
#[cfg(feature = "bytemuck")]
mod plain;
#[cfg(feature = "std")]
pub mod task;
#[cfg(feature = "std")]
mod testing;
pub mod tile;

pub use copy::DeviceCopy;
pub use device::any_bits::AnyBits;
pub use dim::Dim3;
/// Implements [`AnyBits`] for a struct that is not packed, and whose fields all do.
#[cfg(feature = "macros")]
pub use gpustd_macros::AnyBits;
/// Implements [`DeviceCopy`] for a `#[repr(C)]` struct, union or enum whose fields all do.
#[cfg(feature = "macros")]
pub use gpustd_macros::DeviceCopy;
/// A `#[test]` whose body runs on one lane of the device, from a host crate's plain `cargo test`.
///
/// It may return a `Result`, and takes `#[should_panic]` and `#[ignore]` below it.
#[cfg(feature = "macros")]
pub use gpustd_macros::gpu_test;
/// Makes a function a kernel, which plain `cargo build` compiles for the GPU and embeds.
///
/// The function's name becomes a type with `launch(shape, arguments..)` and `PTX_STR`. A parameter of
/// type [`device::Lane`] is filled in on the device; `host::Argument` lists the others.
/// A generic kernel lists what to build, as in `#[kernel(instances(<f32, 4>, <u8, 16>))]`.
/// `docs/kernels.md` has the rules.
#[cfg(feature = "macros")]
pub use gpustd_macros::kernel;
#[cfg(feature = "bytemuck")]
pub use plain::Plain;

/// Keeps its items in a build that can launch kernels from the device.
#[cfg(all(feature = "std", target_os = "cuda"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_own_queue {
    ($($items:tt)*) => { $($items)* };
}

#[cfg(not(all(feature = "std", target_os = "cuda")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_own_queue {
    ($($items:tt)*) => {};
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    #[cfg(all(feature = "gpu", not(target_os = "cuda")))]
    pub use {
        crate::host::{
            call::Call,
            embedded::{Embedded, embedded},
            kernel::typed::{Typed, ptx_of},
        },
        crate::testing::run_test,
    };

    pub use crate::__with_own_queue as with_own_queue;
    #[cfg(all(feature = "std", target_os = "cuda"))]
    pub use crate::host::call::Call;

    pub mod blocks {
        pub use crate::blocks::*;
    }
    pub use crate::device::arch::has_target;
    #[cfg(target_os = "cuda")]
    pub use crate::kernel::exit::Exit;
    pub use crate::kernel::{kind, options, parameter, signature};
    #[cfg(feature = "std")]
    pub use crate::testing::run_test_body;
}

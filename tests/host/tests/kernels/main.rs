//! Kernels and the host API. They are one test program, so that they share one image.

mod algorithms;
mod arguments;
mod by_name;
#[cfg(feature = "cudarc")]
mod cudarc_interop;
mod failures;
mod generics;
mod graphs;
mod halves;
mod lanes;
mod late_panics;
mod meaning;
mod on_device;
mod plain_data;
mod pools;
mod streams;
mod textures;
mod tiles;
mod variants;
mod views;
mod waiting_kernels;

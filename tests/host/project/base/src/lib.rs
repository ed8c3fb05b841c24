//! The kernels reach this crate only through `library`, which asks for no feature.

#[cfg(all(feature = "system", target_os = "cuda"))]
compile_error!("this feature is for the host");

pub const FACTOR: u32 = if cfg!(feature = "double") { 2 } else { 1 };

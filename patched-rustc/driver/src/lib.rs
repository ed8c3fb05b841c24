//! rustc for the GPU.

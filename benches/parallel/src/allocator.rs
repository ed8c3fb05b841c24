//! The native baselines' allocator.

#[cfg(not(target_os = "cuda"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

//! Explains failures that the compiler reports badly or not at all.

use crate::Home;

/// The status with which rustc exits after a panic of its own.
const COMPILER_PANIC: i32 = 101;

/// Advice for a GPU compilation that ended with `status`, having written `stderr`.
pub fn advice(home: &Home, status: Option<i32>, stderr: &str) -> Option<&'static str> {
    if status == Some(COMPILER_PANIC) && stderr.contains("callconv/nvptx64.rs") {
        Some(
            "rustc cannot pass or return a value aligned to more than 16 bytes through an \
             `extern \"C\"` or `extern \"gpu-kernel\"` function on the GPU.\n  \
             Pass that value by reference, or give the function the Rust ABI.",
        )
    } else if stderr.contains("can't find crate for `std`") && !home.has_library("std") {
        Some("this installation has only core and alloc.\n  Run scripts/setup.sh --std to add std.")
    } else {
        None
    }
}

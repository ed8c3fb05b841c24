//! The few names from C's library that the portable code under `std::os` uses.

pub use super::host::abi::fs::{S_IFBLK, S_IFCHR, S_IFIFO, S_IFSOCK};
use super::host::{Op, call};

pub const STDIN_FILENO: i32 = 0;
pub const STDOUT_FILENO: i32 = 1;
pub const STDERR_FILENO: i32 = 2;

pub const O_NOFOLLOW: i32 = super::host::abi::fs::O_NOFOLLOW as i32;

/// # Safety
///
/// The caller must own `fd`.
pub unsafe fn close(fd: i32) -> i32 {
    call(Op::Close, [fd as u64]).run().map_or(-1, |()| 0)
}

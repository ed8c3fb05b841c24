//! The platform layer for CUDA devices.
//!
//! The heap, threads and clock come from `gpustd_libc`. Whatever needs an operating system is a
//! hostcall, which Linux serves on the host.
//!
//! Kernels run without `main`, so nothing here may depend on `init` having been called.

#![deny(unsafe_op_in_unsafe_fn)]

pub mod futex;
pub mod host;
pub mod libc;
pub mod os;
mod panic_crowd;
mod panic_report;

pub use panic_crowd::note_catch;
pub use panic_report::{note_panic, report_panic};

use crate::io;

pub unsafe fn init(_argc: isize, _argv: *const *const u8, _sigpipe: u8) {}

pub unsafe fn cleanup() {}

pub fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::UNSUPPORTED_PLATFORM)
}

/// Converts the result of a function that follows C's convention of -1 and `errno`.
pub fn cvt<T: PartialEq + From<i8>>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn exit(code: i32) -> ! {
    // SAFETY: the thread never runs the program's code again. glibc's `exit` does the same.
    unsafe { crate::sys::thread_local::destructors::run() };
    gpustd_libc::process::exit(code)
}

pub fn abort_internal() -> ! {
    io::settle_stdout();
    panic_crowd::release();
    gpustd_libc::process::abort()
}

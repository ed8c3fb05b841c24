//! What `task` needs beyond std, in a native build.

use std::ffi::{c_int, c_ulong};

/// C's `struct pollfd`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PollFd {
    pub fd: c_int,
    pub events: u16,
    pub revents: u16,
}

pub fn is_lane() -> bool {
    false
}

/// Waits until one of `fds` is ready. Returns false if it could not.
pub fn poll(fds: &mut [PollFd]) -> bool {
    unsafe extern "C" {
        fn poll(fds: *mut PollFd, count: c_ulong, timeout: c_int) -> c_int;
    }
    // SAFETY: the pointer and the count describe the slice.
    unsafe { poll(fds.as_mut_ptr(), fds.len() as c_ulong, -1) >= 0 }
}

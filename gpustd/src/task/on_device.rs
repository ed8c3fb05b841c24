//! What `task` needs beyond std, on the device.

use std::slice;
use std::vec::Vec;

use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::FOREVER;
pub use gpustd_libc::protocol::os::io::PollFd;

pub fn is_lane() -> bool {
    gpustd_libc::kernel::lane().is_some()
}

/// Waits until one of `fds` is ready. Returns false if it could not.
pub(super) fn poll(fds: &mut [PollFd]) -> bool {
    let (asked, bytes): (Vec<PollFd>, usize) = (fds.to_vec(), size_of_val(fds));
    // SAFETY: a `PollFd` has no padding, and any bytes are one. The host writes only initialised bytes.
    let (input, output) = unsafe {
        (
            slice::from_raw_parts(asked.as_ptr().cast(), bytes),
            slice::from_raw_parts_mut(fds.as_mut_ptr().cast(), bytes),
        )
    };
    gpustd_libc::hostcall::call(Op::Poll, [FOREVER, 0, 0, 0], input, output).is_ok()
}

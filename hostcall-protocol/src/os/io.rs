//! What applies to a descriptor of any kind.

use super::record;

pub const SEEK_SET: u64 = 0;
pub const SEEK_CUR: u64 = 1;
pub const SEEK_END: u64 = 2;
pub const SEEK_DATA: u64 = 3;
pub const SEEK_HOLE: u64 = 4;

pub const POLLIN: u16 = 0x1;
pub const POLLPRI: u16 = 0x2;
pub const POLLOUT: u16 = 0x4;
pub const POLLERR: u16 = 0x8;
pub const POLLHUP: u16 = 0x10;
pub const POLLNVAL: u16 = 0x20;
pub const POLLRDHUP: u16 = 0x2000;

record! {
    /// One descriptor to wait for. A negative `fd` is skipped.
    PollFd {
        fd: i32,
        events: u16,
        revents: u16,
    }
}

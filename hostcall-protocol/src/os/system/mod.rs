//! The calls of [`Op::System`](crate::Op::System): Linux's system calls, and a few of the host's C library.
//!
//! A table says what each argument of each call is. The device goes by it to send what a pointer leads to. The
//! host goes by it to make buffers of its own, so no address or descriptor from the device reaches Linux.
//!
//! - The request's numbers are the call's number and its first three arguments. A pointer travels as 1, or 0 if it is null.
//! - The input is the other arguments as `u64`s, then the contents of each buffer that the call reads.
//! - The output is the result as a `u64`, then a `u32` length and the contents for each buffer that the call writes.

mod commands;
mod kinds;
mod table;

pub use kinds::{Arg, MAX_ARGS, MAX_BYTES, Pace, Signature, Size};
pub use table::*;

use super::record;
use crate::Errno;

/// The call that a request's numbers ask for.
pub fn signature([number, _, command, _]: [u64; 4]) -> Result<Signature, Errno> {
    match number {
        commands::FCNTL => commands::fcntl(command as u32).ok_or(Errno::EINVAL),
        commands::IOCTL => commands::ioctl(command as u32).ok_or(Errno::ENOTTY),
        _ => table::find(number).ok_or(Errno::ENOSYS),
    }
}

record! {
    /// One answer of [`ADDRESS_INFO`].
    AddressInfo {
        family: i32,
        kind: i32,
        protocol: i32,
        address: super::net::Address,
    }
}

record! {
    /// C's `struct tm`, with the zone's name in place of a pointer to it.
    Calendar {
        /// From `tm_sec` to `tm_isdst`, and a zero.
        fields: [i32; 10],
        offset: i64,
        zone: [u8; 16],
    }
}

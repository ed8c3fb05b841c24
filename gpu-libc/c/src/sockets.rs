//! Making sockets, and sending and receiving on them.

use core::ptr;

use gpustd_libc::hostcall;
use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::system::{RECEIVE_MESSAGE, SEND_MESSAGE};
use libc::{c_int, c_void, msghdr, socklen_t};

use crate::errno::{Errno, Result};
use crate::host::{ask, on_fd, with_flags};
use crate::io::Pieces;
use crate::storage::{List, bytes, room};

/// The most that one call on a connected socket moves.
const MOST_BYTES: usize = 16 << 20;
/// No datagram is longer, so no more room need be sent for with an address.
const MOST_DATAGRAM_BYTES: usize = 256 << 10;

pub fn create(family: c_int, kind: c_int, protocol: c_int) -> Result {
    let args: [u64; 4] = [family, kind & !libc::SOCK_CLOEXEC, protocol, 0].map(|arg| arg as u64);
    with_flags(hostcall::call(Op::Socket, args, &[], &mut [])?, kind)
}

#[inline(always)]
pub unsafe fn send_to(
    fd: c_int,
    data: *const c_void,
    length: usize,
    flags: c_int,
    to: usize,
    to_length: socklen_t,
) -> Result {
    if to == 0 && flags & !libc::MSG_NOSIGNAL == 0 {
        return on_fd(Op::Send, fd, 0, bytes(data, length.min(MOST_BYTES)));
    }
    ask!(SEND_MESSAGE, fd, flags, to, to_length, data, length)
}

#[inline(always)]
pub unsafe fn receive_from(
    fd: c_int,
    data: *mut c_void,
    length: usize,
    flags: c_int,
    from: usize,
    from_length: usize,
) -> Result {
    if from == 0 && flags & !(libc::MSG_PEEK | libc::MSG_DONTWAIT) == 0 {
        return hostcall::call(
            Op::Receive,
            [fd as u64, flags as u64, 0, 0],
            &[],
            room(data, length.min(MOST_BYTES)),
        );
    }
    let length: usize = if flags & libc::MSG_WAITALL == 0 {
        length.min(MOST_DATAGRAM_BYTES)
    } else {
        length
    };
    ask!(
        RECEIVE_MESSAGE,
        fd,
        flags,
        from,
        if from == 0 { 0 } else { from_length },
        data,
        length
    )
}

pub unsafe fn send_message(fd: c_int, header: *const msghdr, flags: c_int) -> Result {
    let header: &msghdr = header.as_ref().ok_or(Errno::EFAULT)?;
    let data: List = Pieces::new(header.msg_iov, header.msg_iovlen)
        .map_err(|_| Errno::EMSGSIZE)?
        .gather()?;
    let (name, control) = (header.msg_name, header.msg_control);
    ask!(
        SEND_MESSAGE,
        fd,
        flags,
        name,
        header.msg_namelen,
        data.as_ptr(),
        data.len(),
        control,
        header.msg_controllen
    )
}

pub unsafe fn receive_message(fd: c_int, header: *mut msghdr, flags: c_int) -> Result {
    let header: &mut msghdr = header.as_mut().ok_or(Errno::EFAULT)?;
    let pieces = Pieces::new(header.msg_iov, header.msg_iovlen).map_err(|_| Errno::EMSGSIZE)?;
    let (name, control) = (header.msg_name, header.msg_control);
    let name_length: *mut socklen_t = if name.is_null() {
        ptr::null_mut()
    } else {
        &raw mut header.msg_namelen
    };
    let mut control_length: u32 = header.msg_controllen.min(1 << 20) as u32;
    let (control_place, flags_place) = (&raw mut control_length, &raw mut header.msg_flags);
    let received: usize = pieces.scatter(|data, length| {
        ask!(
            RECEIVE_MESSAGE,
            fd,
            flags,
            name,
            name_length,
            data,
            length,
            control,
            control_place,
            flags_place
        )
    })?;
    header.msg_controllen = control_length as usize;
    Ok(received)
}

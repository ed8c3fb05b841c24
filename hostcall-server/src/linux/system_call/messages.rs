//! `sendmsg` and `recvmsg`, whose control messages may carry descriptors.

use gpustd_hostcall_protocol::os::Record;

use super::frame::Frame;
use crate::linux::descriptors::Descriptors;
use crate::linux::wire::{Error, Result, check, retry, take_record};

const NAME: usize = 2;
const DATA: usize = 4;
const CONTROL: usize = 6;
const FLAGS: usize = 8;

/// Replaces each descriptor in these control messages.
fn map_descriptors(mut control: &mut [u8], mut map: impl FnMut(i32) -> i32) -> Result<()> {
    const HEADER: usize = size_of::<libc::cmsghdr>();
    while control.len() >= HEADER {
        let (length, rest) = take_record::<u64>(control)?;
        let (length, (kind, _)) = (length as usize, take_record::<[i32; 2]>(rest)?);
        let body: &mut [u8] = control.get_mut(HEADER..length).ok_or(Error::INVAL)?;
        if kind == [libc::SOL_SOCKET, libc::SCM_RIGHTS] {
            for fd in body.as_chunks_mut::<{ i32::SIZE }>().0 {
                *fd = map(i32::from_ne_bytes(*fd)).to_ne_bytes();
            }
        }
        control = control
            .get_mut(length.next_multiple_of(8)..)
            .unwrap_or_default();
    }
    Ok(())
}

/// Runs `call` on a header that describes the frame's buffers, and returns the header as it left it.
fn with_header(
    frame: &mut Frame,
    call: impl Fn(&mut libc::msghdr) -> isize,
) -> Result<(u64, libc::msghdr)> {
    let mut data = libc::iovec {
        iov_base: frame.pointer(DATA),
        iov_len: frame.words[DATA + 1] as usize,
    };
    let mut header = libc::msghdr {
        msg_name: frame.pointer(NAME),
        msg_namelen: frame.bytes(NAME).len() as u32,
        msg_iov: &raw mut data,
        msg_iovlen: 1,
        msg_control: frame.pointer(CONTROL),
        msg_controllen: frame.bytes(CONTROL).len(),
        msg_flags: 0,
    };
    let length: u64 = retry(|| check(call(&mut header) as i64))?;
    Ok((length, header))
}

pub fn send(table: &Descriptors, frame: &mut Frame) -> Result<u64> {
    let (fd, flags) = (frame.int(0), frame.int(1));
    // Linux would read the buffer after the call has ended.
    if flags & libc::MSG_ZEROCOPY != 0 {
        return Err(Error::OPNOTSUPP);
    }
    let mut control: Vec<u8> = frame.bytes(CONTROL).to_vec();
    map_descriptors(&mut control, |number| frame.hold(table, number))?;
    frame.bytes(CONTROL).copy_from_slice(&control);
    // SAFETY: the header describes the frame's buffers.
    let send = |header: &mut libc::msghdr| unsafe {
        libc::sendmsg(fd, header, flags | libc::MSG_NOSIGNAL)
    };
    Ok(with_header(frame, send)?.0)
}

pub fn receive(table: &Descriptors, frame: &mut Frame) -> Result<u64> {
    let (fd, flags) = (frame.int(0), frame.int(1));
    // SAFETY: the header describes the frame's buffers.
    let receive = |header: &mut libc::msghdr| unsafe {
        libc::recvmsg(fd, header, flags | libc::MSG_CMSG_CLOEXEC)
    };
    let (length, header) = with_header(frame, receive)?;
    let inherits: bool = flags & libc::MSG_CMSG_CLOEXEC == 0;
    // SAFETY: Linux has just made these descriptors.
    let adopt = |fd: i32| unsafe { super::adopt(table, fd, inherits) };
    map_descriptors(&mut frame.bytes(CONTROL)[..header.msg_controllen], adopt)?;
    frame.set(NAME + 1, header.msg_namelen);
    frame.set(CONTROL + 1, header.msg_controllen as u32);
    frame.set(
        FLAGS,
        header.msg_flags & !libc::MSG_CMSG_CLOEXEC | flags & libc::MSG_CMSG_CLOEXEC,
    );
    Ok(length)
}

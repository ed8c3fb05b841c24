//! C's socket interface, as far as the shared code uses it, over hostcalls.
//!
//! Types have Linux's layout. Each function asks of its caller what its namesake in C does, and
//! fails as that does, with -1 and `errno`.

#![expect(non_camel_case_types)]

use crate::ffi::{CStr, c_char, c_int, c_uint, c_void};
use crate::sys::host::abi::FOREVER;
pub use crate::sys::host::abi::net::*;
use crate::sys::host::{Call, Errno, MAX_TRANSFER, Op, Record, call, os_error};
use crate::{io, mem, ptr, slice};

pub type sa_family_t = u16;
pub type socklen_t = u32;
pub type sockaddr = c_void;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct in_addr {
    pub s_addr: u32,
}

#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub struct in6_addr {
    pub s6_addr: [u8; 16],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct sockaddr_in {
    pub sin_family: sa_family_t,
    pub sin_port: u16,
    pub sin_addr: in_addr,
    pub sin_zero: [u8; 8],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct sockaddr_in6 {
    pub sin6_family: sa_family_t,
    pub sin6_port: u16,
    pub sin6_flowinfo: u32,
    pub sin6_addr: in6_addr,
    pub sin6_scope_id: u32,
}

/// Room for an address of either family.
#[repr(C, align(4))]
pub struct sockaddr_storage {
    pub ss_family: sa_family_t,
    rest: [u8; 26],
}

impl sockaddr_storage {
    pub(super) fn new(address: Address) -> sockaddr_storage {
        let [low, high, rest @ ..] = address.bytes;
        sockaddr_storage { ss_family: u16::from_le_bytes([low, high]), rest }
    }
}

#[repr(C)]
pub struct ip_mreq {
    pub imr_multiaddr: in_addr,
    pub imr_interface: in_addr,
}

#[repr(C)]
pub struct ipv6_mreq {
    pub ipv6mr_multiaddr: in6_addr,
    pub ipv6mr_interface: c_uint,
}

pub struct addrinfo {
    pub ai_socktype: c_int,
    pub ai_addrlen: socklen_t,
    pub ai_addr: *mut sockaddr,
    pub ai_next: *mut addrinfo,
}

/// `start` must point to `length` initialised bytes.
pub unsafe fn bytes<'a>(start: *const c_void, length: usize) -> &'a [u8] {
    // SAFETY: our caller promises it.
    unsafe { slice::from_raw_parts(start.cast(), length) }
}

/// `storage` must point to a `sockaddr_storage`, and `length` must be writable.
pub(super) unsafe fn store_address(
    address: Address,
    storage: *mut sockaddr,
    length: *mut socklen_t,
) {
    // SAFETY: our caller promises it.
    unsafe {
        storage.cast::<sockaddr_storage>().write(sockaddr_storage::new(address));
        length.write(address.length);
    }
}

fn status(result: io::Result<()>) -> c_int {
    result.map_or(-1, |()| 0)
}

fn count(call: Call<'_>) -> isize {
    call.value().map_or(-1, usize::cast_signed)
}

pub unsafe fn bind(fd: c_int, address: *const sockaddr, length: socklen_t) -> c_int {
    // SAFETY: the address is `length` bytes long.
    status(call(Op::Bind, [fd as u64]).with(unsafe { bytes(address, length as usize) }).run())
}

pub unsafe fn listen(fd: c_int, backlog: c_int) -> c_int {
    status(call(Op::Listen, [fd as u64, backlog as u64]).run())
}

pub unsafe fn connect(fd: c_int, address: *const sockaddr, length: socklen_t) -> c_int {
    // SAFETY: the address is `length` bytes long.
    let address = unsafe { bytes(address, length as usize) };
    status(call(Op::Connect, [fd as u64, FOREVER]).with(address).run())
}

pub unsafe fn send(fd: c_int, data: *const c_void, length: usize, _flags: c_int) -> isize {
    // SAFETY: the data is at least that long.
    count(call(Op::Send, [fd as u64]).with(unsafe { bytes(data, length.min(MAX_TRANSFER)) }))
}

pub unsafe fn sendto(
    fd: c_int,
    data: *const c_void,
    length: usize,
    _flags: c_int,
    address: *const sockaddr,
    address_length: socklen_t,
) -> isize {
    // What is cut off is still too long for a datagram, so the host refuses it as it should.
    let length = length.min(2 * super::MAX_DATAGRAM);
    // SAFETY: both are at least that long.
    let input = unsafe { [bytes(address, address_length as usize), bytes(data, length)] }.concat();
    count(call(Op::Send, [fd as u64, address_length.into()]).with(&input))
}

pub unsafe fn getsockname(fd: c_int, storage: *mut sockaddr, length: *mut socklen_t) -> c_int {
    let address = call(Op::LocalAddress, [fd as u64]).record();
    // SAFETY: the shared code always passes a `sockaddr_storage`.
    status(address.map(|address| unsafe { store_address(address, storage, length) }))
}

pub unsafe fn getpeername(fd: c_int, storage: *mut sockaddr, length: *mut socklen_t) -> c_int {
    let address = call(Op::PeerAddress, [fd as u64]).record();
    // SAFETY: the shared code always passes a `sockaddr_storage`.
    status(address.map(|address| unsafe { store_address(address, storage, length) }))
}

pub unsafe fn setsockopt(
    fd: c_int,
    level: c_int,
    name: c_int,
    value: *const c_void,
    length: socklen_t,
) -> c_int {
    // SAFETY: the value is `length` bytes long, and no option's type has padding.
    let value = unsafe { bytes(value, length as usize) };
    status(call(Op::SetOption, [fd as u64, level as u64, name as u64]).with(value).run())
}

pub unsafe fn getsockopt(
    fd: c_int,
    level: c_int,
    name: c_int,
    value: *mut c_void,
    length: &mut socklen_t,
) -> c_int {
    // SAFETY: there is room for `length` bytes.
    let value = unsafe { slice::from_raw_parts_mut(value.cast(), *length as usize) };
    let result = call(Op::GetOption, [fd as u64, level as u64, name as u64]).fill_uninit(value);
    status(result.map(|filled| *length = filled as socklen_t))
}

/// Looks a name up for stream sockets, whatever the service and hints.
pub unsafe fn getaddrinfo(
    name: *const c_char,
    _service: *const c_char,
    _hints: *const addrinfo,
    list: &mut *mut addrinfo,
) -> io::Result<()> {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let reply = call(Op::LookUp, []).with(name.to_bytes()).bytes()?;
    let (head, rest) = LookedUp::split_from(&reply).ok_or_else(|| os_error(Errno::EPROTO))?;
    if head.failed != 0 {
        return Err(io::Error::new(io::ErrorKind::Uncategorized, String::from_utf8_lossy(rest)));
    }
    *list = ptr::null_mut();
    for (address, _) in rest.chunks(Address::SIZE).rev().filter_map(Address::split_from) {
        *list = Box::into_raw(Box::new(addrinfo {
            ai_socktype: SOCK_STREAM,
            ai_addrlen: address.length,
            ai_addr: Box::into_raw(Box::new(sockaddr_storage::new(address))).cast(),
            ai_next: mem::take(list),
        }));
    }
    Ok(())
}

pub unsafe fn freeaddrinfo(mut list: *mut addrinfo) {
    while !list.is_null() {
        // SAFETY: `getaddrinfo` boxed each node and its address, and our caller gives them up.
        unsafe {
            let node = Box::from_raw(list);
            drop(Box::from_raw(node.ai_addr.cast::<sockaddr_storage>()));
            list = node.ai_next;
        }
    }
}

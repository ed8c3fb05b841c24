//! Sockets, and name look-up. The C library makes its other calls on them through `system_call`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, ToSocketAddrs};
use std::num::NonZero;
use std::os::fd::{AsFd, AsRawFd};

use gpustd_hostcall_protocol::os::net::{self as abi, Accepted, Address, LookedUp};
use gpustd_hostcall_protocol::os::{FOREVER, Record};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{FileType, OFlags};
use rustix::net::{
    AddressFamily, Protocol, RecvFlags, SendFlags, Shutdown, SocketAddrAny, SocketFlags, SocketType,
};

use super::descriptors::{Descriptor, Descriptors};
use super::io::{set_nonblocking, wait_for};
use super::wire::{self, Error, Result, check, narrow, put_bytes, retry};

/// The options that a program may use, each with its level, its name and the size of its value.
/// None of the values holds a pointer or a descriptor.
const OPTIONS: &[(i32, i32, usize)] = &[
    (abi::SOL_SOCKET, abi::SO_REUSEADDR, 4),
    (abi::SOL_SOCKET, abi::SO_ERROR, 4),
    (abi::SOL_SOCKET, abi::SO_BROADCAST, 4),
    (abi::SOL_SOCKET, abi::SO_SNDBUF, 4),
    (abi::SOL_SOCKET, abi::SO_RCVBUF, 4),
    (abi::SOL_SOCKET, abi::SO_KEEPALIVE, 4),
    (abi::SOL_SOCKET, abi::SO_LINGER, 8),
    (abi::SOL_SOCKET, abi::SO_RCVTIMEO, 16),
    (abi::SOL_SOCKET, abi::SO_SNDTIMEO, 16),
    (abi::IPPROTO_IP, abi::IP_TTL, 4),
    (abi::IPPROTO_IP, abi::IP_MULTICAST_TTL, 4),
    (abi::IPPROTO_IP, abi::IP_MULTICAST_LOOP, 4),
    (abi::IPPROTO_IP, abi::IP_ADD_MEMBERSHIP, 8),
    (abi::IPPROTO_IP, abi::IP_DROP_MEMBERSHIP, 8),
    (abi::IPPROTO_TCP, abi::TCP_NODELAY, 4),
    (abi::IPPROTO_IPV6, abi::IPV6_MULTICAST_LOOP, 4),
    (abi::IPPROTO_IPV6, abi::IPV6_ADD_MEMBERSHIP, 20),
    (abi::IPPROTO_IPV6, abi::IPV6_DROP_MEMBERSHIP, 20),
    (abi::IPPROTO_IPV6, abi::IPV6_V6ONLY, 4),
];

// Options go to the host as they are, which is right where it numbers them as x86-64 does.
const _: () = assert!(libc::SOL_SOCKET == abi::SOL_SOCKET && libc::SO_RCVTIMEO == abi::SO_RCVTIMEO);

/// Reads a `sockaddr_in` or `sockaddr_in6`.
pub fn decode_address(bytes: &[u8]) -> Result<SocketAddr> {
    let (family, rest) = wire::take_record::<u16>(bytes)?;
    let (port, rest) = wire::take_record(rest)?;
    let port = u16::from_be_bytes(port);
    match (family.into(), bytes.len()) {
        (abi::AF_INET, 16) => {
            let (ip, _) = wire::take_record::<[u8; 4]>(rest)?;
            Ok((Ipv4Addr::from(ip), port).into())
        }
        (abi::AF_INET6, 28) => {
            let (flow, rest) = wire::take_record(rest)?;
            let (ip, rest) = wire::take_record::<[u8; 16]>(rest)?;
            let (scope, _) = wire::take_record(rest)?;
            Ok(SocketAddrV6::new(Ipv6Addr::from(ip), port, u32::from_be_bytes(flow), scope).into())
        }
        (abi::AF_INET | abi::AF_INET6, _) => Err(Error::INVAL),
        _ => Err(Error::AFNOSUPPORT),
    }
}

fn encode_address(address: SocketAddr) -> Address {
    let mut bytes = [0; 28];
    let (family, length) = match address {
        SocketAddr::V4(address) => {
            bytes[4..8].copy_from_slice(&address.ip().octets());
            (abi::AF_INET, 16)
        }
        SocketAddr::V6(address) => {
            bytes[4..8].copy_from_slice(&address.flowinfo().to_be_bytes());
            bytes[8..24].copy_from_slice(&address.ip().octets());
            bytes[24..].copy_from_slice(&address.scope_id().to_le_bytes());
            (abi::AF_INET6, 28)
        }
    };
    bytes[..2].copy_from_slice(&(family as u16).to_le_bytes());
    bytes[2..4].copy_from_slice(&address.port().to_be_bytes());
    Address { bytes, length }
}

/// An address of another family, or none, becomes an empty one.
fn encode_any(address: Option<SocketAddrAny>) -> Address {
    let address = address.and_then(|address| address.try_into().ok());
    address.map_or_else(Address::default, encode_address)
}

pub fn socket(table: &Descriptors, family: u64, kind: u64, protocol: u64) -> Result<usize> {
    let family = match narrow(family)? {
        libc::AF_UNIX => AddressFamily::UNIX,
        abi::AF_INET => AddressFamily::INET,
        abi::AF_INET6 => AddressFamily::INET6,
        _ => return Err(Error::AFNOSUPPORT),
    };
    let kind: i32 = narrow(kind)?;
    let mut flags = SocketFlags::CLOEXEC;
    flags.set(SocketFlags::NONBLOCK, kind & libc::SOCK_NONBLOCK != 0);
    let kind = match kind & !libc::SOCK_NONBLOCK {
        abi::SOCK_STREAM => SocketType::STREAM,
        abi::SOCK_DGRAM => SocketType::DGRAM,
        libc::SOCK_SEQPACKET => SocketType::SEQPACKET,
        _ => return Err(Error::SOCKTNOSUPPORT),
    };
    let protocol = NonZero::new(narrow(protocol)?).map(Protocol::from_raw);
    let fd = rustix::net::socket_with(family, kind, flags, protocol)?;
    Ok(table.insert(fd, FileType::Socket))
}

pub fn bind(fd: &Descriptor, address: &[u8]) -> Result<()> {
    rustix::net::bind(fd, &decode_address(address)?)
}

pub fn listen(fd: &Descriptor, backlog: u64) -> Result<()> {
    // Linux cuts a backlog down to its own limit.
    rustix::net::listen(fd, backlog.try_into().unwrap_or(i32::MAX))
}

pub fn connect(fd: &Descriptor, timeout: u64, address: &[u8]) -> Result<()> {
    let address = decode_address(address)?;
    if timeout == FOREVER {
        return match rustix::net::connect(fd, &address) {
            Err(Error::INTR) => finish_connect(fd, timeout),
            result => result,
        };
    }
    let nonblocking = rustix::fs::fcntl_getfl(fd)?.contains(OFlags::NONBLOCK);
    set_nonblocking(fd, true)?;
    let started = rustix::net::connect(fd, &address);
    set_nonblocking(fd, nonblocking)?;
    match started {
        Err(Error::INPROGRESS) => finish_connect(fd, timeout),
        result => result,
    }
}

fn finish_connect(fd: &Descriptor, timeout: u64) -> Result<()> {
    let mut fds = [PollFd::new(fd, PollFlags::OUT)];
    if !wait_for(&mut fds, wire::deadline(timeout))? {
        return Err(Error::TIMEDOUT);
    }
    rustix::net::sockopt::socket_error(fd)?
}

pub fn accept(table: &Descriptors, listener: &Descriptor) -> Result<Accepted> {
    let (fd, peer) = retry(|| rustix::net::acceptfrom_with(listener, SocketFlags::CLOEXEC))?;
    Ok(Accepted {
        peer: encode_any(peer),
        fd: table.insert(fd, FileType::Socket) as i32,
    })
}

fn receive_flags(flags: u64) -> Result<RecvFlags> {
    let flags: i32 = narrow(flags)?;
    if flags & !(abi::MSG_PEEK | abi::MSG_DONTWAIT) != 0 {
        return Err(Error::OPNOTSUPP);
    }
    Ok(RecvFlags::from_bits_truncate(flags as u32))
}

pub fn receive(fd: &Descriptor, flags: u64, output: &mut [u8]) -> Result<usize> {
    let flags = receive_flags(flags)?;
    retry(|| rustix::net::recv(fd, &mut *output, flags)).map(|(length, _)| length)
}

pub fn receive_from(fd: &Descriptor, flags: u64, output: &mut [u8]) -> Result<usize> {
    let flags = receive_flags(flags)?;
    let (head, data) = output
        .split_at_mut_checked(Address::SIZE)
        .ok_or(Error::RANGE)?;
    let (length, _, sender) = retry(|| rustix::net::recvfrom(fd, &mut *data, flags))?;
    Ok(put_bytes(head, encode_any(sender).as_bytes())? + length)
}

pub fn send(fd: &Descriptor, split: u64, input: &[u8]) -> Result<usize> {
    match wire::split(input, split)? {
        ([], data) => retry(|| rustix::net::send(fd, data, SendFlags::NOSIGNAL)),
        (address, data) => {
            let address = decode_address(address)?;
            retry(|| rustix::net::sendto(fd, data, SendFlags::NOSIGNAL, &address))
        }
    }
}

pub fn shutdown(fd: &Descriptor, how: u64) -> Result<()> {
    let how = match narrow(how)? {
        abi::SHUT_RD => Shutdown::Read,
        abi::SHUT_WR => Shutdown::Write,
        abi::SHUT_RDWR => Shutdown::Both,
        _ => return Err(Error::INVAL),
    };
    rustix::net::shutdown(fd, how)
}

pub fn local_address(fd: &Descriptor) -> Result<Address> {
    rustix::net::getsockname(fd).map(Some).map(encode_any)
}

pub fn peer_address(fd: &Descriptor) -> Result<Address> {
    rustix::net::getpeername(fd).map(encode_any)
}

fn allowed_option(level: u64, name: u64) -> Result<(i32, i32, usize)> {
    let wanted = (narrow(level)?, narrow(name)?);
    let found = OPTIONS.iter().find(|option| (option.0, option.1) == wanted);
    found.copied().ok_or(Error::NOPROTOOPT)
}

pub fn get_option(fd: &Descriptor, level: u64, name: u64, output: &mut [u8]) -> Result<usize> {
    let (level, name, size) = allowed_option(level, name)?;
    let value = output.get_mut(..size).ok_or(Error::RANGE)?;
    let mut length = size as libc::socklen_t;
    let fd = fd.as_fd().as_raw_fd();
    // SAFETY: `value` has room for `length` bytes.
    check(unsafe { libc::getsockopt(fd, level, name, value.as_mut_ptr().cast(), &mut length) })?;
    Ok(size.min(length as usize))
}

pub fn set_option(fd: &Descriptor, level: u64, name: u64, value: &[u8]) -> Result<()> {
    let (level, name, size) = allowed_option(level, name)?;
    if value.len() != size {
        return Err(Error::INVAL);
    }
    let (fd, length) = (fd.as_fd().as_raw_fd(), size as libc::socklen_t);
    // SAFETY: `value` is `length` bytes long, and the listed options hold no pointers.
    check(unsafe { libc::setsockopt(fd, level, name, value.as_ptr().cast(), length) }).map(drop)
}

/// The whole reply to a look-up.
pub fn look_up(name: &[u8]) -> Result<Vec<u8>> {
    let name = wire::os_str(name)?.to_str().ok_or(Error::INVAL)?;
    let head = |failed: bool| {
        LookedUp {
            failed: failed.into(),
        }
        .as_bytes()
        .to_vec()
    };
    match (name, 0).to_socket_addrs() {
        Ok(addresses) => Ok(addresses.fold(head(false), |mut reply, address| {
            reply.extend_from_slice(encode_address(address).as_bytes());
            reply
        })),
        Err(error) if error.raw_os_error().is_some() => Err(wire::from_io(error)),
        Err(error) => Ok([head(true), error.to_string().into_bytes()].concat()),
    }
}

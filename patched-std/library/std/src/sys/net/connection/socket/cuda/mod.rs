//! The host's sockets, under the code that every BSD-style platform shares.

pub(super) mod netc;

use super::{getsockopt, setsockopt, socket_addr_from_c, socket_addr_to_c};
use crate::ffi::c_int;
use crate::io::{self, BorrowedCursor, IoSlice, IoSliceMut};
use crate::net::{Shutdown, SocketAddr};
use crate::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, RawFd};
pub use crate::sys::cvt;
use crate::sys::fd::{FileDesc, gather, wraps_descriptor};
use crate::sys::host::abi::net::{Accepted, Address};
use crate::sys::host::{self, Call, Errno, MAX_TRANSFER, Op, Record, call, is};
use crate::sys::{AsInner, FromInner, IntoInner};
use crate::time::Duration;

#[expect(non_camel_case_types)]
pub type wrlen_t = usize;

/// No datagram is longer.
const MAX_DATAGRAM: usize = 1 << 16;

pub fn init() {}

/// The host restarts interrupted calls, so there is never one to retry.
pub fn cvt_r(f: impl FnOnce() -> c_int) -> io::Result<c_int> {
    cvt(f())
}

/// `getaddrinfo` gives its error whole, since only the host knows the text.
pub fn cvt_gai(result: io::Result<()>) -> io::Result<()> {
    result
}

pub struct Socket(FileDesc);

wraps_descriptor!(Socket(FileDesc));

impl Socket {
    pub fn new(family: c_int, kind: c_int) -> io::Result<Socket> {
        FileDesc::open(call(Op::Socket, [family as u64, kind as u64])).map(Socket)
    }

    pub fn connect(&self, address: &SocketAddr) -> io::Result<()> {
        self.connect_within(address, None)
    }

    pub fn connect_timeout(&self, address: &SocketAddr, timeout: Duration) -> io::Result<()> {
        if timeout.is_zero() {
            return Err(io::Error::ZERO_TIMEOUT);
        }
        self.connect_within(address, Some(timeout)).map_err(|error| {
            if is(&error, Errno::ETIMEDOUT) {
                io::const_error!(io::ErrorKind::TimedOut, "connection timed out")
            } else {
                error
            }
        })
    }

    fn connect_within(&self, address: &SocketAddr, timeout: Option<Duration>) -> io::Result<()> {
        let (address, length) = socket_addr_to_c(address);
        // SAFETY: the address is `length` bytes long.
        let address = unsafe { netc::bytes(address.as_ptr(), length as usize) };
        call(Op::Connect, [self.0.arg(), host::timeout(timeout)]).with(address).run()
    }

    pub fn accept(
        &self,
        storage: *mut netc::sockaddr,
        length: &mut netc::socklen_t,
    ) -> io::Result<Socket> {
        let Accepted { peer, fd } = call(Op::Accept, [self.0.arg()]).record()?;
        // SAFETY: the only caller passes room for any address, and the descriptor is new.
        unsafe {
            netc::store_address(peer, storage, length);
            Ok(Socket::from_raw_fd(fd))
        }
    }

    pub fn duplicate(&self) -> io::Result<Socket> {
        self.0.try_clone().map(Socket)
    }

    fn receive(&self, flags: c_int) -> Call<'static> {
        call(Op::Receive, [self.0.arg(), flags as u64])
    }

    pub fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
        let length = buf.len().min(MAX_TRANSFER);
        self.receive(0).fill(&mut buf[..length])
    }

    pub fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        let length = buf.len().min(MAX_TRANSFER);
        self.receive(netc::MSG_PEEK).fill(&mut buf[..length])
    }

    pub fn read_buf(&self, cursor: BorrowedCursor<'_>) -> io::Result<()> {
        self.0.read_buf(cursor)
    }

    pub fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.0.read_vectored(bufs)
    }

    #[inline]
    pub fn is_read_vectored(&self) -> bool {
        true
    }

    fn receive_from(&self, buf: &mut [u8], flags: c_int) -> io::Result<(usize, SocketAddr)> {
        let mut reply = Vec::try_with_capacity(Address::SIZE + buf.len().min(MAX_DATAGRAM))?;
        call(Op::ReceiveFrom, [self.0.arg(), flags as u64]).refill(&mut reply)?;
        let (sender, data) =
            Address::split_from(&reply).ok_or_else(|| host::os_error(Errno::EPROTO))?;
        buf[..data.len()].copy_from_slice(data);
        let storage = netc::sockaddr_storage::new(sender);
        // SAFETY: `storage` holds an address of that length.
        Ok((data.len(), unsafe { socket_addr_from_c(&storage, sender.length as usize) }?))
    }

    pub fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.receive_from(buf, 0)
    }

    pub fn peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.receive_from(buf, netc::MSG_PEEK)
    }

    pub fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        gather(call(Op::Write, [self.0.arg()]), bufs)
    }

    #[inline]
    pub fn is_write_vectored(&self) -> bool {
        true
    }

    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        let how = match how {
            Shutdown::Read => netc::SHUT_RD,
            Shutdown::Write => netc::SHUT_WR,
            Shutdown::Both => netc::SHUT_RDWR,
        };
        call(Op::Shutdown, [self.0.arg(), how as u64]).run()
    }

    fn set_option<T: Record>(&self, level: c_int, name: c_int, value: T) -> io::Result<()> {
        // SAFETY: a record is plain bytes, whose length the host checks.
        unsafe { setsockopt(self, level, name, value) }
    }

    fn option<T: Record>(&self, level: c_int, name: c_int) -> io::Result<T> {
        // SAFETY: any bytes make a valid record.
        unsafe { getsockopt(self, level, name) }
    }

    pub fn set_timeout(&self, timeout: Option<Duration>, name: c_int) -> io::Result<()> {
        // A `timeval` of zero means no timeout, so the shortest is a microsecond.
        let timeval: [i64; 2] = match timeout {
            None => [0, 0],
            Some(Duration::ZERO) => return Err(io::Error::ZERO_TIMEOUT),
            Some(timeout) => {
                let timeout = timeout.max(Duration::from_micros(1));
                [timeout.as_secs().try_into().unwrap_or(i64::MAX), timeout.subsec_micros().into()]
            }
        };
        self.set_option(netc::SOL_SOCKET, name, timeval)
    }

    pub fn timeout(&self, name: c_int) -> io::Result<Option<Duration>> {
        Ok(match self.option::<[u64; 2]>(netc::SOL_SOCKET, name)? {
            [0, 0] => None,
            [seconds, micros] => Some(Duration::from_secs(seconds) + Duration::from_micros(micros)),
        })
    }

    pub fn set_linger(&self, linger: Option<Duration>) -> io::Result<()> {
        let seconds = linger.unwrap_or_default().as_secs().try_into().unwrap_or(c_int::MAX);
        self.set_option(netc::SOL_SOCKET, netc::SO_LINGER, [linger.is_some().into(), seconds])
    }

    pub fn linger(&self) -> io::Result<Option<Duration>> {
        let [on, seconds]: [u32; 2] = self.option(netc::SOL_SOCKET, netc::SO_LINGER)?;
        Ok((on != 0).then(|| Duration::from_secs(seconds.into())))
    }

    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.set_option(netc::IPPROTO_TCP, netc::TCP_NODELAY, c_int::from(nodelay))
    }

    pub fn nodelay(&self) -> io::Result<bool> {
        Ok(self.option::<c_int>(netc::IPPROTO_TCP, netc::TCP_NODELAY)? != 0)
    }

    pub fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.0.set_nonblocking(nonblocking)
    }

    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        let code: c_int = self.option(netc::SOL_SOCKET, netc::SO_ERROR)?;
        Ok((code != 0).then(|| io::Error::from_raw_os_error(code)))
    }

    pub fn as_raw(&self) -> RawFd {
        self.as_raw_fd()
    }
}

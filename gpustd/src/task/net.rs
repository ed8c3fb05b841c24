//! Sockets. Data moves only in calls that return at once, so dropping a read loses none.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{self, SocketAddr, ToSocketAddrs};

use super::reactor::{Interest, when_ready};
use super::spawn_blocking;

macro_rules! socket {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(net::$name);

        impl $name {
            /// The socket, for its addresses and options. It must stay non-blocking.
            pub fn as_std(&self) -> &net::$name {
                &self.0
            }
        }

        /// Makes the socket non-blocking.
        impl TryFrom<net::$name> for $name {
            type Error = io::Error;

            fn try_from(socket: net::$name) -> io::Result<Self> {
                socket.set_nonblocking(true).map(|()| Self(socket))
            }
        }
    };
}

socket! {
    /// A TCP socket that waits for connections.
    TcpListener
}

socket! {
    /// A TCP connection. One task may read while another writes.
    TcpStream
}

socket! {
    /// A UDP socket.
    UdpSocket
}

impl TcpListener {
    /// Listens at `address`. Looking a host name up blocks the thread.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        net::TcpListener::bind(address)?.try_into()
    }

    /// The next connection, and where it comes from.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = when_ready(&self.0, Interest::Read, || self.0.accept()).await?;
        Ok((stream.try_into()?, peer))
    }
}

impl TcpStream {
    /// Looks `address` up and connects to it.
    pub async fn connect(address: impl ToSocketAddrs + Send + 'static) -> io::Result<Self> {
        spawn_blocking(|| net::TcpStream::connect(address)?.try_into()).await
    }

    /// Reads what has arrived, once something has. Zero means that the peer will send no more.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        when_ready(&self.0, Interest::Read, || (&self.0).read(buffer)).await
    }

    /// Writes as much as there is room for, once there is some.
    pub async fn write(&self, data: &[u8]) -> io::Result<usize> {
        when_ready(&self.0, Interest::Write, || (&self.0).write(data)).await
    }

    /// Writes all of `data`. If the future is dropped, some of it may have been written.
    pub async fn write_all(&self, mut data: &[u8]) -> io::Result<()> {
        while !data.is_empty() {
            match self.write(data).await? {
                0 => return Err(ErrorKind::WriteZero.into()),
                count => data = &data[count..],
            }
        }
        Ok(())
    }
}

impl UdpSocket {
    /// A socket at `address`. Looking a host name up blocks the thread.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        net::UdpSocket::bind(address)?.try_into()
    }

    /// Receives one datagram, cut short if it does not fit. Returns its length and its sender.
    pub async fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        when_ready(&self.0, Interest::Read, || self.0.recv_from(buffer)).await
    }

    /// Sends one datagram.
    pub async fn send_to(&self, data: &[u8], address: SocketAddr) -> io::Result<usize> {
        when_ready(&self.0, Interest::Write, || self.0.send_to(data, address)).await
    }
}

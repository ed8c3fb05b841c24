//! Sockets. An address is the bytes of Linux's `sockaddr_in` or `sockaddr_in6`.

use super::record;

pub const AF_INET: i32 = 2;
pub const AF_INET6: i32 = 10;

pub const SOCK_STREAM: i32 = 1;
pub const SOCK_DGRAM: i32 = 2;

pub const MSG_PEEK: i32 = 0x2;
pub const MSG_DONTWAIT: i32 = 0x40;

pub const SHUT_RD: i32 = 0;
pub const SHUT_WR: i32 = 1;
pub const SHUT_RDWR: i32 = 2;

pub const SOL_SOCKET: i32 = 1;
pub const SO_REUSEADDR: i32 = 2;
pub const SO_ERROR: i32 = 4;
pub const SO_BROADCAST: i32 = 6;
pub const SO_SNDBUF: i32 = 7;
pub const SO_RCVBUF: i32 = 8;
pub const SO_KEEPALIVE: i32 = 9;
pub const SO_LINGER: i32 = 13;
pub const SO_RCVTIMEO: i32 = 20;
pub const SO_SNDTIMEO: i32 = 21;

pub const IPPROTO_IP: i32 = 0;
pub const IP_TTL: i32 = 2;
pub const IP_MULTICAST_TTL: i32 = 33;
pub const IP_MULTICAST_LOOP: i32 = 34;
pub const IP_ADD_MEMBERSHIP: i32 = 35;
pub const IP_DROP_MEMBERSHIP: i32 = 36;

pub const IPPROTO_TCP: i32 = 6;
pub const TCP_NODELAY: i32 = 1;

pub const IPPROTO_IPV6: i32 = 41;
pub const IPV6_MULTICAST_LOOP: i32 = 19;
pub const IPV6_ADD_MEMBERSHIP: i32 = 20;
pub const IPV6_DROP_MEMBERSHIP: i32 = 21;
pub const IPV6_V6ONLY: i32 = 26;

record! {
    /// An address of either family.
    Address {
        bytes: [u8; 28],
        /// How many of the bytes count.
        length: u32,
    }
}

record! {
    /// A connection that a listener took.
    Accepted {
        peer: Address,
        fd: i32,
    }
}

record! {
    /// The head of a name look-up's answer. [`Address`]es follow it if the look-up worked, and
    /// the resolver's message if it did not.
    LookedUp {
        failed: u32,
    }
}

//! A port holds one call's arguments and small buffers; its reply word holds the result.

use crate::Errno;

/// Buffers up to this size travel inside the port.
pub const INLINE_BYTES: usize = 4096 - size_of::<Request>();

/// A buffer: at `address` in the device's arena, or in the port's payload if that is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Span {
    pub address: u64,
    pub length: u64,
}

/// The arguments of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct Request {
    pub args: [u64; 4],
    pub input: Span,
    pub output: Span,
}

/// The device owns a port until it publishes a call, and again once the reply has come.
#[repr(C)]
pub struct Port {
    pub request: Request,
    /// The input on the way to the host and the output on the way back.
    pub payload: [u8; INLINE_BYTES],
}

const _: () = assert!(size_of::<Request>() == 64 && size_of::<Port>() == 4096);

/// The end of a call. It fits one word, so one read over the bus fetches all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    pub tag: u16,
    /// The length of the output if the call has one, else a value below 2^47.
    pub result: Result<u64, Errno>,
}

impl Reply {
    /// Not an error of Linux: the call would take a port or a descriptor that others need more.
    /// Nothing was done; the device frees the port and asks again later.
    pub const RETRY: Errno = Errno(4096);

    /// Nor is this: the call goes on without its port, and `Op::Collect` fetches its result.
    pub const fn detached(ticket: u16) -> Errno {
        Errno(Self::RETRY.0 + 1 + ticket as i32)
    }

    /// The ticket, if the code is that of a [detached](Self::detached) call.
    #[inline]
    pub fn ticket(Errno(code): Errno) -> Option<u16> {
        u16::try_from(code.wrapping_sub(Self::RETRY.0 + 1)).ok()
    }

    /// The tag is in the low half, which is what a thread of the cpu device sleeps on.
    #[inline]
    pub(crate) const fn encode(self) -> u64 {
        self.tag as u64
            | match self.result {
                Ok(value) => value << 17,
                Err(Errno(code)) => 1 << 16 | (code as u32 as u64) << 17,
            }
    }

    #[inline]
    pub(crate) const fn decode(bits: u64) -> Self {
        let value = bits >> 17;
        let result = if bits & 1 << 16 == 0 {
            Ok(value)
        } else {
            Err(Errno(value as i32))
        };
        Self {
            tag: bits as u16,
            result,
        }
    }
}

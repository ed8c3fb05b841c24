//! The words in which a call is described.

/// The most arguments that a call has.
pub const MAX_ARGS: usize = 9;
/// The largest buffer.
pub const MAX_BYTES: u64 = 4 << 20;

/// The size of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Bytes(u16),
    /// The argument of this index counts items of this size. If the call writes them, its result says how many.
    Items(u8, u8),
    /// The argument of this index points to the size as a `u32`, and the call leaves the length there.
    Behind(u8),
}

/// What an argument is. Any pointer may be null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Int,
    /// One of the program's descriptors, or `AT_FDCWD`.
    Fd,
    /// The flags of a call that makes descriptors, with the bit that closes them on `exec`.
    Cloexec(u32),
    /// A C string.
    Text,
    In(Size),
    Out(Size),
    Both(Size),
}

impl Arg {
    pub const fn is_pointer(self) -> bool {
        !matches!(self, Arg::Int | Arg::Fd | Arg::Cloexec(_))
    }
}

/// What a call may wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Quick,
    Slow,
    /// Anything, unless the second argument has one of these bits.
    SlowUnless(u32),
    /// A connection to the socket in the first argument.
    Accepts,
    /// Data on that socket, unless the second argument has `MSG_DONTWAIT`.
    Receives,
    /// Room in that socket.
    Sends,
    /// An event of the descriptor in the first argument, for the nanoseconds in the second.
    Polls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: &'static str,
    pub pace: Pace,
    pub args: &'static [Arg],
}

pub(super) const fn reads(bytes: u16) -> Arg {
    Arg::In(Size::Bytes(bytes))
}

pub(super) const fn writes(bytes: u16) -> Arg {
    Arg::Out(Size::Bytes(bytes))
}

pub(super) const fn updates(bytes: u16) -> Arg {
    Arg::Both(Size::Bytes(bytes))
}

//! The records of the ring, each announced by one non-zero header word.

/// The most text in one [`Record::Output`].
pub const MAX_OUTPUT_BYTES: usize = 32 << 10;

/// Standard output or standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out = 0,
    Err = 1,
}

impl Stream {
    /// The stream's descriptor.
    #[inline]
    pub const fn descriptor(self) -> u64 {
        self as u64 + 1
    }
}

/// Why a program cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// `process::abort`, or a panic that cannot unwind.
    Abort = 0,
    /// The main thread ran out of stack.
    MainStackOverflow = 1,
    /// A spawned thread ran out of stack.
    ThreadStackOverflow = 2,
    /// A kernel lane ran out of stack.
    LaneStackOverflow = 3,
    /// An abort after the heap refused an allocation.
    OutOfMemory = 4,
    /// The cpu device met inline PTX.
    InlinePtx = 5,
}

/// The announcement of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// The number of an [`Op`](crate::Op), below 4096.
    pub op: u16,
    pub port: u16,
    /// Differs from the tag of the port's last call, and comes back in the reply.
    pub tag: u16,
    /// If false, the port was not written: all arguments are zero and both buffers are empty.
    pub has_request: bool,
    /// Whether the caller can collect a [detached](crate::Reply::detached) call. Protocol 1 cannot.
    pub may_detach: bool,
    /// Whether the call opens a descriptor for a lane that holds none, and so can wait for one
    /// without keeping anything from the others.
    pub opens_first: bool,
}

/// A request for a grid to help with a job. It has no reply, as the job ends with or without the grid.
/// One word follows the header: the kernel's argument. Without the bits of [`Grid::TAG`], that is also
/// the address of its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// As in [`Launch`](crate::abi::Launch).
    pub kernel: u32,
    pub blocks: u16,
    /// The warps in a block.
    pub warps: u8,
    /// Below [`LAUNCH_STREAMS`](crate::abi::LAUNCH_STREAMS).
    pub stream: u8,
}

impl Grid {
    /// The bits of the argument that tell a job from the last one at the same address.
    pub const TAG: u64 = 127;
}

/// One entry of the ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    Call(Call),
    /// `bytes` of text follow the header.
    Output {
        stream: Stream,
        bytes: u32,
    },
    /// Room that was reserved for `bytes` of text and not used.
    Skip {
        bytes: u32,
    },
    Fault(Fault),
    Grid(Grid),
    /// That many words of a [launch](crate::queue) follow the header.
    Queued {
        words: u32,
    },
}

impl Record {
    /// The record's length, header included.
    #[inline]
    pub const fn words(self) -> u64 {
        match self {
            Self::Call(_) | Self::Fault(_) => 1,
            Self::Grid(_) => 2,
            Self::Queued { words } => 1 + words as u64,
            Self::Output { bytes, .. } | Self::Skip { bytes } => 1 + bytes.div_ceil(8) as u64,
        }
    }

    #[inline(always)]
    pub(crate) const fn has_data(self) -> bool {
        matches!(
            self,
            Self::Output { .. }
                | Self::Queued { .. }
                | Self::Call(Call {
                    has_request: true,
                    ..
                })
        )
    }

    /// The header: the kind in bits 0 to 2, a flag in bit 3, then the kind's fields.
    #[inline(always)]
    pub const fn encode(self) -> u64 {
        match self {
            Self::Call(Call {
                op,
                port,
                tag,
                has_request,
                may_detach,
                opens_first,
            }) => {
                1 | (has_request as u64) << 3
                    | (op as u64) << 4
                    | (port as u64) << 16
                    | (tag as u64) << 32
                    | (may_detach as u64) << 48
                    | (opens_first as u64) << 49
            }
            Self::Output { stream, bytes } => 2 | (stream as u64) << 3 | (bytes as u64) << 32,
            Self::Skip { bytes } => 3 | (bytes as u64) << 32,
            Self::Fault(fault) => 4 | (fault as u64) << 32,
            Self::Queued { words } => 6 | (words as u64) << 32,
            Self::Grid(grid) => {
                5 | (grid.stream as u64) << 4
                    | (grid.warps as u64) << 8
                    | (grid.blocks as u64) << 16
                    | (grid.kernel as u64) << 32
            }
        }
    }

    /// The length of the text, if `header` is that of output to `stream`. Quicker than decoding it.
    #[inline]
    pub const fn output_bytes(header: u64, stream: Stream) -> Option<usize> {
        let bytes = (header >> 32) as usize;
        let is_output = header as u32 == Self::Output { stream, bytes: 0 }.encode() as u32;
        if is_output && bytes <= MAX_OUTPUT_BYTES {
            Some(bytes)
        } else {
            None
        }
    }

    #[inline]
    pub(crate) const fn decode(header: u64) -> Option<Self> {
        let (flag, high) = (header & 8 != 0, (header >> 32) as u32);
        Some(match header & 7 {
            2 if header as u32 >> 4 != 0 => return None,
            1 => Self::Call(Call {
                op: header as u16 >> 4,
                port: (header >> 16) as u16,
                tag: high as u16,
                has_request: flag,
                may_detach: header & 1 << 48 != 0,
                opens_first: header & 1 << 49 != 0,
            }),
            2 | 3 if high as usize > MAX_OUTPUT_BYTES => return None,
            2 => Self::Output {
                stream: if flag { Stream::Err } else { Stream::Out },
                bytes: high,
            },
            3 => Self::Skip { bytes: high },
            4 => Self::Fault(match high {
                0 => Fault::Abort,
                1 => Fault::MainStackOverflow,
                2 => Fault::ThreadStackOverflow,
                3 => Fault::LaneStackOverflow,
                4 => Fault::OutOfMemory,
                5 => Fault::InlinePtx,
                _ => return None,
            }),
            5 => Self::Grid(Grid {
                kernel: high,
                blocks: (header >> 16) as u16,
                warps: (header >> 8) as u8,
                stream: header as u8 >> 4,
            }),
            6 if high as usize <= crate::queue::MAX_WORDS => Self::Queued { words: high },
            _ => return None,
        })
    }
}

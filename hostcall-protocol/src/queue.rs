//! The queue on which a program launches kernels with any parameters, in order and without a wait.
//!
//! A launch is a [`Record::Queued`](crate::Record::Queued). Its words are a [`Queued`], and then the kernel's
//! parameters, each padded to whole words. A tensor map is one word: the size of its matrix's elements.
//!
//! `Op::Launch` with [`JOIN`] waits for every launch so far, and its output is a [`Joined`]. The second argument names
//! the launch whose failure is wanted, or is [`ANY`] or [`NONE`].

use crate::abi::LAUNCH_WAIT;

/// The first argument of that call.
pub const JOIN: u64 = LAUNCH_WAIT | 4;
/// The first failure since the last such call that its own launch has not asked for.
pub const ANY: u64 = u64::MAX;
pub const NONE: u64 = u64::MAX - 1;

/// The most launches that have not been joined. The driver's own queue holds more, so it never blocks the host.
pub const DEPTH: usize = 512;
/// The most words of a launch. CUDA allows a kernel 4 KiB of parameters.
pub const MAX_WORDS: usize = 512;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Queued {
    /// No two launches have the same.
    pub number: u64,
    /// As in [`Launch`](crate::abi::Launch).
    pub kernel: u32,
    pub shared_bytes: u32,
    /// If the block is all zeros, the launch has one for each tile, and these start with the output's rows and columns.
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

/// A kernel's name, a file's name and a message follow it, if there is a failure.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Joined {
    /// How many launches it found not yet joined.
    pub launches: u32,
    /// Zero, or one of the constants.
    pub failure: u32,
    pub block: u64,
    pub lane: u32,
    pub line: u32,
    pub column: u32,
    pub kernel_bytes: u16,
    pub file_bytes: u16,
}

impl Joined {
    pub const PANIC: u32 = 1;
    pub const INVALID_SHAPE: u32 = 2;
    /// The kernel has no variant for the device.
    pub const NO_VARIANT: u32 = 3;
    /// The most bytes of the whole output.
    pub const MAX_BYTES: usize = 3000;
}

// SAFETY: their fields are integers, whose sizes add up to those that are asserted below.
unsafe impl crate::os::Record for Queued {}
// SAFETY: as above.
unsafe impl crate::os::Record for Joined {}

const _: () = assert!(size_of::<Queued>() == 40 && size_of::<Joined>() == 32);

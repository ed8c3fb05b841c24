//! What the linker, the launcher and the device runtime agree on outside hostcalls.
//!
//! Every device function takes two hidden arguments: the address of its thread's context, and the
//! number of bytes left on its data stack. A thread's memory is laid out as
//!
//! ```text
//! | thread-locals | context | red zone | data stack, growing down |
//!                 ^ first hidden argument
//! ```
//!
//! so that a frame, a thread-local and the overflow check each cost arithmetic alone.

use core::sync::atomic::AtomicU32;

use crate::Region;

/// The room for the runtime's context.
pub const CONTEXT_BYTES: u32 = 768;

/// Stack that only the runtime uses. Its functions are not checked for overflow, so none stops
/// halfway through a shared structure, and the overflow report has room to run.
pub const RED_ZONE_BYTES: u32 = 1280;

/// From the context to the lowest byte of the data stack.
pub const STACK_OFFSET: u32 = CONTEXT_BYTES + RED_ZONE_BYTES;

/// A count of stack bytes left that is at or below this says that the stack has grown into the heap.
pub const GROWN_STACK: i32 = -(1 << 16);

/// The alignment of a context, unless a thread-local asks for more.
pub const CONTEXT_ALIGN: u32 = 128;

/// The offset in the context of the `u64` below which the call stack must not grow.
pub const CALL_LIMIT_OFFSET: u32 = 0;

/// The offset in the context of the exception that is being thrown.
pub const EXCEPTION_OFFSET: u32 = 8;

/// The largest data stack: the second hidden argument is an `i32`.
pub const MAX_STACK_BYTES: u64 = (1 << 31) - (1 << 20);

/// From this length on, a copy or a fill is faster with the rest of the warp than alone. A shorter one
/// may be given a lane's private memory.
pub const TEAM_BYTES: u64 = 160;

/// The most threads that any device runs at once.
pub const MAX_THREADS: u32 = 16384;

/// The most kernel lanes that hold a stack at once.
pub const MAX_LANE_STACKS: u32 = 1 << 19;

/// The symbol of the runtime's [`Boot`], which the launcher writes before it launches anything.
pub const BOOT_SYMBOL: &str = "__gpustd_boot";

/// The symbol of a `u32` that the launcher sets when the program is over. Lanes that are waiting for
/// anything then leave the device. Protocol 1 has none.
pub const STOP_SYMBOL: &str = "__gpustd_stop";

/// The kernel that runs once, on one lane, before any other.
pub const INIT_KERNEL: &str = "__gpustd_init";

/// The kernel of which each block, one warp, runs threads. Its argument is a set of `WORKER_` flags.
pub const WORKER_KERNEL: &str = "__gpustd_worker";

/// The kernel that shares a large copy or fill, and the number by which the device launches it.
pub const COPY_KERNEL: &str = "__gpustd_copy";
pub const COPY_KERNEL_NUMBER: u32 = 0;

/// The kernel that follows a failed launch, on one lane. Its arguments are that launch's status, twice.
pub const REPLAY_KERNEL: &str = "__gpustd_replay";

/// Before an entry's name, the cpu device's function for it. That takes pointers to the arguments.
pub const CPU_ENTRY_PREFIX: &str = "__gpustd_cpu_";

/// The first block of this grid runs `main`.
pub const WORKER_MAIN: u32 = 1;

/// The workers of this grid stay when idle, because the device is short of grids.
pub const WORKER_PERMANENT: u32 = 2;

/// With [`WORKER_MAIN`]: the program's threads send `Op::Mark`.
pub const WORKER_PROFILED: u32 = 4;

/// A mark: its sender is the main thread.
pub const MARK_MAIN: u64 = 1;

/// A mark: a parallel call begins, whose name is the input.
pub const MARK_BEGIN: u64 = 2;

/// A mark: that call is made at this line of the file whose name is the input.
pub const MARK_PLACE: u64 = 3;

/// A mark: that call has ended.
pub const MARK_END: u64 = 4;

/// The bytes at the start of a heap of `bytes` that hold its tables and must start zeroed.
pub const fn heap_table_bytes(bytes: u64) -> u64 {
    (bytes / 96 + (32 << 10)).next_multiple_of(64 << 10)
}

/// A range of device memory.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extent {
    pub start: u64,
    pub bytes: u64,
}

impl Extent {
    /// Whether the `length` bytes at `address` lie inside.
    #[inline]
    pub const fn contains(&self, address: u64, length: u64) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset <= self.bytes && length <= self.bytes - offset
    }
}

/// The launcher's settings for the runtime.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Boot {
    /// The cpu device's function for primitives; zero on a GPU. The linker expects it first.
    pub cpu_primitives: u64,
    pub region: Region,
    /// All the memory below, and the only memory that a hostcall may name.
    pub arena: Extent,
    /// Aligned to 2 MiB.
    pub heap: Extent,
    /// `max_threads + 1` areas of [`STACK_OFFSET`] bytes, on which workers run between threads.
    pub worker_stacks: u64,
    /// `lane_stack_count` areas of `lane_stack_bytes`.
    pub lane_stacks: u64,
    pub main_stack_bytes: u32,
    pub thread_stack_bytes: u32,
    pub lane_stack_bytes: u32,
    pub lane_stack_count: u32,
    /// How far the hardware call stack may grow before it is moved aside.
    pub call_stack_bytes: u32,
    /// Including the main thread.
    pub max_threads: u32,
    /// What `available_parallelism` reports.
    pub parallelism: u32,
    /// The number of lanes that a `par` call should use.
    pub par_lanes: u32,
}

/// The input of `Op::Launch`. The kernel takes `argument` and then `status`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Launch {
    /// One more than the kernel's index in the image: what its address is on the device.
    pub kernel: u32,
    pub shared_bytes: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub argument: u64,
    pub status: u64,
}

// SAFETY: its fields are integers, whose sizes add up to the size that is asserted below.
unsafe impl crate::os::Record for Launch {}

/// Bit 0 of the first argument of `Op::Launch`: reply when the grid has ended, not when it is queued.
///
/// If the third argument is not zero, the launch fails with `ETIMEDOUT` unless the device has room for
/// it within that many nanoseconds. To find out, the host may first run the kernel with null arguments.
pub const LAUNCH_WAIT: u64 = 1;

/// Bit 1: launch nothing, but wait for the stream in the second argument. Without `LAUNCH_WAIT`, fail
/// with `EBUSY` unless that is idle.
pub const LAUNCH_JOIN: u64 = 2;

/// A launch that is not waited for names one of this many streams in its second argument.
pub const LAUNCH_STREAMS: usize = 4;

/// Where a lane is in its grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Lane {
    /// The block's index, with x varying fastest.
    pub block: u64,
    /// The warp's index in the block.
    pub warp: u32,
    /// The lane's index in the warp.
    pub lane: u32,
}

/// The most words that a deferred panic carries.
pub const DEFERRED_WORDS: usize = 24;

/// How a launch went. Every kernel takes the address of one as a hidden last argument, and touches
/// it only if a lane panics. It starts zeroed, and the first lane to fail fills it in.
#[repr(C)]
pub struct LaunchStatus {
    /// A kernel that only computes does not run its panic: it leaves the panic's inputs here,
    /// and in `deferred` the function that runs it.
    pub deferred_inputs: [u64; DEFERRED_WORDS],
    pub deferred: u64,
    pub failed: AtomicU32,
    /// Set by a launcher on the device, which then owns `payload`.
    pub keeps_payload: u32,
    /// A `Box<Box<dyn Any + Send>>`.
    pub payload: u64,
    pub lane: Lane,
    pub line: u32,
    pub column: u32,
    pub file_bytes: u32,
    pub message_bytes: u32,
    /// The panic's file name and then its message, cut to fit.
    pub text: [u8; 1800],
}

impl LaunchStatus {
    /// The panic's file name and message.
    pub fn texts(&self) -> [&[u8]; 2] {
        let mut rest: &[u8] = &self.text;
        [self.file_bytes, self.message_bytes].map(|bytes| {
            let taken: &[u8];
            (taken, rest) = rest.split_at(rest.len().min(bytes as usize));
            taken
        })
    }

    /// The index in its block of the lane that panicked.
    pub fn lane_in_block(&self) -> u32 {
        self.lane.warp.wrapping_mul(32).wrapping_add(self.lane.lane)
    }
}

const _: () = assert!(size_of::<LaunchStatus>() == 2048);
const _: () = assert!(size_of::<Launch>() == 48 && size_of::<Boot>() == 104);

/// What the cpu device does for its code, through [`Boot::cpu_primitives`]. The function takes the
/// primitive's number and four words, and returns one. The linker's `cpu.ll` has the same numbers.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Primitive {
    /// `(address, expected, nanoseconds)`: sleeps while the `u32` holds `expected`.
    Wait = 0,
    /// `(address, count)`
    Wake = 1,
    /// `(nanoseconds)`
    Pause = 2,
    Clock = 3,
    /// `(which)`: 0 to 2 thread index, 3 to 5 block size, 6 to 8 block index, 9 to 11 grid size,
    /// 12 resident lane, 13 the address of shared memory, 14 the size of its dynamic part.
    Register = 4,
    /// `(function, context, stack, argument)`: calls the function on a new native stack.
    CallOnNewStack = 5,
    /// Waits for every lane of the block that has not ended.
    BlockBarrier = 6,
    /// `(shuffle kind, value, operand)`: a warp barrier that returns the source's value, and in the high
    /// half the lanes whose value is not zero.
    WarpExchange = 7,
    Trap = 8,
}

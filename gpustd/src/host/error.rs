//! What can go wrong with a launch or a buffer.

use std::fmt;
use std::path::PathBuf;

/// The result of anything in this module.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why some work failed. The device goes on working after all of these but [`Error::DeviceLost`].
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A lane panicked.
    Panic(Box<Panic>),
    /// A trap, a wild pointer, an abort or a stack overflow stopped the device, for as long as this
    /// process lives.
    DeviceLost(String),
    /// The device could not be opened, or did not take the work.
    Device(String),
    /// The device lacks the memory.
    #[non_exhaustive]
    OutOfMemory {
        /// The size that was asked for.
        bytes: u128,
    },
    /// The image or PTX could not be loaded.
    Load(String),
    /// No kernel has the name.
    #[non_exhaustive]
    UnknownKernel {
        /// The name that was asked for.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// The grid, the block or the shared memory is beyond what the device or the kernel allows.
    InvalidShape(String),
    /// The arguments differ from what the kernel or method takes, in number, type, length or device.
    InvalidArguments(String),
    /// A tuning cache could not be written.
    #[non_exhaustive]
    TuningCache {
        /// The cache's file.
        path: PathBuf,
        /// What went wrong.
        reason: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic(panic) => fmt::Display::fmt(panic, formatter),
            Self::DeviceLost(cause) => write!(
                formatter,
                "the device is lost until this process ends: {cause}"
            ),
            Self::Device(message) | Self::Load(message) | Self::InvalidArguments(message) => {
                formatter.write_str(message)
            }
            Self::OutOfMemory { bytes } => write!(
                formatter,
                "the device has no room for {bytes} more bytes; drop some buffers, or work in smaller pieces"
            ),
            Self::UnknownKernel { name, known } => {
                write!(formatter, "there is no kernel `{name}`; {}", list(known))
            }
            Self::InvalidShape(reason) => write!(formatter, "invalid launch shape: {reason}"),
            Self::TuningCache { path, reason } => {
                write!(
                    formatter,
                    "cannot update the tuning cache {}: {reason}",
                    path.display()
                )
            }
        }
    }
}

impl std::error::Error for Error {}

/// The message, since that is what `unwrap` and a failing `main` should print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

fn list(known: &[String]) -> String {
    match known {
        [] => "this program has none: add a `#[gpustd::kernel]`, or `gpustd::gpu::embed!` a kernel crate".to_owned(),
        _ => format!("the kernels are: {}", known.join(", ")),
    }
}

/// The first panic of a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Panic {
    /// The kernel's name.
    pub kernel: String,
    /// The panic's message, cut to about 1,700 bytes.
    pub message: String,
    /// The source file.
    pub file: String,
    /// The line in that file.
    pub line: u32,
    /// The column in that line.
    pub column: u32,
    /// The block's number in the grid.
    pub block: u64,
    /// The lane's number in the block.
    pub lane: u32,
}

impl fmt::Display for Panic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kernel,
            message,
            file,
            line,
            column,
            block,
            lane,
        } = self;
        write!(
            formatter,
            "kernel `{kernel}` (block {block}, lane {lane}) panicked at {file}:{line}:{column}: {message}"
        )
    }
}

/// The launcher's advice names its own options, which a host program sets through variables.
#[cfg(not(target_os = "cuda"))]
pub(super) fn reword(message: impl ToString) -> String {
    const OPTIONS: [(&str, &str); 7] = [
        ("--device ", "GPUSTD_DEVICE="),
        ("--heap-size", "GPUSTD_HEAP_SIZE"),
        ("--stack-size", "GPUSTD_STACK_SIZE"),
        ("--thread-stack-size", "GPUSTD_THREAD_STACK_SIZE"),
        ("--lane-stack-size", "GPUSTD_LANE_STACK_SIZE"),
        ("--max-threads", "GPUSTD_MAX_THREADS"),
        ("--list-devices", "Device::list"),
    ];
    OPTIONS
        .iter()
        .fold(message.to_string(), |text, (option, variable)| {
            text.replace(option, variable)
        })
}

#[cfg(not(target_os = "cuda"))]
pub(super) fn unusable(error: gpustd_launcher::Error) -> Error {
    Error::Device(reword(error))
}

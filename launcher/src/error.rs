//! Why an image could not start, and why a device stopped.

use std::io;

use gpustd_image::{Arch, Target};

use crate::{CodeChoice, Size};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no NVIDIA driver is installed (libcuda.so.1 cannot be loaded); install driver 545 or later, or use --device cpu"
    )]
    NoDriver,
    #[error(
        "CUDA's stub of libcuda.so, which is only for linking, hides the NVIDIA driver; take its folder (as in /usr/local/cuda/lib64/stubs) out of LD_LIBRARY_PATH, or use --device cpu"
    )]
    StubDriver,
    #[error("the NVIDIA driver is too old: it supports CUDA {}.{}, and 12.3 is needed; install driver 545 or later", version / 1000, version % 1000 / 10)]
    DriverTooOld { version: i32 },
    #[error(
        "the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu"
    )]
    NoGpu,
    #[error(
        "there is no GPU cuda:{asked}; this machine has {count}, numbered from 0 (see --list-devices)"
    )]
    NoSuchGpu { asked: u32, count: u32 },
    #[error(
        "{name} is too old: it is sm_{capability}, and sm_70 (Volta) or later is needed; choose another GPU, or use --device cpu"
    )]
    GpuTooOld { name: String, capability: u32 },
    #[error(
        "the GPU is too full: {what} do not fit; stop other programs that use it, or lower {option}"
    )]
    GpuFull { what: String, option: &'static str },
    #[error("the driver could not assemble the image: {log}")]
    Assembly { log: String },
    #[error(
        "machine code was asked for, but {reason}; build with --arch {gpu} or GPUSTD_ARCH={gpu}, or allow PTX with GPUSTD_CODE=auto"
    )]
    NoMachineCode { gpu: Arch, reason: String },
    #[error(
        "the code `{0}` was asked for, and only a GPU runs that; choose a GPU, or use GPUSTD_CODE=auto"
    )]
    CodeOnCpu(CodeChoice),
    #[error("the code of {asked} was asked for, and {gpu} does not run that; use GPUSTD_CODE=auto")]
    CodeMisfit { asked: Arch, gpu: Arch },
    #[error(
        "the image was built with -Ctarget-cpu={floor}, which {gpu} does not run; build it without that"
    )]
    BelowFloor { floor: Target, gpu: Arch },
    #[error(
        "the image calls `{}`, which other code must define; give that to `Device::link_ptx` or `link_cubin` in a host program first",
        .0.join("`, `")
    )]
    NoForeignCode(Vec<String>),
    #[error("the driver failed to {action}: {reason}; check nvidia-smi")]
    Driver {
        action: &'static str,
        reason: String,
    },
    #[error(
        "the image has no code for this machine's cpu device ({reason}); build it here, without --no-cpu"
    )]
    NoCpuCode { reason: String },
    #[error("the cpu device cannot run PTX; choose a GPU, or use a kernel that gpustd built")]
    PtxOnCpu,
    #[error("{option} must be from {least} to {most}")]
    OutOfRange {
        option: &'static str,
        least: String,
        most: String,
    },
    #[error("cannot {action}: {source}")]
    Host {
        action: &'static str,
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn host(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Host { action, source }
    }

    pub(crate) fn size_range(option: &'static str, least: u64, most: u64) -> Self {
        Self::OutOfRange {
            option,
            least: Size(least).to_string(),
            most: Size(most).to_string(),
        }
    }

    /// Whether the machine simply has no GPU, as opposed to one that cannot be used.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::NoDriver | Self::NoGpu)
    }
}

/// What stopped a device for good.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error(
        "segmentation fault: the program used an invalid address ({0}); compute-sanitizer or --device cpu under gdb shows where"
    )]
    InvalidAddress(String),
    #[error("the program executed a trap or an illegal instruction ({0})")]
    Trap(String),
    #[error(
        "the display's watchdog killed the program because it ran too long; use a GPU that drives no display, or turn the watchdog off"
    )]
    Watchdog,
    #[error("the device was lost ({0}); check nvidia-smi")]
    Lost(String),
}

//! Why an image got no machine code.

use std::io;
use std::path::{Path, PathBuf};

use gpustd_image::{Arch, Release, Target};

const INSTALL: &str = "run scripts/setup.sh --assembler in a gpustd checkout, or set GPUSTD_PTXAS to the ptxas of a CUDA toolkit";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("machine code needs NVIDIA's ptxas and nvlink, and {} cannot be used: {reason}; {INSTALL}", path.display())]
    Tool { path: PathBuf, reason: String },
    #[error(
        "ptxas {release} does not know {arch}; name another kind of GPU, or install a release that knows it with scripts/setup.sh --assembler VERSION"
    )]
    UnknownArch { release: Release, arch: Arch },
    #[error(
        "{tool} {release} failed for {arch}; please report it, and meanwhile use another release or no machine code:\n{log}"
    )]
    Failed {
        tool: &'static str,
        release: Release,
        arch: Target,
        log: String,
    },
    #[error(
        "the program is built with -Ctarget-cpu={floor}, which {arch} does not run; leave out one of the two"
    )]
    BelowFloor { arch: Arch, floor: Target },
    #[error(
        "the program calls `{0}`, which is linked when it runs, so it can have no machine code"
    )]
    Import(String),
    #[error("nvlink did not report the registers of the kernel `{0}`; use another release")]
    NoUsage(String),
    #[error("{} {source}", path.display())]
    Image {
        path: PathBuf,
        source: gpustd_image::Error,
    },
    #[error("cannot {action} {}: {source}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: path.to_owned(),
            source,
        }
    }

    pub(crate) fn image(path: &Path) -> impl FnOnce(gpustd_image::Error) -> Self {
        move |source| Self::Image {
            path: path.to_owned(),
            source,
        }
    }
}

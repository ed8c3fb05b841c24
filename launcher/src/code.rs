//! The code that a GPU runs: an image's machine code or its PTX, and what other compilers made.

use std::fmt;
use std::str::FromStr;

use gpustd_image::Arch;

/// Which of an image's forms a GPU may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CodeChoice {
    /// Machine code if some fits the GPU and its driver, and the PTX otherwise.
    #[default]
    Auto,
    Machine,
    Ptx,
    /// The PTX that an earlier kind of GPU would get.
    PtxOf(Arch),
}

impl CodeChoice {
    /// The kind of GPU whose variants `gpu` runs.
    pub fn variants_of(self, gpu: Arch) -> Arch {
        match self {
            Self::PtxOf(earlier) => earlier,
            _ => gpu,
        }
    }
}

impl FromStr for CodeChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Auto, Self::Machine, Self::Ptx]
            .into_iter()
            .find(|choice| choice.to_string() == text)
            .or(text.parse().ok().map(Self::PtxOf))
            .ok_or_else(|| {
                "the choices are `auto`, `machine` and `ptx`, or a kind of GPU such as `sm_80`"
                    .to_owned()
            })
    }
}

impl fmt::Display for CodeChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Auto => "auto",
            Self::Machine => "machine",
            Self::Ptx => "ptx",
            Self::PtxOf(arch) => return arch.fmt(formatter),
        })
    }
}

/// Relocatable code that defines an image's imports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ForeignCode {
    Ptx(String),
    Cubin(Vec<u8>),
}

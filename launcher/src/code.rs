//! Choosing between an image's machine code and its PTX.

use std::fmt;
use std::str::FromStr;

/// Which of an image's two forms a GPU may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CodeChoice {
    /// Machine code if some fits the GPU and its driver, and the PTX otherwise.
    #[default]
    Auto,
    Machine,
    Ptx,
}

impl FromStr for CodeChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Auto, Self::Machine, Self::Ptx]
            .into_iter()
            .find(|choice| choice.to_string() == text)
            .ok_or_else(|| "the choices are `auto`, `machine` and `ptx`".to_owned())
    }
}

impl fmt::Display for CodeChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Auto => "auto",
            Self::Machine => "machine",
            Self::Ptx => "ptx",
        })
    }
}

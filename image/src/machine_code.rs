//! Code that was assembled when the image was built, and the GPUs that it runs on.

use std::fmt;
use std::str::FromStr;

/// The whole program, assembled and linked for one kind of GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineCode {
    pub arch: Arch,
    /// The release of the ptxas and nvlink that made it.
    pub assembler: Release,
    /// An ELF file, as the driver loads it.
    pub cubin: Vec<u8>,
}

impl fmt::Display for MachineCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} from ptxas {}", self.arch, self.assembler)
    }
}

/// A kind of GPU, by its compute capability: `Arch(90)` is `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(pub u32);

impl Arch {
    /// The oldest kind that an image's PTX is written for.
    pub(crate) const OLDEST: Self = Self(70);

    /// Whether code for this kind runs on `gpu`: the same generation, and no earlier in it.
    pub fn runs_on(self, gpu: Self) -> bool {
        self.0 / 10 == gpu.0 / 10 && self <= gpu
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix("sm_").and_then(|rest| rest.parse().ok());
        number
            .map(Self)
            .filter(|arch| *arch >= Self::OLDEST && arch.to_string() == text)
            .ok_or_else(|| {
                format!(
                    "`{text}` is not a kind of GPU; write `sm_` and a number from {} up, as `gpustd-run --list-devices` does",
                    Self::OLDEST.0
                )
            })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sm_{}", self.0)
    }
}

/// A release of CUDA, such as 13.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::Arch;

    #[test]
    fn only_plain_names_are_kinds_of_gpu() {
        assert_eq!("sm_120".parse(), Ok(Arch(120)));
        for text in ["90", "sm_", "sm_61", "sm_90a", "sm_+90", "compute_90"] {
            assert!(text.parse::<Arch>().is_err(), "{text}");
        }
    }

    #[test]
    fn code_runs_on_later_gpus_of_its_generation() {
        let gpus = [75, 80, 86, 89, 90].map(|gpu| Arch(86).runs_on(Arch(gpu)));
        assert_eq!(gpus, [false, false, true, true, false]);
    }
}

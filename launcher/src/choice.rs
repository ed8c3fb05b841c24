//! Naming a device.

use std::fmt;
use std::str::FromStr;

/// Where launchers of parallel jobs put a process's rank on its machine.
const LOCAL_RANK_VARIABLES: [&str; 6] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    /// The GPU with this number, or the one for this process's rank.
    Cuda(Option<u32>),
    Cpu,
}

impl FromStr for DeviceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.strip_prefix("cuda:").map(str::parse)) {
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(None)),
            (_, Some(Ok(number))) => Ok(Self::Cuda(Some(number))),
            _ => Err("a device is `cuda`, `cuda:N` or `cpu`".to_owned()),
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(Some(number)) => write!(formatter, "cuda:{number}"),
            Self::Cuda(None) => formatter.write_str("cuda"),
            Self::Cpu => formatter.write_str("cpu"),
        }
    }
}

/// The GPU, out of `count`, for this process's rank. The innermost launcher's variable comes first,
/// as when torchrun runs under Slurm.
pub(crate) fn gpu_for_rank(count: u32, variable: impl Fn(&str) -> Option<String>) -> u32 {
    LOCAL_RANK_VARIABLES
        .into_iter()
        .find_map(|name| variable(name)?.trim().parse::<u32>().ok())
        .unwrap_or(0)
        % count
}

#[cfg(test)]
mod tests {
    use super::gpu_for_rank;

    #[test]
    fn ranks_spread_over_the_gpus() {
        let pick = |set: &[(&str, &str)]| {
            gpu_for_rank(4, |name| {
                set.iter()
                    .find(|(key, _)| *key == name)
                    .map(|(_, value)| value.to_string())
            })
        };
        assert_eq!(pick(&[]), 0);
        assert_eq!(pick(&[("OMPI_COMM_WORLD_LOCAL_RANK", "2")]), 2);
        assert_eq!(pick(&[("SLURM_LOCALID", "7")]), 3);
        assert_eq!(pick(&[("SLURM_LOCALID", "0"), ("LOCAL_RANK", "1")]), 1);
        assert_eq!(pick(&[("LOCAL_RANK", ""), ("SLURM_LOCALID", "1")]), 1);
    }
}

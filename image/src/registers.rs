//! Choosing the registers of kernels that only compute, whoever assembles the image.
//!
//! ptxas is not told the size of a block, and often takes a few registers that it could do without.
//! Just past 80, they cost a multiprocessor one of its three blocks of 256 lanes.

use crate::{Kernel, Manifest};

const LIMIT: u32 = 80;
/// A kernel that takes more than this is left alone.
const NEAR: u32 = 96;
/// The spills that the limit may cause.
const SPILL_BYTES: u32 = 32;

/// What each lane of an assembled kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub registers: u32,
    /// Spilled registers included.
    pub frame_bytes: u32,
}

impl Manifest {
    /// Calls `link` with the most registers of each part. Calls it again with a limit for each kernel
    /// that `measure` finds just past that limit, and once more if any does not bear it.
    pub fn fit_registers<Code, Error>(
        &self,
        link: impl Fn(&[Option<u32>]) -> Result<Code, Error>,
        measure: impl Fn(&Code, &Kernel) -> Result<Usage, Error>,
    ) -> Result<Code, Error> {
        let link_with = |limited: &[(&Kernel, u32)]| {
            let mut limits: Vec<Option<u32>> =
                self.parts.iter().map(|part| part.max_registers).collect();
            limited
                .iter()
                .for_each(|(kernel, _)| limits[kernel.part as usize] = Some(LIMIT));
            link(&limits)
        };
        let mut code = link_with(&[])?;
        // Each with the most that its frame may be.
        let mut limited: Vec<(&Kernel, u32)> = Vec::new();
        let is_free = |kernel: &&Kernel| !kernel.needs_context && kernel.limits.max_lanes == 0;
        for kernel in self.kernels.iter().filter(is_free) {
            let usage = measure(&code, kernel)?;
            if (LIMIT + 1..=NEAR).contains(&usage.registers) {
                limited.push((kernel, usage.frame_bytes + SPILL_BYTES));
            }
        }
        if limited.is_empty() {
            return Ok(code);
        }
        code = link_with(&limited)?;
        let mut kept: Vec<(&Kernel, u32)> = Vec::new();
        for &(kernel, most) in &limited {
            if measure(&code, kernel)?.frame_bytes <= most {
                kept.push((kernel, most));
            }
        }
        if kept.len() < limited.len() {
            link_with(&kept)
        } else {
            Ok(code)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Part;

    #[test]
    fn only_kernels_just_past_the_limit_that_spill_little_keep_it() {
        // The registers that each kernel wants, and what it spills under the limit.
        let wants = [(80, 0), (84, 16), (90, 64), (128, 0)];
        let kernel = |part| Kernel {
            part,
            ..Kernel::default()
        };
        let part = Part {
            name: String::new(),
            max_registers: None,
            crates: Vec::new(),
        };
        let manifest = Manifest {
            parts: vec![part; 4],
            kernels: (0..4).map(kernel).collect(),
            ..Manifest::default()
        };
        let limits = manifest.fit_registers::<_, ()>(
            |limits| Ok(limits.to_vec()),
            |limits, kernel| {
                let (registers, spills) = wants[kernel.part as usize];
                let limit = limits[kernel.part as usize];
                Ok(Usage {
                    registers: limit.unwrap_or(registers),
                    frame_bytes: limit.map_or(0, |_| spills),
                })
            },
        );
        assert_eq!(limits, Ok(vec![None, Some(80), None, None]));
    }
}

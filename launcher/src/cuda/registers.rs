//! Choosing the registers of kernels that only compute.
//!
//! ptxas is not told the size of a block, and often takes a few registers that it could do without.
//! Just past 80, they cost a multiprocessor one of its three blocks of 256 lanes.

use gpustd_image::{Kernel, Manifest};

use super::module::Module;
use crate::Error;

const LIMIT: u32 = 80;
/// A kernel that takes more than this is left alone.
const NEAR: u32 = 96;
/// The spills that the limit may cause.
const SPILL_BYTES: u32 = 32;

/// Links again with the limit for each kernel just past it, and once more if any does not bear that.
pub fn fit(
    manifest: &Manifest,
    link: impl Fn(&[Option<u32>]) -> Result<Module, Error>,
) -> Result<Module, Error> {
    let link_with = |limited: &[(&Kernel, u32)]| {
        let mut limits: Vec<Option<u32>> = manifest
            .parts
            .iter()
            .map(|part| part.max_registers)
            .collect();
        limited
            .iter()
            .for_each(|(kernel, _)| limits[kernel.part as usize] = Some(LIMIT));
        link(&limits)
    };
    let mut module = link_with(&[])?;
    // Each with the most that its frame may be.
    let mut limited: Vec<(&Kernel, u32)> = Vec::new();
    for kernel in manifest
        .kernels
        .iter()
        .filter(|kernel| !kernel.needs_context)
    {
        let function = module.function(&kernel.symbol)?;
        if (LIMIT + 1..=NEAR).contains(&function.registers()?) {
            limited.push((kernel, function.frame_bytes()? + SPILL_BYTES));
        }
    }
    if limited.is_empty() {
        return Ok(module);
    }
    module = link_with(&limited)?;
    let mut kept: Vec<(&Kernel, u32)> = Vec::new();
    for &(kernel, most) in &limited {
        if module.function(&kernel.symbol)?.frame_bytes()? <= most {
            kept.push((kernel, most));
        }
    }
    if kept.len() < limited.len() {
        link_with(&kept)
    } else {
        Ok(module)
    }
}

//! The instructions under [`tile`](crate::tile), and those of clusters. Each function is one instruction.
//!
//! # Safety
//!
//! The caller keeps to what NVIDIA's PTX manual says of the instruction. Addresses of 32 bits are those of
//! [`shared_address`]. A GPU that lacks the instruction traps, and so does the cpu device: test
//! [`arch`](super::arch) first, or give the kernel an `arch`.
#![allow(clippy::missing_safety_doc, reason = "the module says it for all")]
#![cfg_attr(not(target_os = "cuda"), allow(unused, reason = "the host has no PTX"))]
#![cfg_attr(
    target_os = "cuda",
    allow(unused_assignments, reason = "the host needs the first values")
)]

mod cluster;
mod copy;
mod multiply;

pub use cluster::*;
pub use copy::*;
pub use multiply::*;

use super::instruction::instruction;

/// `cvta.to.shared`: the 32-bit address of something in the block's shared memory.
#[inline(always)]
pub unsafe fn shared_address<T>(pointer: *const T) -> u32 {
    let mut address: u64 = 0;
    instruction!(super::arch::at_least::<70>(); "cvta.to.shared.u64 {}, {};", out(reg64) address, in(reg64) pointer, options(nostack, readonly, pure));
    address as u32
}

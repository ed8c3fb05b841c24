//! Blocks that run together, and reach each other's shared memory.

use crate::device::arch::at_least;
use crate::device::instruction::instruction;

/// `%cluster_ctarank`, from sm_90: the block's place in its cluster.
#[inline(always)]
pub unsafe fn cluster_rank() -> u32 {
    let mut rank: u32 = 0;
    instruction!(at_least::<90>(); "mov.u32 {}, %cluster_ctarank;", out(reg32) rank, options(pure, nomem));
    rank
}

/// `barrier.cluster.arrive` and `wait`, from sm_90: a barrier for all lanes of the cluster.
#[inline(always)]
pub unsafe fn sync_cluster() {
    instruction!(at_least::<90>(); "barrier.cluster.arrive;", "barrier.cluster.wait;");
}

/// `mapa`, from sm_90: the same place in the shared memory of the cluster's block `rank`.
#[inline(always)]
pub unsafe fn in_block<T>(pointer: *mut T, rank: u32) -> *mut T {
    let mut other: *mut T = pointer;
    instruction!(at_least::<90>(); "mapa.u64 {0}, {0}, {1};", inout(reg64) other, in(reg32) rank);
    other
}

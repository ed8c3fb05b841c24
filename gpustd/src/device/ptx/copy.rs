//! Copies into shared memory that go on by themselves, and the barriers that they end at.

use crate::device::arch::at_least;
use crate::device::instruction::instruction;

/// `cp.async.cg`, from sm_80: starts to copy `bytes`, and to fill the rest of 16 with zeros.
#[inline(always)]
pub unsafe fn copy_16(to: u32, from: *const u8, bytes: u32) {
    instruction!(at_least::<80>(); "{{ .reg .b64 from; cvta.to.global.u64 from, {1}; cp.async.cg.shared.global [{0}], [from], 16, {2}; }}",
        in(reg32) to, in(reg64) from, in(reg32) bytes);
}

/// `cp.async.commit_group`, from sm_80: makes a group of the lane's latest [`copy_16`]s.
#[inline(always)]
pub unsafe fn commit_copies() {
    instruction!(at_least::<80>(); "cp.async.commit_group;");
}

/// `cp.async.wait_group`, from sm_80: waits for all but the lane's `LATEST` groups.
#[inline(always)]
pub unsafe fn wait_for_copies<const LATEST: u32>() {
    instruction!(at_least::<80>(); "cp.async.wait_group {};", const LATEST);
}

/// `mbarrier.init`, from sm_80: each phase of the 8 bytes at `barrier` takes this many arrivals.
#[inline(always)]
pub unsafe fn barrier_init(barrier: u32, arrivals: u32) {
    instruction!(at_least::<80>(); "mbarrier.init.shared.b64 [{}], {};", in(reg32) barrier, in(reg32) arrivals);
}

/// `mbarrier.arrive.expect_tx`, from sm_90: arrives, and has the phase wait for `bytes` of [`copy_box`] too.
#[inline(always)]
pub unsafe fn barrier_arrive(barrier: u32, bytes: u32) {
    instruction!(at_least::<90>(); "mbarrier.arrive.expect_tx.shared.b64 _, [{}], {};", in(reg32) barrier, in(reg32) bytes);
}

/// `mbarrier.try_wait.parity`, from sm_90, until it succeeds: waits for the end of the phase with this parity.
#[inline(always)]
#[allow(named_asm_labels, reason = "braces keep a label to themselves in PTX")]
pub unsafe fn barrier_wait(barrier: u32, parity: u32) {
    instruction!(at_least::<90>(); "{{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [{}], {}; @!over bra again; }}",
        in(reg32) barrier, in(reg32) parity);
}

/// `cp.async.bulk.tensor.2d`, from sm_90: has the copy engine (TMA) fetch the box at that row and column of a
/// [tensor map](crate::tile::Matrix::tensor_map), and count its bytes at `barrier`.
#[inline(always)]
pub unsafe fn copy_box(to: u32, map: *const u8, row: u32, column: u32, barrier: u32) {
    instruction!(at_least::<90>();
        "{{ cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, {{ {}, {} }}], [{}]; }}",
        in(reg32) to, in(reg64) map, in(reg32) column, in(reg32) row, in(reg32) barrier);
}

/// `fence.proxy.async`, from sm_90: lets the copy engine and [`wgmma`](super::wgmma) see what the lane has written to
/// shared memory.
#[inline(always)]
pub unsafe fn fence_async() {
    instruction!(at_least::<90>(); "fence.proxy.async.shared::cta;");
}

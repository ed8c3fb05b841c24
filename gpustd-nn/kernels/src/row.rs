//! Kernels in which each block has a row of a matrix, and its lanes take the row's runs in turn.

use gpustd::device::{Disjoint, Lane, shared};

use crate::run::{RUN, Run, store};
use crate::scalar::Real;

#[inline(always)]
fn in_warp(lane: Lane, mut value: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    for mask in [16, 8, 4, 2, 1] {
        value = combine(value, lane.shuffle_xor(value, mask));
    }
    value
}

/// Combines the values of all lanes of a block of whole warps, and gives each the result.
#[inline(always)]
fn in_block(lane: Lane, value: f32, neutral: f32, combine: impl Fn(f32, f32) -> f32 + Copy) -> f32 {
    let (totals, own) = (shared!(lane, [f32; 32]), lane.index_in_warp() as usize % 32);
    let value: f32 = in_warp(lane, value, combine);
    lane.sync_block();
    if own == 0 {
        totals.set(lane.index_in_block() / 32 % 32, value);
    }
    lane.sync_block();
    in_warp(
        lane,
        if own < lane.block_len() / 32 {
            totals.get(own)
        } else {
            neutral
        },
        combine,
    )
}

#[inline(always)]
pub fn warp_sum(lane: Lane, value: f32) -> f32 {
    in_warp(lane, value, |left, right| left + right)
}

#[inline(always)]
pub fn block_sum(lane: Lane, value: f32) -> f32 {
    in_block(lane, value, 0.0, |left, right| left + right)
}

/// NaNs are left out.
#[inline(always)]
pub fn block_max(lane: Lane, value: f32) -> f32 {
    in_block(lane, value, f32::NEG_INFINITY, f32::max)
}

#[inline(always)]
fn width(lane: Lane, len: usize) -> usize {
    (len as u32 / lane.grid_dim().x.max(1)) as usize
}

/// The block's row, of a matrix with one for each block.
#[inline(always)]
pub fn own_row<T>(lane: Lane, matrix: &[T]) -> &[T] {
    let width: usize = width(lane, matrix.len());
    &matrix[lane.block_idx().x as usize * width..][..width]
}

/// Calls `each` with the first column of each of the lane's runs.
#[inline(always)]
pub fn for_runs(lane: Lane, width: usize, mut each: impl FnMut(usize)) {
    let mut first: usize = lane.index_in_block() * RUN;
    while first < width {
        each(first);
        first += lane.block_len() * RUN;
    }
}

/// Sets each of the lane's runs of the block's row to what `make` gives for its first column.
#[inline(always)]
pub fn write_row<T: Real>(lane: Lane, mut out: Disjoint<'_, T>, make: impl Fn(usize) -> Run<f32>) {
    let width: usize = width(lane, out.len());
    // Only in a grid of one dimension has each row a single block.
    if lane.block_idx().y | lane.block_idx().z == 0 {
        let row: *mut T = out
            .as_mut_ptr()
            .wrapping_add(lane.block_idx().x as usize * width);
        for_runs(lane, width, |first| {
            // SAFETY: the run lies in this block's row, and no other lane has it. A kernel gives `out` to all lanes' calls.
            store(
                unsafe { std::slice::from_raw_parts_mut(row.add(first), RUN.min(width - first)) },
                make(first),
            );
        });
    }
}

//! The kernels, in safe Rust. `mul_add` is written out, as nvcc fuses by default and rustc never does.

use gpustd::device::{Disjoint, Lane, PerBlock, Tiles, shared};
use gpustd::kernel;

pub const BLOCK: usize = 256;

#[kernel]
pub fn empty() {}

#[kernel]
pub fn greet(lane: Lane) {
    println!("hello from lane {}", lane.index());
}

#[kernel]
pub fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
    let i = y.index();
    if let Some(y) = y.get_mut() {
        *y = a.mul_add(x[i], *y);
    }
}

/// The elements that a lane of `reduce` adds before its block combines them.
pub const RUN: usize = 16;

#[inline(always)]
fn warp_sum(lane: Lane, mut sum: f32) -> f32 {
    for step in 0..5 {
        sum += lane.shuffle_down(sum, 16 >> step);
    }
    sum
}

#[kernel]
pub fn reduce(lane: Lane, x: &[f32], mut sums: PerBlock<f32>) {
    let warps = shared!(lane, [f32; BLOCK / 32]);
    let place = lane.thread_idx().x as usize;
    let first = lane.block_idx().x as usize * BLOCK * RUN + place;
    let mut sum: f32 = 0.0;
    for step in 0..RUN {
        if let Some(value) = x.get(first + step * BLOCK) {
            sum += value;
        }
    }
    sum = warp_sum(lane, sum);
    if place.is_multiple_of(32) {
        warps.set(place / 32, sum);
    }
    lane.sync_block();
    if place < 32 {
        sum = warp_sum(
            lane,
            if place < BLOCK / 32 {
                warps.get(place)
            } else {
                0.0
            },
        );
        if let Some(total) = sums.get_mut() {
            *total = sum;
        }
    }
}

#[kernel]
pub fn stencil(from: &[f32], mut to: Tiles<f32>) {
    let (n, (row, column)) = (to.width(), to.origin());
    let Some(to) = to.get_mut(0, 0) else { return };
    let i = row * n + column;
    *to = if row == 0 || column == 0 || row == n - 1 || column == n - 1 {
        from[i]
    } else {
        0.2 * (from[i] + from[i - 1] + from[i + 1] + from[i - n] + from[i + n])
    };
}

/// A block of 16 by 16 lanes makes a tile of 64 by 64, 4 by 4 to a lane, in steps of 16 along k.
pub const TILE: usize = 64;
const DEPTH: usize = 16;
const OWN: usize = 4;

#[kernel]
pub fn sgemm(lane: Lane, a: &[f32], b: &[f32], mut c: Tiles<f32, OWN, OWN>) {
    let a_tile = shared!(lane, [f32; TILE * DEPTH]);
    let b_tile = shared!(lane, [f32; DEPTH * TILE]);
    let (thread, block, n) = (lane.thread_idx(), lane.block_idx(), c.width());
    let (x, y) = (thread.x as usize, thread.y as usize);
    let (top, left) = (block.y as usize * TILE, block.x as usize * TILE);
    // One check here stands for those of every access to the tiles.
    assert!(x < 16 && y < 16);
    let mut sums = [[0.0_f32; OWN]; OWN];
    for start in (0..n).step_by(DEPTH) {
        for part in 0..TILE * DEPTH / BLOCK {
            let i = part * BLOCK + y * 16 + x;
            a_tile.set(i, a[(top + i / DEPTH) * n + start + i % DEPTH]);
            b_tile.set(i, b[(start + i / TILE) * n + left + i % TILE]);
        }
        lane.sync_block();
        for k in 0..DEPTH {
            for (row, sums) in sums.iter_mut().enumerate() {
                let factor = a_tile.get((y * OWN + row) * DEPTH + k);
                for (column, sum) in sums.iter_mut().enumerate() {
                    *sum = factor.mul_add(b_tile.get(k * TILE + x * OWN + column), *sum);
                }
            }
        }
        lane.sync_block();
    }
    for (row, sums) in sums.iter().enumerate() {
        for (column, &sum) in sums.iter().enumerate() {
            if let Some(element) = c.get_mut(row, column) {
                *element = sum;
            }
        }
    }
}

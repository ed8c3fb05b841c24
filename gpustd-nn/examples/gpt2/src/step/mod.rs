//! One kernel for all that the model does with a token.
//!
//! A launch takes longer than a layer's arithmetic, so the layers are cut into *tasks*, and the tasks into *phases* that each
//! need all of the one before. Blocks claim tasks in order. A block loads its task's weights at once, and only then waits for
//! its input, so memory is busy during the waits. It waits only for tasks that running blocks have claimed, so it does not
//! matter how many blocks fit the device.

pub mod areas;
mod attend;
pub mod numbers;
pub mod task;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use gpustd::device::{AtomicF32, Lane, Shared, fast, shared};

use areas::{AREA, publish, receive};
use attend::{attend, recall};
use numbers::{Eight, array, warp_sum};
use task::{Job, Kind, LANES, LOADS, SLAB_ROWS, Task, WARPS, WIDTH};

/// Copies `N` of an area's numbers for each lane to shared memory. The two halves of each eight lie apart, which avoids bank
/// conflicts.
#[inline(always)]
fn stage<const N: usize>(lane: Lane, area: &[AtomicU32], len: usize, staged: Shared<f32>) {
    let own: usize = lane.index_in_block() % LANES;
    let numbers: [f32; N] = receive(area, len, |turn| turn * LANES + own);
    let first: usize = own / 4 % 2 * AREA / 2 + own / 8 * 4 + own % 4;
    (0..N).for_each(|turn| staged.set(first + turn * LANES / 2, numbers[turn]));
    lane.sync_block();
}

#[inline(always)]
fn staged_eight(lane: Lane, staged: Shared<f32>, turn: usize) -> [f32; 8] {
    let place: usize = 4 * (turn * 32 + lane.index_in_block() % 32);
    array(|index| staged.get(index / 4 * AREA / 2 + place + index % 4))
}

/// The warp's four rows times the staged input, which may be normalised first. Lane `i` gets row `i % 4`.
#[inline(always)]
fn four_rows(
    lane: Lane,
    job: &Job,
    weights: &[Eight; LOADS],
    staged: Shared<f32>,
    normalises: bool,
) -> f32 {
    let mut input: [[f32; 8]; 3] = array(|turn| staged_eight(lane, staged, turn));
    let mut gain: f32 = 1.0;
    if normalises {
        let (total, squares) = input
            .as_flattened()
            .iter()
            .fold((0.0, 0.0), |(total, squares), x| {
                (total + x, x.mul_add(*x, squares))
            });
        let share: f32 = fast::recip(job.width as f32);
        let (mean, square): (f32, f32) = (
            warp_sum(lane, total) * share,
            warp_sum(lane, squares) * share,
        );
        gain = fast::rsqrt((square - mean * mean).max(0.0) + job.epsilon);
        input.as_flattened_mut().iter_mut().for_each(|x| *x -= mean);
    }
    let row = |row: usize| {
        warp_sum(
            lane,
            weights[3 * row].dot(input[0])
                + weights[3 * row + 1].dot(input[1])
                + weights[3 * row + 2].dot(input[2]),
        )
    };
    let (sums, own): ([f32; 4], usize) = ([row(0), row(1), row(2), row(3)], lane.index_in_block());
    gain * if own & 2 == 0 {
        if own & 1 == 0 { sums[0] } else { sums[1] }
    } else if own & 1 == 0 {
        sums[2]
    } else {
        sums[3]
    }
}

/// A number that is greater for a better choice, and whose low half is the token's complement. The greatest logit after
/// adding Gumbel's noise is a sample from the softmax.
#[inline(always)]
fn merit(job: &Job, token: u32, logit: f32) -> u64 {
    let mut bits: u64 = job
        .seed
        .wrapping_add(u64::from(token).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    for _ in 0..2 {
        bits = (bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    }
    let fraction: f32 = ((bits >> 41) as u32 as f32 + 0.5) * (1.0 / (1 << 23) as f32);
    let score: u32 =
        (logit - job.temperature * fast::ln((-fast::ln(fraction)).max(1e-8))).to_bits();
    u64::from(if score >> 31 == 0 {
        score | 1 << 31
    } else {
        !score
    }) << 32
        | u64::from(!token)
}

/// `past` has the queries, keys and values of each earlier position and layer. `areas` and `tally` come from `prepare`. The
/// latter gets the best choice, and counts the claimed tasks.
#[gpustd::kernel(max_lanes = 256, min_blocks = 2)]
#[allow(clippy::too_many_arguments)]
pub fn step(
    lane: Lane,
    job: Job,
    tasks: &[Task],
    slabs: &[Eight],
    biases: &[f32],
    tables: &[f32],
    past: &[Eight],
    areas: &[AtomicU32],
    logits: &[AtomicF32],
    tally: &[AtomicU64],
) {
    let (claimed, staged) = (shared!(lane, [u32; 1]), shared!(lane, [f32; AREA]));
    let (own, width): (usize, usize) = (lane.index_in_block() % LANES, job.width as usize);
    loop {
        if own == 0 {
            claimed.set(0, tally[1].fetch_add(1, Relaxed) as u32);
        }
        lane.sync_block();
        let Some(&task) = tasks.get(claimed.get(0) as usize) else {
            return;
        };
        let earlier = |phases: u32| &areas[(task.phase - phases) as usize * AREA..][..AREA];
        let (slab, rows): (usize, usize) = (
            task.slab as usize,
            if task.kind == Kind::Contract { 1 } else { 4 },
        );
        let weights: [Eight; LOADS] = if task.kind == Kind::Attend {
            recall(lane, &job, task, past, 0)
        } else {
            let share: &[Eight] = &slabs[(slab * WARPS + own / 32) * 32 * LOADS..][..32 * LOADS];
            array(|turn| share[turn * 32 + own % 32])
        };
        let in_slab: usize = own / 32 * rows + own % rows;
        let (row, bias): (usize, f32) = (
            task.index as usize * WARPS * rows + in_slab,
            biases[slab * SLAB_ROWS + in_slab],
        );
        // Until its input is being made, only one lane of the block asks.
        if own == 0 && task.phase >= 2 {
            receive::<1>(earlier(2), 1, |_| 0);
        }
        lane.sync_block();
        let is_writer: bool = own % 32 < rows;
        let [old] = match task.kind {
            Kind::Mix if is_writer => receive(earlier(3), width, |_| row),
            Kind::Contract if is_writer => receive(earlier(2), width, |_| row),
            _ => [0.0],
        };
        match task.kind {
            Kind::Embed => {
                let (word, place) = (
                    job.token as usize * width,
                    (logits.len() + job.position as usize) * width,
                );
                for index in (own..width).step_by(LANES) {
                    publish(&areas[index], tables[word + index] + tables[place + index]);
                }
            }
            Kind::Attend => attend(lane, &job, task, past, weights, earlier(1), earlier(0)),
            Kind::Contract => {
                stage::<{ AREA / LANES }>(lane, earlier(1), 4 * width, staged);
                let sum: f32 = warp_sum(
                    lane,
                    (0..LOADS)
                        .map(|turn| weights[turn].dot(staged_eight(lane, staged, turn)))
                        .sum(),
                );
                if is_writer {
                    publish(&earlier(0)[row], old + sum + bias);
                }
            }
            kind => {
                stage::<{ WIDTH / LANES }>(lane, earlier(1), width, staged);
                let x: f32 =
                    old + bias + four_rows(lane, &job, &weights, staged, kind != Kind::Mix);
                match kind {
                    _ if !is_writer => {}
                    Kind::Project | Kind::Mix => publish(&earlier(0)[row], x),
                    Kind::Expand => publish(
                        &earlier(0)[row],
                        x * fast::recip(
                            1.0 + fast::exp(-1.595_769 * x * (x * x).mul_add(0.044_715, 1.0)),
                        ),
                    ),
                    _ if row < logits.len() => {
                        logits[row].store(x);
                        let merit: u64 = merit(&job, row as u32, x);
                        if merit > tally[0].load(Relaxed) {
                            tally[0].fetch_max(merit, Relaxed);
                        }
                    }
                    _ => {}
                }
            }
        }
    }
}

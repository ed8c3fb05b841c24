//! One kernel for all that the model does with a token.
//!
//! A launch takes longer than a layer's arithmetic, so the layers are cut into *tasks*, and the tasks into *phases* that each
//! need all of the one before. Blocks claim tasks in order. A block loads its task's weights at once, and only then waits for
//! the phase before, so memory is busy during the waits. It waits only for tasks that running blocks have claimed, so it does
//! not matter how many blocks fit the device.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use gpustd::device::{AtomicF32, Disjoint, Lane, Pair, Shared, fast, shared};
use gpustd::{AnyBits, DeviceCopy};
use half::bf16;

pub const LANES: usize = 256;
const WARPS: usize = LANES / 32;
/// The widest model, to which narrower ones are padded, and the numbers of a head.
pub const WIDTH: usize = 768;
pub const HEAD: usize = 64;
/// A task's weights are a *slab*: this many rows of `WIDTH`, or a quarter as many of four times that.
pub const SLAB_ROWS: usize = 32;
/// The loads of a lane, for its share of a slab.
const LOADS: usize = SLAB_ROWS * WIDTH / 8 / LANES;
/// Each counter has a cache line to itself.
pub const COUNTER_STRIDE: usize = 32;

/// Eight `bf16`, which a lane loads at once.
#[derive(Clone, Copy, DeviceCopy, AnyBits)]
#[repr(C, align(16))]
pub struct Eight([u32; 4]);

#[derive(Clone, Copy, DeviceCopy, AnyBits)]
#[repr(C, align(16))]
struct Four([f32; 4]);

impl Eight {
    #[inline(always)]
    fn get(self, index: usize) -> f32 {
        f32::from_bits(if index.is_multiple_of(2) {
            self.0[index / 2] << 16
        } else {
            self.0[index / 2] & 0xffff_0000
        })
    }

    #[inline(always)]
    fn dot(self, others: [f32; 8]) -> f32 {
        (0..8).fold(0.0, |sum, index| {
            self.get(index).mul_add(others[index], sum)
        })
    }
}

#[derive(Clone, Copy, PartialEq, DeviceCopy)]
#[repr(u32)]
pub enum Kind {
    Embed,
    /// The queries, keys and values.
    Project,
    Attend,
    Mix,
    Expand,
    Contract,
    Choose,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Task {
    pub kind: Kind,
    pub layer: u32,
    /// Its number within the phase.
    pub index: u32,
    pub slab: u32,
    /// Counts from 1, since the first counter hands out the tasks.
    pub phase: u32,
    /// The tasks in the phase before.
    pub needs: u32,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Job {
    pub width: u32,
    pub layers: u32,
    pub epsilon: f32,
    pub token: u32,
    pub position: u32,
    pub temperature: f32,
    pub seed: u64,
}

/// Where the activations lie in `state`.
const STREAM: usize = 0;
const ATTENDED: usize = WIDTH;
const HIDDEN: usize = 2 * WIDTH;
pub const STATE_LEN: usize = 6 * WIDTH;

/// As `array::from_fn`, whose guards against a panic would keep the elements out of registers.
#[inline(always)]
fn array<T: Copy, const N: usize>(make: impl Fn(usize) -> T) -> [T; N] {
    let mut all: [T; N] = [make(0); N];
    (1..N).for_each(|index| all[index] = make(index));
    all
}

#[inline(always)]
fn across_lanes(
    lane: Lane,
    mut value: f32,
    masks: &[u32],
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    for &mask in masks {
        value = combine(value, lane.shuffle_xor(value, mask));
    }
    value
}

#[inline(always)]
fn warp_sum(lane: Lane, value: f32) -> f32 {
    across_lanes(lane, value, &[1, 2, 4, 8, 16], |left, right| left + right)
}

/// Copies `N * WIDTH` activations to shared memory. The two halves of each eight lie apart, which avoids bank conflicts.
#[inline(always)]
fn stage<const N: usize>(lane: Lane, from: &[AtomicF32], staged: Shared<Four>) {
    let (from, own): (&[AtomicF32], usize) = (&from[..N * WIDTH], lane.index_in_block() % LANES);
    if own < WIDTH / 4 {
        let four = |turn: usize| Four(array(|index| from[turn * WIDTH + 4 * own + index].load()));
        let fours: [Four; N] = array(four);
        (0..N).for_each(|turn| {
            staged.set(
                own % 2 * WIDTH / 2 + turn * WIDTH / 8 + own / 2,
                fours[turn],
            )
        });
    }
    lane.sync_block();
}

#[inline(always)]
fn staged_eight(lane: Lane, staged: Shared<Four>, turn: usize) -> [f32; 8] {
    let place: usize = turn * 32 + lane.index_in_block() % 32;
    let (Four([a, b, c, d]), Four([e, f, g, h])) =
        (staged.get(place), staged.get(WIDTH / 2 + place));
    [a, b, c, d, e, f, g, h]
}

/// The warp's four rows times the staged input, which may be normalised first. Lane `i` gets row `i % 4`.
#[inline(always)]
fn four_rows(
    lane: Lane,
    job: &Job,
    weights: &[Eight; LOADS],
    staged: Shared<Four>,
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

/// One head's attention. Each eight lanes take a position at a time, and keep a softmax of their own.
#[inline(always)]
fn attend(
    lane: Lane,
    job: &Job,
    task: Task,
    past: &[Eight],
    present: &[AtomicF32],
    out: &[AtomicF32],
) {
    const GROUPS: usize = LANES / 8;
    const AT_ONCE: usize = 4;

    let (own, width, position): (usize, usize, usize) = (
        lane.index_in_block() % LANES,
        job.width as usize,
        job.position as usize,
    );
    let first: usize = 3 * width * task.layer as usize + task.index as usize * HEAD + own % 8 * 8;
    let fresh = |part: usize| -> [f32; 8] {
        let numbers: &[AtomicF32] = &present[first + part * width..][..8];
        array(|index| numbers[index].load())
    };
    let (query, key, value): ([f32; 8], [f32; 8], [f32; 8]) = (fresh(0), fresh(1), fresh(2));
    let score = |dot: f32| across_lanes(lane, dot, &[1, 2, 4], |left, right| left + right) * 0.125;
    // Each group starts with an equal share of the present token.
    let (mut top, mut total): (f32, f32) = (
        score((0..8).map(|index| query[index] * key[index]).sum()),
        1.0 / GROUPS as f32,
    );
    let (mut sums, mut start): ([f32; 8], usize) = (array(|index| value[index] * total), 0);
    while start < position {
        let place = |turn: usize| start + turn * GROUPS + own / 8;
        let kept = |turn: usize, part: usize| {
            past[((place(turn).min(position - 1) * job.layers as usize * 3 + part) * width + first)
                / 8]
        };
        let (keys, values): ([Eight; AT_ONCE], [Eight; AT_ONCE]) =
            (array(|turn| kept(turn, 1)), array(|turn| kept(turn, 2)));
        for turn in 0..AT_ONCE {
            let score: f32 = score(keys[turn].dot(query));
            if place(turn) < position {
                let higher: f32 = top.max(score);
                let (fade, weight): (f32, f32) =
                    (fast::exp(top - higher), fast::exp(score - higher));
                sums = array(|index| sums[index].mul_add(fade, weight * values[turn].get(index)));
                (top, total) = (higher, total.mul_add(fade, weight));
            }
        }
        start += AT_ONCE * GROUPS;
    }
    let (levels, parts) = (
        shared!(lane, [[f32; 2]; GROUPS]),
        shared!(lane, [f32; GROUPS * HEAD]),
    );
    levels.set(own / 8, [top, total]);
    (0..8).for_each(|index| parts.set(own * 8 + index, sums[index]));
    lane.sync_block();
    if own < HEAD {
        let [top, total] = levels.get(own % GROUPS);
        let fade: f32 = fast::exp(top - across_lanes(lane, top, &[1, 2, 4, 8, 16], f32::max));
        let sum: f32 = (0..GROUPS).fold(0.0, |sum, group| {
            parts
                .get(group * HEAD + own)
                .mul_add(lane.shuffle(fade, group as u32), sum)
        });
        out[task.index as usize * HEAD + own]
            .store(sum * fast::recip(warp_sum(lane, total * fade)));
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

/// `past` has the queries, keys and values of each earlier position and layer, and `present` gets this one's. The counters
/// and `best` start as zeros.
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
    present: &[AtomicF32],
    state: &[AtomicF32],
    counters: &[AtomicU32],
    logits: &[AtomicF32],
    best: &[AtomicU64],
) {
    let (claimed, staged) = (shared!(lane, [u32; 1]), shared!(lane, [Four; WIDTH]));
    let (own, width): (usize, usize) = (lane.index_in_block() % LANES, job.width as usize);
    let state: &[AtomicF32] = &state[..STATE_LEN];
    loop {
        if own == 0 {
            claimed.set(0, counters[0].fetch_add(1, Relaxed));
        }
        lane.sync_block();
        let Some(&task) = tasks.get(claimed.get(0) as usize) else {
            return;
        };
        let (slab, rows): (usize, usize) = (
            task.slab as usize,
            if task.kind == Kind::Contract { 1 } else { 4 },
        );
        let share: &[Eight] = &slabs[(slab * WARPS + own / 32) * 32 * LOADS..][..32 * LOADS];
        let weights: [Eight; LOADS] = array(|turn| share[turn * 32 + own % 32]);
        let in_slab: usize = own / 32 * rows + own % rows;
        let (row, bias): (usize, f32) = (
            task.index as usize * WARPS * rows + in_slab,
            biases[slab * SLAB_ROWS + in_slab],
        );
        if own == 0 {
            let before: &AtomicU32 = &counters[(task.phase as usize - 1) * COUNTER_STRIDE];
            while before.load(Acquire) < task.needs {}
        }
        lane.sync_block();
        let is_writer: bool = own % 32 < rows;
        match task.kind {
            Kind::Embed => {
                let (word, place) = (
                    job.token as usize * width,
                    (logits.len() + job.position as usize) * width,
                );
                for index in (own..width).step_by(LANES) {
                    state[STREAM + index].store(tables[word + index] + tables[place + index]);
                }
            }
            Kind::Attend => attend(lane, &job, task, past, present, &state[ATTENDED..]),
            Kind::Contract => {
                let old: f32 = state[STREAM + row].load();
                stage::<4>(lane, &state[HIDDEN..], staged);
                let sum: f32 = warp_sum(
                    lane,
                    (0..LOADS)
                        .map(|turn| weights[turn].dot(staged_eight(lane, staged, turn)))
                        .sum(),
                );
                if is_writer {
                    state[STREAM + row].store(old + sum + bias);
                }
            }
            kind => {
                let old: f32 = if kind == Kind::Mix {
                    state[STREAM + row].load()
                } else {
                    0.0
                };
                stage::<1>(
                    lane,
                    &state[if kind == Kind::Mix { ATTENDED } else { STREAM }..],
                    staged,
                );
                let x: f32 =
                    old + bias + four_rows(lane, &job, &weights, staged, kind != Kind::Mix);
                match kind {
                    _ if !is_writer => {}
                    Kind::Project => present[3 * width * task.layer as usize + row].store(x),
                    Kind::Mix => state[STREAM + row].store(x),
                    Kind::Expand => state[HIDDEN + row].store(
                        x * fast::recip(
                            1.0 + fast::exp(-1.595_769 * x * (x * x).mul_add(0.044_715, 1.0)),
                        ),
                    ),
                    _ if row < logits.len() => {
                        logits[row].store(x);
                        let merit: u64 = merit(&job, row as u32, x);
                        if merit > best[0].load(Relaxed) {
                            best[0].fetch_max(merit, Relaxed);
                        }
                    }
                    _ => {}
                }
            }
        }
        lane.sync_block();
        if own == 0 && task.kind != Kind::Choose {
            counters[task.phase as usize * COUNTER_STRIDE].fetch_add(1, Release);
        }
    }
}

#[inline(always)]
fn round(numbers: &[f32], out: &mut Disjoint<'_, Eight>) {
    for (index, eight) in out.iter_mut() {
        let numbers: &[f32] = &numbers[8 * index..][..8];
        let pair =
            |index: usize| Pair::<bf16>::from_f32([numbers[2 * index], numbers[2 * index + 1]]).0;
        *eight = Eight(array(|index| {
            u32::from(pair(index)[0].to_bits()) | u32::from(pair(index)[1].to_bits()) << 16
        }));
    }
}

#[gpustd::kernel]
pub fn pack(numbers: &[f32], mut out: Disjoint<Eight>) {
    round(numbers, &mut out);
}

/// Keeps the last step's `present`, and clears what the next one needs cleared.
#[gpustd::kernel]
pub fn prepare(
    present: &[f32],
    mut kept: Disjoint<Eight>,
    mut counters: Disjoint<u32>,
    mut best: Disjoint<u64>,
) {
    round(present, &mut kept);
    counters.iter_mut().for_each(|(_, counter)| *counter = 0);
    best.iter_mut().for_each(|(_, best)| *best = 0);
}

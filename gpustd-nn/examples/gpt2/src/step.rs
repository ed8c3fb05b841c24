//! One kernel for all that the model does with a token.
//!
//! A launch takes longer than a layer's arithmetic, so the layers are cut into *tasks*, and the tasks into *phases* that each
//! need all of the one before. Blocks claim tasks in order. A block loads its task's weights at once, and only then waits for
//! its input, so memory is busy during the waits. It waits only for tasks that running blocks have claimed, so it does not
//! matter how many blocks fit the device.
//!
//! Each phase has an *area* for its results, which starts as `UNSET`. A lane waits for the very numbers that it needs, so
//! they take one trip through memory, with no fence and no counter.

use std::sync::atomic::Ordering::Relaxed;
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
/// The numbers of an area, and the phases of a layer.
pub const AREA: usize = 4 * WIDTH;
pub const PHASES: usize = 5;
/// The bits of a NaN, which no result is given.
pub const UNSET: u32 = u32::MAX;

/// Eight `bf16`, which a lane loads at once.
#[derive(Clone, Copy, DeviceCopy, AnyBits)]
#[repr(C, align(16))]
pub struct Eight([u32; 4]);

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
    pub phase: u32,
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

#[inline(always)]
fn publish(place: &AtomicU32, value: f32) {
    place.store(value.to_bits().min(UNSET - 1), Relaxed);
}

/// Waits for `N` numbers of an area. Those from `len` on are zeros.
#[inline(always)]
fn receive<const N: usize>(
    area: &[AtomicU32],
    len: usize,
    place: impl Fn(usize) -> usize,
) -> [f32; N] {
    loop {
        let words: [u32; N] = array(|turn| {
            if place(turn) < len {
                area[place(turn)].load(Relaxed)
            } else {
                0
            }
        });
        if words.iter().fold(true, |all, &word| all & (word != UNSET)) {
            return array(|turn| f32::from_bits(words[turn]));
        }
    }
}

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

/// The positions that a block's attention takes in a turn, and the turns whose keys and values it loads at once.
const GROUPS: usize = LANES / 8;
const AT_ONCE: usize = LOADS / 2;

/// The lane's share of the keys and values from that position on, in pairs.
#[inline(always)]
fn recall(lane: Lane, job: &Job, task: Task, past: &[Eight], start: usize) -> [Eight; LOADS] {
    let (own, width): (usize, usize) = (lane.index_in_block() % LANES, job.width as usize / 8);
    let first: usize = 3 * width * task.layer as usize + task.index as usize * HEAD / 8 + own % 8;
    array(|index| {
        let position: usize = start + index / 2 * GROUPS + own / 8;
        let kept: Option<&Eight> =
            past.get((position * job.layers as usize * 3 + 1 + index % 2) * width + first);
        kept.copied().unwrap_or(Eight([0; 4]))
    })
}

/// One head's attention. Each eight lanes take a position at a time, and keep a softmax of their own.
#[inline(always)]
fn attend(
    lane: Lane,
    job: &Job,
    task: Task,
    past: &[Eight],
    mut kept: [Eight; LOADS],
    present: &[AtomicU32],
    out: &[AtomicU32],
) {
    let (own, width, position): (usize, usize, usize) = (
        lane.index_in_block() % LANES,
        job.width as usize,
        job.position as usize,
    );
    let staged: Shared<f32> = shared!(lane, [f32; 3 * HEAD]);
    if own < 3 * HEAD {
        let [number] = receive(present, AREA, |_| {
            own / HEAD * width + task.index as usize * HEAD + own % HEAD
        });
        staged.set(own, number);
    }
    lane.sync_block();
    let fresh = |part: usize| array(|index| staged.get(part * HEAD + own % 8 * 8 + index));
    let (query, key, value): ([f32; 8], [f32; 8], [f32; 8]) = (fresh(0), fresh(1), fresh(2));
    let score = |dot: f32| across_lanes(lane, dot, &[1, 2, 4], |left, right| left + right) * 0.125;
    // Each group starts with an equal share of the present token.
    let (mut top, mut total): (f32, f32) = (
        score((0..8).map(|index| query[index] * key[index]).sum()),
        1.0 / GROUPS as f32,
    );
    let (mut sums, mut start): ([f32; 8], usize) = (array(|index| value[index] * total), 0);
    while start < position {
        if start > 0 {
            kept = recall(lane, job, task, past, start);
        }
        let scores: [f32; AT_ONCE] = array(|turn| {
            let score: f32 = score(kept[2 * turn].dot(query));
            if start + turn * GROUPS + own / 8 < position {
                score
            } else {
                f32::NEG_INFINITY
            }
        });
        let higher: f32 = scores.iter().fold(top, |top, &score| top.max(score));
        let (fade, weights): (f32, [f32; AT_ONCE]) = (
            fast::exp(top - higher),
            array(|turn| fast::exp(scores[turn] - higher)),
        );
        sums = array(|index| {
            (0..AT_ONCE).fold(sums[index] * fade, |sum, turn| {
                weights[turn].mul_add(kept[2 * turn + 1].get(index), sum)
            })
        });
        (top, total) = (higher, total.mul_add(fade, weights.iter().sum()));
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
        publish(
            &out[task.index as usize * HEAD + own],
            sum * fast::recip(warp_sum(lane, total * fade)),
        );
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

#[inline(always)]
fn round(number: impl Fn(usize) -> f32) -> Eight {
    Eight(array(|index| {
        let [low, high] = Pair::<bf16>::from_f32([number(2 * index), number(2 * index + 1)]).0;
        u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16
    }))
}

#[gpustd::kernel]
pub fn pack(numbers: &[f32], mut out: Disjoint<Eight>) {
    for (index, eight) in out.iter_mut() {
        let numbers: &[f32] = &numbers[8 * index..][..8];
        *eight = round(|place| numbers[place]);
    }
}

/// Keeps the queries, keys and values of the step that `used` those areas, and clears others for the next.
#[gpustd::kernel]
pub fn prepare(
    width: u32,
    used: &[u32],
    mut kept: Disjoint<Eight>,
    mut areas: Disjoint<u32>,
    mut tally: Disjoint<u64>,
) {
    for (index, eight) in kept.iter_mut() {
        let (layer, first): (u32, u32) = (
            8 * index as u32 / (3 * width),
            8 * index as u32 % (3 * width),
        );
        let words: &[u32] = &used[(1 + PHASES * layer as usize) * AREA + first as usize..][..8];
        *eight = round(|place| f32::from_bits(words[place]));
    }
    areas.iter_mut().for_each(|(_, word)| *word = UNSET);
    tally.iter_mut().for_each(|(_, word)| *word = 0);
}

//! A head's attention to the tokens so far.

use std::sync::atomic::AtomicU32;

use gpustd::device::{Lane, Shared, fast, shared};

use super::areas::{AREA, publish, receive};
use super::numbers::{Eight, across_lanes, array, warp_sum};
use super::task::{HEAD, Job, LANES, LOADS, Task};

/// The positions that a block's attention takes in a turn, and the turns whose keys and values it loads at once.
const GROUPS: usize = LANES / 8;
const AT_ONCE: usize = LOADS / 2;

/// The lane's share of the keys and values from that position on, in pairs.
#[inline(always)]
pub fn recall(lane: Lane, job: &Job, task: Task, past: &[Eight], start: usize) -> [Eight; LOADS] {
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
pub fn attend(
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

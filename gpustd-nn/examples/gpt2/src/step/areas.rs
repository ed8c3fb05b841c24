//! Each phase has an *area* for its results, which starts as `UNSET`. A lane waits for the very numbers that it needs, so
//! they take one trip through memory, with no fence and no counter.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gpustd::device::Disjoint;

use super::numbers::{Eight, array, round};
use super::task::WIDTH;

/// The numbers of an area, and the phases of a layer.
pub const AREA: usize = 4 * WIDTH;
pub const PHASES: usize = 5;
/// The bits of a NaN, which no result is given.
pub const UNSET: u32 = u32::MAX;

#[inline(always)]
pub fn publish(place: &AtomicU32, value: f32) {
    place.store(value.to_bits().min(UNSET - 1), Relaxed);
}

/// Waits for `N` numbers of an area. Those from `len` on are zeros.
#[inline(always)]
pub fn receive<const N: usize>(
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

//! Gives the locals of a frame their offsets. Two share room if they are never live together, so
//! that frames stay about as small as on Linux.

use std::collections::HashMap;

use crate::analysis;
use crate::llvm::{Block, Value};

pub struct Slot {
    pub local: Value,
    pub size: u64,
    pub align: u64,
}

/// Sharing takes quadratic time, so locals past this many get room of their own.
const MOST_SHARING: usize = 512;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Set([u64; MOST_SHARING / 64]);

impl Set {
    fn has(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    fn put(&mut self, index: usize, present: bool) {
        self.0[index / 64] =
            self.0[index / 64] & !(1 << (index % 64)) | u64::from(present) << (index % 64);
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

/// The offset of each slot, and the end of the last.
pub fn assign(function: Value, slots: &[Slot]) -> (Vec<u64>, u64) {
    let starts = |slot: &Slot| {
        slot.local
            .users()
            .into_iter()
            .any(|user| analysis::is_intrinsic(user, "llvm.lifetime.start"))
    };
    let mut sharing: Vec<usize> = (0..slots.len())
        .filter(|&index| starts(&slots[index]))
        .collect();
    sharing.sort_by_key(|&index| std::cmp::Reverse(slots[index].size));
    sharing.truncate(MOST_SHARING);
    let overlaps = overlaps(
        function,
        &sharing
            .iter()
            .map(|&index| slots[index].local)
            .collect::<Vec<Value>>(),
    );

    let mut offsets: Vec<Option<u64>> = vec![None; slots.len()];
    let mut placed: Vec<(u64, u64)> = Vec::new();
    // Even an empty local takes a byte, since LLVM assumes that locals' addresses differ.
    let room = |slot: &Slot| slot.size.max(1);
    for (number, &index) in sharing.iter().enumerate() {
        let slot = &slots[index];
        let mut taken: Vec<(u64, u64)> = (0..number)
            .filter(|&other| overlaps[number].has(other) || overlaps[other].has(number))
            .map(|other| placed[other])
            .collect();
        taken.sort_unstable();
        let offset = taken.into_iter().fold(0, |offset: u64, (start, end)| {
            if offset.saturating_add(room(slot)) <= start {
                offset
            } else {
                offset.max(end.next_multiple_of(slot.align))
            }
        });
        placed.push((offset, offset + room(slot)));
        offsets[index] = Some(offset);
    }
    let mut extent = placed.iter().map(|&(_, end)| end).max().unwrap_or(0);
    let offsets = std::iter::zip(offsets, slots).map(|(offset, slot)| {
        offset.unwrap_or_else(|| {
            extent = extent.next_multiple_of(slot.align) + room(slot);
            extent - room(slot)
        })
    });
    (offsets.collect(), extent)
}

/// For each local, those that may be live when its lifetime starts.
fn overlaps(function: Value, locals: &[Value]) -> Vec<Set> {
    let mut overlaps = vec![Set::default(); locals.len()];
    if locals.len() < 2 {
        return overlaps;
    }
    let numbers: HashMap<Value, usize> = locals.iter().copied().zip(0..).collect();
    let markers = |block: Block| -> Vec<(usize, bool)> {
        let calls = block
            .instructions()
            .into_iter()
            .filter(|&call| analysis::is_intrinsic(call, "llvm.lifetime."));
        calls
            .filter_map(|call| {
                Some((
                    *numbers.get(&call.operand(0))?,
                    analysis::is_intrinsic(call, "llvm.lifetime.start"),
                ))
            })
            .collect()
    };
    let markers: HashMap<Block, Vec<(usize, bool)>> = function
        .blocks()
        .into_iter()
        .map(|block| (block, markers(block)))
        .collect();
    let mut live_in: HashMap<Block, Set> = HashMap::from([(function.entry(), Set::default())]);
    let mut pending = std::collections::VecDeque::from([function.entry()]);
    while let Some(block) = pending.pop_front() {
        let mut live = live_in[&block];
        for &(number, starts) in &markers[&block] {
            if starts {
                overlaps[number] = overlaps[number].union(live);
            }
            live.put(number, starts);
        }
        for successor in block.terminator().successors() {
            let before = live_in.get(&successor).copied();
            let after = before.unwrap_or_default().union(live);
            if before != Some(after) {
                live_in.insert(successor, after);
                pending.push_back(successor);
            }
        }
    }
    overlaps
}

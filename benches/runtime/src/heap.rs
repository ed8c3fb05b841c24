//! The allocator.

use std::hint::black_box;

use gpustd::par;

use crate::measure::{Case, repeat, time};

/// The blocks that a lane keeps alive.
const LIVE: usize = 16;

/// Makes and drops `count` boxes of 64 bytes.
#[inline(always)]
fn cycle(count: usize) {
    let mut sum: usize = 0;
    for number in 0..count {
        sum += black_box(Box::new([number; 8]))[7];
    }
    assert!(sum == count * (count - 1) / 2);
}

pub fn boxes(case: &Case) {
    let each = case.each;
    repeat(case.count * each, || {
        time(|| par::for_each(0..case.count, |_| cycle(each)))
    });
}

pub fn single(case: &Case) {
    repeat(case.each, || time(|| cycle(case.each)));
}

fn mix(number: usize) -> usize {
    let bits = (number ^ (number >> 15)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (bits ^ (bits >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32
}

/// From 16 bytes to 8 KiB, with each doubling as likely as any other.
fn size(tag: usize) -> usize {
    let bits = mix(tag);
    let least = 16 << (bits % 9);
    least + ((bits >> 8) & (least - 1))
}

/// Memory whose first word is a tag, to show that nobody else was given it.
type Block = Vec<usize>;

#[inline(always)]
fn replace(block: &mut Block, old_tag: Option<usize>, tag: usize, bytes: usize) {
    assert!(std::mem::take(block).first().copied() == old_tag);
    *block = Vec::with_capacity(bytes / 8);
    block.push(tag);
}

/// In each round, every lane frees the blocks that another lane made, and makes new ones.
pub fn mixed(case: &Case) {
    let lanes = case.count;
    let mut blocks: Vec<[Block; LIVE]> = par::map(0..lanes, |_| Default::default());
    let table = Table(blocks.as_mut_ptr());
    let mut round: usize = 0;
    let mut next_round = || {
        par::for_each(0..lanes, |lane| {
            let row = (lane + round * 4099) % lanes;
            // SAFETY: a rotation gives each row to one lane.
            for (column, block) in unsafe { &mut *table.row(row) }.iter_mut().enumerate() {
                let tag = (round * lanes + row) * LIVE + column;
                replace(block, tag.checked_sub(lanes * LIVE), tag, size(tag));
            }
        });
        round += 1;
    };
    next_round();
    repeat(lanes * LIVE, || time(&mut next_round));
    par::for_each_mut(&mut blocks, |_, row| *row = Default::default());
    // Dropping the empty rows one by one would take one thread a while.
    blocks.leak();
}

struct Table(*mut [Block; LIVE]);

// SAFETY: blocks may go to other threads, and each row has one user at a time.
unsafe impl Sync for Table {}

impl Table {
    fn row(&self, index: usize) -> *mut [Block; LIVE] {
        self.0.wrapping_add(index)
    }
}

/// Churns a heap of `count` bytes for `each` rounds, about half full. Then prints the bytes that are
/// alive once more blocks of such sizes have filled it.
pub fn churn(case: &Case) {
    const MEAN_SIZE: usize = 1400;
    let rows = case.count / 2 / MEAN_SIZE / LIVE;
    let mut blocks: Vec<[Block; LIVE]> = par::map(0..rows, |_| Default::default());
    for round in 0..case.each {
        par::for_each_mut(&mut blocks, |row, blocks| {
            for (column, block) in blocks.iter_mut().enumerate() {
                let tag = (round * rows + row) * LIVE + column;
                // Some blocks live much longer than others.
                if round == 0 || mix(!tag).is_multiple_of(1 + column) {
                    let place = row * LIVE + column;
                    replace(block, (round != 0).then_some(place), place, size(tag));
                }
            }
        });
    }
    let held = |row: &[Block; LIVE]| row.iter().map(|block| block.capacity() * 8).sum();
    let held: usize = par::reduce(&blocks, held, |a, b| a + b).unwrap_or(0);
    let mut filled: Vec<usize> = vec![0; rows];
    // Printing needs some memory.
    let spare: Vec<u8> = black_box(Vec::with_capacity(1 << 20));
    par::for_each_mut(&mut filled, |row, filled| {
        for attempt in 0.. {
            let mut block: Vec<u8> = Vec::new();
            if block.try_reserve_exact(size(attempt * rows + row)).is_err() {
                break;
            }
            *filled += block.capacity();
            std::mem::forget(black_box(block));
        }
    });
    drop(spare);
    eprintln!("usable {}", held + filled.iter().sum::<usize>());
    blocks.leak();
}

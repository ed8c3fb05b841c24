//! Adds rows to their groups on all lanes.
//!
//! No step takes a lock. Each reads only what an earlier `par` call wrote, besides relaxed atomics.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use gpustd::par;

use crate::check_room;
use crate::rows::Rows;

const EMPTY: u32 = u32::MAX;

pub struct Groups {
    /// Each group's JSON text as the file spells it.
    keys: Vec<Box<[u8]>>,
    /// A hash table of indices into `keys`. While a batch is added, an index past their end stands
    /// for the key of a row.
    slots: Vec<AtomicU32>,
    /// For each group, its count and then its sums.
    totals: Vec<i128>,
    width: usize,
}

impl Groups {
    pub fn new(width: usize) -> Self {
        Self {
            keys: Vec::new(),
            slots: Vec::new(),
            totals: Vec::new(),
            width,
        }
    }

    pub fn count(&self) -> usize {
        self.keys.len()
    }

    /// A group's key, and its count followed by its sums.
    pub fn get(&self, index: usize) -> (&[u8], &[i128]) {
        let totals = &self.totals[index * self.width..][..self.width];
        (&self.keys[index], totals)
    }

    pub fn add(&mut self, rows: &Rows<'_>) -> io::Result<()> {
        self.make_room(self.keys.len() + rows.count())?;
        let slots = self.place(rows)?;
        self.sum(rows, &slots)
    }

    fn make_room(&mut self, keys: usize) -> io::Result<()> {
        if keys > 1 << 30 {
            return Err(io::Error::other("too many groups; choose another --by"));
        }
        if self.slots.len() >= 2 * keys {
            return Ok(());
        }
        let size = (2 * keys).next_power_of_two();
        self.slots = Vec::new();
        check_room::<u32>(size)?;
        self.slots = par::map(0..size, |_| AtomicU32::new(EMPTY));
        par::for_each(0..self.keys.len(), |group| {
            self.claim(&self.keys[group], group, |_| false);
        });
        Ok(())
    }

    /// The slot of `key`, and whether this call put `entry` there.
    #[inline]
    fn claim(&self, key: &[u8], entry: usize, is_same: impl Fn(usize) -> bool) -> (usize, bool) {
        let mut slot = hash(key);
        loop {
            slot &= self.slots.len() - 1;
            let mut held = self.slots[slot].load(Relaxed);
            if held == EMPTY {
                match self.slots[slot].compare_exchange(EMPTY, entry as u32, Relaxed, Relaxed) {
                    Ok(_) => return (slot, true),
                    Err(winner) => held = winner,
                }
            }
            if is_same(held as usize) {
                return (slot, false);
            }
            slot += 1;
        }
    }

    /// Gives each row's slot, or `EMPTY` for a blank line, and makes the groups that are new.
    fn place(&mut self, rows: &Rows<'_>) -> io::Result<Vec<u32>> {
        let known = self.keys.len();
        check_room::<[u32; 2]>(rows.count())?;
        let new_slots: Vec<AtomicU32> = par::map(0..rows.count(), |_| AtomicU32::new(EMPTY));
        let new_count = AtomicUsize::new(0);
        let slots: Vec<u32> = par::map(0..rows.count(), |row| {
            let Some(key) = rows.key(row) else {
                return EMPTY;
            };
            let (slot, is_new) = self.claim(key, known + row, |held| match self.keys.get(held) {
                Some(other) => **other == *key,
                None => rows.key(held - known) == Some(key),
            });
            if is_new {
                new_slots[new_count.fetch_add(1, Relaxed)].store(slot as u32, Relaxed);
            }
            slot as u32
        });
        let mut keys: Vec<Box<[u8]>> = par::map(0..new_count.into_inner(), |index| {
            let slot = &self.slots[new_slots[index].load(Relaxed) as usize];
            let row = slot.swap((known + index) as u32, Relaxed) as usize - known;
            rows.key(row).unwrap_or_default().into()
        });
        self.keys.append(&mut keys);
        Ok(slots)
    }

    /// Runs of rows add to separate copies of the totals, so that a common group is not fought over.
    fn sum(&mut self, rows: &Rows<'_>, slots: &[u32]) -> io::Result<()> {
        let size = self.keys.len() * self.width;
        let copies = (rows.count() / size.max(1)).clamp(1, 128);
        let run_bits = rows.count().div_ceil(copies).next_power_of_two().ilog2();
        let copies = rows.count().div_ceil(1 << run_bits);
        check_room::<Sum>((copies + 1) * size)?;
        let sums: Vec<Sum> = par::map(0..copies * size, |_| Sum::default());
        par::for_each(0..rows.count(), |row| {
            let Some(slot) = self.slots.get(slots[row] as usize) else {
                return;
            };
            let first = (row >> run_bits) * size + slot.load(Relaxed) as usize * self.width;
            sums[first].add(1);
            for (sum, &number) in sums[first + 1..].iter().zip(rows.numbers(row)) {
                sum.add(number);
            }
        });
        self.totals = par::map(0..size, |cell| {
            let earlier = self.totals.get(cell).copied().unwrap_or(0);
            (0..copies).fold(earlier, |total, copy| {
                total + sums[copy * size + cell].get()
            })
        });
        Ok(())
    }
}

/// FNV-1a, with its high half folded in.
#[inline]
fn hash(key: &[u8]) -> usize {
    let hash = key.iter().fold(0xCBF2_9CE4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
    });
    (hash ^ (hash >> 32)) as usize
}

/// An `i128` that lanes add to at once. It is right when all have finished.
#[derive(Default)]
struct Sum {
    low: AtomicU64,
    high: AtomicU64,
}

impl Sum {
    #[inline]
    fn add(&self, number: i128) {
        let low = number as u64;
        let (_, carry) = self.low.fetch_add(low, Relaxed).overflowing_add(low);
        let high = ((number >> 64) as u64).wrapping_add(u64::from(carry));
        if high != 0 {
            self.high.fetch_add(high, Relaxed);
        }
    }

    #[inline]
    fn get(&self) -> i128 {
        (i128::from(self.high.load(Relaxed)) << 64) | i128::from(self.low.load(Relaxed))
    }
}

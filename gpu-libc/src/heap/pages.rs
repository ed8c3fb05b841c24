//! Runs of pages, from a bitmap in which a set bit is a used page.
//!
//! Short runs lie within one word and are taken from the top of the heap without a lock. Long runs
//! are taken from the bottom, where they have room to grow in place.

use core::ptr::with_exposed_provenance;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, fence};

use crate::primitive;
use crate::spin_lock::SpinLock;

pub const PAGE_BYTES: usize = 64 << 10;

/// Runs of up to `1 << (ORDERS - 1)` pages are short.
const ORDERS: usize = 6;

pub struct Pages {
    base: usize,
    words: usize,
    bitmap: *const AtomicU64,
    /// For each order, a bit for each word, counted from the top, that says a short run of that order
    /// did not fit. These are hints: a failed search ends with a scan of the bitmap itself.
    crowded: *const AtomicU64,
    scan_lock: SpinLock,
}

/// `count` bits, at least one, from bit `first` of one word.
#[inline]
fn bits(first: usize, count: usize) -> u64 {
    (u64::MAX >> (64 - count)) << first
}

/// The words that pages `first..end` touch, with the mask of those pages in each.
#[inline]
fn masks(first: usize, end: usize) -> impl Iterator<Item = (usize, u64)> {
    let words = if first < end {
        first / 64..end.div_ceil(64)
    } else {
        0..0
    };
    words.map(move |word| {
        let (from, to) = (first.max(word * 64), end.min(word * 64 + 64));
        (word, bits(from % 64, to - from))
    })
}

impl Pages {
    /// Builds the tables at `base`, and also returns the address that follows them.
    ///
    /// # Safety
    ///
    /// As `Heap::new`, with `reserved` zeroed bytes at `base`.
    #[inline]
    pub unsafe fn new(base: usize, bytes: usize, reserved: usize) -> (Self, usize) {
        let count = bytes / PAGE_BYTES;
        let words = count.div_ceil(64);
        let crowded = base + words * 8;
        let pages = Self {
            base,
            words,
            bitmap: with_exposed_provenance(base),
            crowded: with_exposed_provenance(crowded),
            scan_lock: SpinLock::new(),
        };
        for (first, end) in [(0, reserved / PAGE_BYTES), (count, words * 64)] {
            for (word, mask) in masks(first, end) {
                pages.word(word).fetch_or(mask, Relaxed);
            }
        }
        (
            pages,
            (crowded + ORDERS * words.div_ceil(64) * 8).next_multiple_of(128),
        )
    }

    #[inline]
    fn word(&self, index: usize) -> &AtomicU64 {
        // SAFETY: every caller's index is below `self.words`.
        unsafe { &*self.bitmap.add(index) }
    }

    /// The hints of this order for the 64 words around the one `depth` from the top.
    #[inline]
    fn hints(&self, order: usize, depth: usize) -> &AtomicU64 {
        // SAFETY: every caller's depth is below `self.words`.
        unsafe { &*self.crowded.add(depth / 64 * ORDERS + order) }
    }

    /// The number of the page at `address`.
    #[inline]
    pub fn number(&self, address: usize) -> usize {
        (address - self.base) / PAGE_BYTES
    }

    #[inline]
    pub fn address(&self, page: usize) -> usize {
        self.base + page * PAGE_BYTES
    }

    /// The address of `count` pages, aligned to `align` bytes.
    #[inline(never)]
    pub fn alloc(&self, count: usize, align: usize) -> Option<usize> {
        let step = align.div_ceil(PAGE_BYTES);
        let short = if count.max(step) < 1 << ORDERS && count <= 1 << (ORDERS - 1) {
            self.alloc_short(count, step)
        } else {
            None
        };
        short
            .or_else(|| self.alloc_anywhere(count, step))
            .map(|page| self.address(page))
    }

    fn alloc_short(&self, count: usize, step: usize) -> Option<usize> {
        let order = count.next_power_of_two().trailing_zeros() as usize;
        let mut aligned: u64 = 1;
        let mut width = step;
        while width < 64 {
            aligned |= aligned << width;
            width *= 2;
        }
        let mut random = primitive::resident_lane();
        let (mut depth, mut spread): (usize, usize) = (0, 1);
        while depth < self.words {
            let open = !self.hints(order, depth).load(Relaxed) >> (depth % 64);
            if open & 1 == 0 {
                depth += (open.trailing_zeros() as usize).min(64 - depth % 64);
                continue;
            }
            let word = self.words - 1 - depth;
            let mut starts = !self.word(word).load(Relaxed);
            let mut run: usize = 1;
            while run < count {
                let shift = run.min(count - run);
                starts &= starts >> shift;
                run += shift;
            }
            let Some(bit) = (starts & aligned).checked_ilog2() else {
                self.hints(order, depth)
                    .fetch_or(1 << (depth % 64), Relaxed);
                depth += 1;
                continue;
            };
            if self.claim_in_word(word, bits(bit as usize, count)) {
                return Some(word * 64 + bit as usize);
            }
            // Others are here too. Spread out, further after each collision.
            random = (random ^ random >> 15)
                .wrapping_mul(0x9e37_79b1)
                .wrapping_add(1);
            depth += (random >> 8) as usize % spread.min(self.words - depth);
            spread = (spread * 4).min(self.words);
        }
        None
    }

    /// The lowest run that fits.
    #[inline(never)]
    fn alloc_anywhere(&self, count: usize, step: usize) -> Option<usize> {
        let total = self.words * 64;
        let origin = self.base / PAGE_BYTES;
        let mut first: usize = 0;
        loop {
            first = ((origin + self.find(first, total, false) + step - 1) & !(step - 1)) - origin;
            let end = first.checked_add(count).filter(|&end| end <= total)?;
            let used = self.find(first, end, true);
            if used < end {
                first = used;
                continue;
            }
            // Two long claims that overlap could defeat each other for ever. A search that fails
            // takes no lock, so lanes do not queue to learn that the heap is full.
            let _guard = self.scan_lock.lock();
            if self.claim(first, end) {
                return Some(first);
            }
        }
    }

    /// The first page in `first..end` that is used, or that is free; else `end`.
    fn find(&self, first: usize, end: usize, used: bool) -> usize {
        let flip = if used { 0 } else { u64::MAX };
        let last_word = self.words - 1;
        let mut page = first;
        while page < end {
            // Four loads at a time, because each takes a trip to the L2 cache.
            let word = page / 64;
            let load = |ahead: usize| self.word((word + ahead).min(last_word)).load(Relaxed) ^ flip;
            let (a, b, c, d) = (load(0) & u64::MAX << (page % 64), load(1), load(2), load(3));
            let low = u128::from(a) | u128::from(b) << 64;
            let high = u128::from(c) | u128::from(d) << 64;
            let found = if low != 0 {
                low.trailing_zeros()
            } else {
                128 + high.trailing_zeros()
            };
            page = word * 64 + found as usize;
            if found < 256 {
                break;
            }
        }
        page.min(end)
    }

    #[inline]
    fn claim_in_word(&self, word: usize, mask: u64) -> bool {
        let before = self.word(word).fetch_or(mask, Acquire);
        if before & mask != 0 {
            self.word(word).fetch_and(!(mask & !before), Relaxed);
        }
        before & mask == 0
    }

    /// Takes all of `first..end`, or nothing.
    fn claim(&self, first: usize, end: usize) -> bool {
        let mut pending = masks(first, end);
        // Four words at a time, because each takes a trip to the L2 cache.
        while let Some((word, mask)) = pending.next() {
            let mut next = || pending.next().unwrap_or((word, 0));
            let batch = [(word, mask), next(), next(), next()];
            let take = |(word, mask): (usize, u64)| self.word(word).fetch_or(mask, Relaxed) & mask;
            let clashes = [
                take(batch[0]),
                take(batch[1]),
                take(batch[2]),
                take(batch[3]),
            ];
            if clashes[0] | clashes[1] | clashes[2] | clashes[3] != 0 {
                for index in 0..4 {
                    self.word(batch[index].0)
                        .fetch_and(!(batch[index].1 & !clashes[index]), Relaxed);
                }
                self.release(first, word * 64);
                return false;
            }
        }
        fence(Acquire);
        true
    }

    #[inline(never)]
    fn release(&self, first: usize, end: usize) {
        if first >= end {
            return;
        }
        fence(Release);
        for (word, mask) in masks(first, end) {
            self.word(word).fetch_and(!mask, Relaxed);
        }
        let depths = (self.words - end.div_ceil(64), self.words - first / 64);
        for (group, mask) in masks(depths.0, depths.1) {
            (0..ORDERS)
                .for_each(|order| _ = self.hints(order, group * 64).fetch_and(!mask, Relaxed));
        }
    }

    pub fn free(&self, address: usize, count: usize) {
        let first = self.number(address);
        self.release(first, first + count);
    }

    /// Whether the run at `address` now has `new` pages instead of `old`.
    #[inline(never)]
    pub fn resize(&self, address: usize, old: usize, new: usize) -> bool {
        let first = self.number(address);
        let (old_end, new_end) = (first + old, first + new);
        if new < old {
            self.release(new_end, old_end);
            return true;
        }
        new_end <= self.words * 64
            && self.find(old_end, new_end, true) == new_end
            && self.claim(old_end, new_end)
    }
}

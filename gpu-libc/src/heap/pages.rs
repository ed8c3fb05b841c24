//! Runs of pages, from a bitmap in which a set bit is a used page.
//!
//! Short runs lie within one word and are taken from the top of the heap without a lock. Long runs
//! are taken from the bottom, where they have room to grow in place.

use core::ptr::with_exposed_provenance;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize, fence};

use crate::primitive;
use crate::size_class::PAGE_BYTES;
use crate::spin_lock::SpinLock;

/// Runs of up to `1 << (ORDERS - 1)` pages are short.
const ORDERS: usize = 6;

/// The words of a long run that are read or taken together, because each takes a trip to the L2 cache.
const STRETCH: usize = 8;

pub struct Pages {
    base: usize,
    words: usize,
    bitmap: *const AtomicU64,
    /// For each order, a bit for each word, counted from the top, that says a short run of that order
    /// did not fit. These are hints: a failed search ends with a scan of the bitmap itself.
    crowded: *const AtomicU64,
    scan_lock: SpinLock,
    used: AtomicUsize,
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

/// Whether `page..end` starts with a stretch of whole words.
#[inline]
fn has_stretch(page: usize, end: usize) -> bool {
    page.is_multiple_of(64) && end - page >= STRETCH * 64
}

/// The next of a lane's random numbers.
#[inline]
fn scatter(state: &mut u32) -> usize {
    *state = (*state ^ *state >> 15)
        .wrapping_mul(0x9e37_79b1)
        .wrapping_add(1);
    (*state >> 8) as usize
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
            used: AtomicUsize::new(reserved / PAGE_BYTES),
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
            .inspect(|_| _ = self.used.fetch_add(count, Relaxed))
            .map(|page| self.address(page))
    }

    /// The bytes of all the pages that are handed out.
    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.used.load(Relaxed) * PAGE_BYTES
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
            depth += scatter(&mut random) % spread.min(self.words - depth);
            spread = (spread * 4).min(self.words);
        }
        None
    }

    /// The lowest run that fits, or one near it if others want that too.
    #[inline(never)]
    fn alloc_anywhere(&self, count: usize, step: usize) -> Option<usize> {
        let total = self.words * 64;
        let origin = self.base / PAGE_BYTES;
        let (mut random, mut spread): (u32, usize) = (primitive::resident_lane(), 1);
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
            if let Some(_guard) = self.scan_lock.try_lock() {
                if self.claim(first, end) {
                    return Some(first);
                }
                continue;
            }
            // If thousands queued for the one run, each would fail thousands of times.
            spread = (spread * 4).min(total / count);
            let other: usize =
                first + (1 + scatter(&mut random) % spread) * ((count + step - 1) & !(step - 1));
            let end: usize = other + count;
            if end <= total && self.find(other, end, true) == end && self.claim(other, end) {
                return Some(other);
            }
            primitive::pause(spread.min(1 << 15) as u32);
        }
    }

    /// The first page in `first..end` that is used, or that is free; else `end`.
    fn find(&self, first: usize, end: usize, used: bool) -> usize {
        let flip = if used { 0 } else { u64::MAX };
        let last_word = self.words - 1;
        let mut page = first;
        while page < end {
            if has_stretch(page, end) {
                let load = |ahead: usize| self.word(page / 64 + ahead).load(Relaxed) ^ flip;
                let (a, b, c, d) = (load(0), load(1), load(2), load(3));
                let (e, f, g, h) = (load(4), load(5), load(6), load(7));
                if a | b | c | d | e | f | g | h == 0 {
                    page += STRETCH * 64;
                    continue;
                }
            }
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

    #[inline]
    fn claim_stretch(&self, word: usize) -> bool {
        // SAFETY: the caller's stretch lies in the bitmap.
        let words: &[AtomicU64; STRETCH] = unsafe { &*self.bitmap.add(word).cast() };
        let take = |ahead: usize| words[ahead].swap(u64::MAX, Relaxed);
        let (a, b, c, d) = (take(0), take(1), take(2), take(3));
        let (e, f, g, h) = (take(4), take(5), take(6), take(7));
        let was_free = a | b | c | d | e | f | g | h == 0;
        if !was_free {
            let give_back = |ahead: usize, used: u64| _ = words[ahead].fetch_and(used, Relaxed);
            give_back(0, a);
            give_back(1, b);
            give_back(2, c);
            give_back(3, d);
            give_back(4, e);
            give_back(5, f);
            give_back(6, g);
            give_back(7, h);
        }
        was_free
    }

    /// Takes all of `first..end`, or nothing.
    fn claim(&self, first: usize, end: usize) -> bool {
        let mut page = first;
        while page < end {
            let (count, claimed) = if has_stretch(page, end) {
                (STRETCH * 64, self.claim_stretch(page / 64))
            } else {
                let count = (64 - page % 64).min(end - page);
                (count, self.claim_in_word(page / 64, bits(page % 64, count)))
            };
            if !claimed {
                self.release(first, page);
                return false;
            }
            page += count;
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
        self.used.fetch_sub(count, Relaxed);
        self.release(first, first + count);
    }

    /// Whether the run at `address` now has `new` pages instead of `old`.
    #[inline(never)]
    pub fn resize(&self, address: usize, old: usize, new: usize) -> bool {
        let first = self.number(address);
        let (old_end, new_end) = (first + old, first + new);
        if new < old {
            self.used.fetch_sub(old - new, Relaxed);
            self.release(new_end, old_end);
            return true;
        }
        let has_grown: bool = new_end <= self.words * 64
            && self.find(old_end, new_end, true) == new_end
            && self.claim(old_end, new_end);
        if has_grown {
            self.used.fetch_add(new - old, Relaxed);
        }
        has_grown
    }
}

//! Slabs: runs of pages cut into blocks of one class.
//!
//! A block is taken in two steps without a lock: a count reserves one, then a bitmap says which.
//! A bin's lock is held only to change its current slab or its list, a few times in a slab's life.

use core::mem;
use core::ptr::with_exposed_provenance;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64, fence};

use super::pages::Pages;
use crate::backoff::Backoff;
use crate::primitive;
use crate::size_class::{Class, PAGE_BYTES};
use crate::spin_lock::SpinLock;

/// Slabs are named by their first page. Page 0 holds tables, so it names none.
const NONE: u32 = 0;

/// There is one header for each page; it is all zero unless a slab starts there.
#[repr(C, align(64))]
struct Slab {
    /// One more than the owning bin's number, above the count of reserved blocks. A lane that holds a
    /// stale name may raise the count of any slab for a moment, so the word is only ever added to.
    state: AtomicU64,
    /// These three belong to the bin's lock.
    listed: AtomicU32,
    previous: AtomicU32,
    next: AtomicU32,
    taken: [AtomicU64; PAGE_BYTES / 16 / 64],
}

/// The slabs of one class that one shard of the lanes allocates from.
#[repr(C, align(32))]
struct Bin {
    lock: SpinLock,
    current: AtomicU32,
    /// The list of slabs that have regained room.
    roomy: AtomicU32,
}

pub struct Slabs {
    bins: *const Bin,
    headers: *const Slab,
    /// A power of two.
    shards: u32,
}

/// The owner and the count in a slab's state.
#[inline]
fn split(state: u64) -> (u32, u32) {
    ((state >> 32) as u32, state as u32)
}

/// A slab is offered again once its count has fallen to this, so that full slabs are 7/8 used.
#[inline]
fn roomy_count(class: Class) -> u32 {
    class.capacity() - class.capacity() / 8
}

/// The bits of one word of a slab's bitmap that stand for blocks.
#[inline]
fn blocks_in(word: u32, capacity: u32) -> u64 {
    u64::MAX >> 64_u32.saturating_sub(capacity - word * 64)
}

#[inline]
fn next_word(word: u32, capacity: u32) -> u32 {
    if (word + 1) * 64 < capacity {
        word + 1
    } else {
        0
    }
}

/// A block's slab, and its number there.
#[inline]
fn locate(address: usize, class: Class, pages: &Pages) -> (u32, u32) {
    let offset = address & (class.slab_bytes() as usize - 1);
    (
        pages.number(address - offset) as u32,
        offset as u32 / class.size(),
    )
}

impl Slabs {
    /// # Safety
    ///
    /// `tables` is zeroed, aligned, and has room for the tables of a heap of `bytes`.
    #[inline]
    pub unsafe fn new(tables: usize, bytes: usize) -> Self {
        let shards: usize = 1 << (bytes >> 26).clamp(1, 512).ilog2();
        Self {
            bins: with_exposed_provenance(tables),
            headers: with_exposed_provenance(tables + shards * Class::COUNT * size_of::<Bin>()),
            shards: shards as u32,
        }
    }

    #[inline]
    fn slab(&self, page: u32) -> &Slab {
        // SAFETY: there is a header for every page.
        unsafe { &*self.headers.add(page as usize) }
    }

    #[inline]
    fn bin(&self, owner: u32) -> &Bin {
        // SAFETY: owners are made by `alloc` from a shard and a class.
        unsafe { &*self.bins.add(owner as usize - 1) }
    }

    #[inline(never)]
    pub fn alloc(&self, class: Class, pages: &Pages) -> Option<usize> {
        let lane = primitive::resident_lane();
        let home = (lane / 32).wrapping_mul(0x9e37_79b1) >> 16;
        // When no page is left, other shards' slabs may still have room.
        (0..self.shards).find_map(|attempt| {
            let owner = ((home + attempt) & (self.shards - 1)) * Class::COUNT as u32 + class.0 + 1;
            let (page, hint) = self.reserve(owner, class, pages, attempt == 0)?;
            let index = self.take_block(self.slab(page), class.capacity(), hint, lane);
            Some(pages.address(page as usize) + (index * class.size()) as usize)
        })
    }

    /// Reserves a block in one of the bin's slabs. Also returns how many were reserved before.
    #[inline]
    fn reserve(
        &self,
        owner: u32,
        class: Class,
        pages: &Pages,
        may_grow: bool,
    ) -> Option<(u32, u32)> {
        let bin = self.bin(owner);
        let mut backoff = Backoff::new(Backoff::SHORT);
        loop {
            let page = bin.current.load(Relaxed);
            if page != NONE {
                let (found, count) = split(self.slab(page).state.fetch_add(1, Relaxed));
                if found == owner && count < class.capacity() {
                    return Some((page, count));
                }
                self.unreserve(page, 1, pages);
            }
            let Some(_guard) = bin.lock.try_lock() else {
                while bin.lock.is_locked() && bin.current.load(Relaxed) == page {
                    backoff.pause();
                }
                continue;
            };
            if bin.current.load(Relaxed) != page {
                continue;
            }
            let roomy = bin.roomy.load(Relaxed);
            if roomy != NONE {
                self.unlist(bin, roomy);
                bin.current.store(roomy, Relaxed);
                continue;
            }
            // The count seen above may have been raised by others who were only trying.
            let (found, count) = split(self.slab(page).state.load(Relaxed));
            if found == owner && count < class.capacity() {
                continue;
            }
            let bytes = class.slab_bytes() as usize;
            let address = if may_grow {
                pages.alloc(bytes / PAGE_BYTES, bytes)?
            } else {
                None?
            };
            let fresh = pages.number(address) as u32;
            self.slab(fresh)
                .state
                .fetch_add(u64::from(owner) << 32 | 1, Release);
            bin.current.store(fresh, Relaxed);
            return Some((fresh, 0));
        }
    }

    /// Finds the block that a reservation guarantees. In a fresh slab, `hint` is free.
    #[inline]
    fn take_block(&self, slab: &Slab, capacity: u32, hint: u32, lane: u32) -> u32 {
        let mut index = hint;
        loop {
            let (word, bit) = (index / 64, 1 << (index % 64));
            let before = slab.taken[word as usize % 64].fetch_or(bit, Acquire);
            if before & bit == 0 {
                return index;
            }
            let (mut word, mut taken) = (word, before);
            index = loop {
                let free = !taken & blocks_in(word, capacity);
                if free != 0 {
                    // Lanes start at different bits, so that they do not all want the same block.
                    let start = lane % 32 * 2;
                    break word * 64 + (free.rotate_right(start).trailing_zeros() + start) % 64;
                }
                word = next_word(word, capacity);
                taken = slab.taken[word as usize % 64].load(Relaxed);
            };
        }
    }

    /// Takes up to `wanted` more blocks from the slab of `held`, which keeps that slab in its bin.
    #[inline]
    pub fn take_more(
        &self,
        held: usize,
        class: Class,
        wanted: u32,
        pages: &Pages,
        mut each: impl FnMut(usize),
    ) {
        let (page, _) = locate(held, class, pages);
        let (slab, capacity) = (self.slab(page), class.capacity());
        let (_, count) = split(slab.state.fetch_add(wanted.into(), Relaxed));
        let mut rest: u32 = wanted.min(capacity.saturating_sub(count));
        if rest != wanted {
            self.unreserve(page, wanted - rest, pages);
        }
        // In a fresh slab, the blocks from `count` on are free.
        let (mut word, mut free): (u32, u64) = (count / 64, u64::MAX << (count % 64));
        while rest != 0 {
            free &= blocks_in(word, capacity);
            if free == 0 {
                word = next_word(word, capacity);
                free = !slab.taken[word as usize % 64].load(Relaxed);
                continue;
            }
            let chosen: u64 = free & (u64::MAX >> (64 - rest.min(64))) << free.trailing_zeros();
            let before: u64 = slab.taken[word as usize % 64].fetch_or(chosen, Acquire);
            let mut won: u64 = chosen & !before;
            (rest, free) = (rest - won.count_ones(), !(before | chosen));
            while let Some(bit) = won.checked_ilog2() {
                won ^= 1 << bit;
                each(pages.address(page as usize) + ((word * 64 + bit) * class.size()) as usize);
            }
        }
    }

    #[inline(never)]
    pub fn free(&self, address: usize, class: Class, pages: &Pages) {
        let (page, index) = locate(address, class, pages);
        self.give_up(page, index / 64, 1 << (index % 64), pages);
    }

    /// As [`Self::free`] for each, but neighbours that follow each other go in one step.
    #[inline]
    pub fn free_all(&self, blocks: impl Iterator<Item = (Class, usize)>, pages: &Pages) {
        let (mut place, mut bits): ((u32, u32), u64) = ((NONE, 0), 0);
        for (class, address) in blocks {
            let (page, index) = locate(address, class, pages);
            if bits != 0 && place != (page, index / 64) {
                self.give_up(place.0, place.1, mem::take(&mut bits), pages);
            }
            (place, bits) = ((page, index / 64), bits | 1 << (index % 64));
        }
        if bits != 0 {
            self.give_up(place.0, place.1, bits, pages);
        }
    }

    /// Gives up the blocks with these bits in one word of a slab's bitmap.
    #[inline]
    fn give_up(&self, page: u32, word: u32, bits: u64, pages: &Pages) {
        // One fence orders their last use before both of the steps that give them up.
        fence(Release);
        let before: u64 = self.slab(page).taken[word as usize % 64].fetch_and(!bits, Relaxed);
        // Counting the bits makes the count wait for them. A slab that is empty may be cut up afresh.
        self.unreserve(page, (before & bits).count_ones(), pages);
    }

    /// Whoever lowers the count past a threshold acts on it, even if the reservation was a mistake.
    #[inline]
    fn unreserve(&self, page: u32, blocks: u32, pages: &Pages) {
        let (owner, before) = split(self.slab(page).state.fetch_sub(blocks.into(), Relaxed));
        if owner != 0 {
            let class = Class((owner - 1) % Class::COUNT as u32);
            if before == blocks || (before - blocks..before).contains(&roomy_count(class)) {
                self.refile(page, owner, class, pages);
            }
        }
    }

    /// Frees the slab if it is empty, and lists it otherwise.
    #[inline(never)]
    fn refile(&self, page: u32, owner: u32, class: Class, pages: &Pages) {
        let (bin, slab) = (self.bin(owner), self.slab(page));
        let guard = bin.lock.lock();
        match slab
            .state
            .compare_exchange(u64::from(owner) << 32, 0, AcqRel, Relaxed)
        {
            Ok(_) => {
                if slab.listed.load(Relaxed) != 0 {
                    self.unlist(bin, page);
                }
                if bin.current.load(Relaxed) == page {
                    bin.current.store(NONE, Relaxed);
                }
                drop(guard);
                pages.free(
                    pages.address(page as usize),
                    class.slab_bytes() as usize / PAGE_BYTES,
                );
            }
            Err(state) if split(state).0 == owner && slab.listed.load(Relaxed) == 0 => {
                let next = bin.roomy.load(Relaxed);
                slab.listed.store(1, Relaxed);
                slab.previous.store(NONE, Relaxed);
                slab.next.store(next, Relaxed);
                if next != NONE {
                    self.slab(next).previous.store(page, Relaxed);
                }
                bin.roomy.store(page, Relaxed);
            }
            Err(_) => {}
        }
    }

    /// The caller holds the bin's lock.
    #[inline]
    fn unlist(&self, bin: &Bin, page: u32) {
        let slab = self.slab(page);
        let (previous, next) = (slab.previous.load(Relaxed), slab.next.load(Relaxed));
        let link = if previous == NONE {
            &bin.roomy
        } else {
            &self.slab(previous).next
        };
        link.store(next, Relaxed);
        if next != NONE {
            self.slab(next).previous.store(previous, Relaxed);
        }
        slab.listed.store(0, Relaxed);
    }
}

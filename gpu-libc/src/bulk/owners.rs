//! Cloning and dropping many values that each own one block of plain items, as a `String` does.

use core::ptr::with_exposed_provenance_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use super::abi::Spans;
use super::each::{Items, each};
use super::long_copies::LongCopies;
use crate::heap::{self, heap};
use crate::profile::Span;

#[derive(Clone, Copy)]
struct Cloning {
    originals: Spans,
    clones: *mut usize,
    copies: LongCopies,
    has_failed: *const AtomicBool,
}

impl Items for Cloning {
    /// A value for which there is no memory becomes an empty one.
    #[inline(always)]
    unsafe fn run(&self, index: usize) {
        let Spans {
            words,
            item_bytes,
            item_align,
            ..
        } = self.originals;
        // SAFETY: the original exists, there is room for its clone, and the flag outlives the work.
        unsafe {
            let (source, len) = self.originals.get(index);
            let block: usize = match len == 0 || (*self.has_failed).load(Relaxed) {
                true => 0,
                false => heap()
                    .alloc(len * item_bytes, item_align)
                    .expose_provenance(),
            };
            if block == 0 && len != 0 {
                (*self.has_failed).store(true, Relaxed);
            }
            let (address, len) = match block {
                0 => (item_align, 0),
                _ => (block, len),
            };
            self.copies.copy(address, source, len * item_bytes);
            let clone: *mut usize = self.clones.add(index * words);
            clone.write(len);
            clone.add(words - 2).write(address);
            clone.add(words - 1).write(len);
        }
    }
}

#[derive(Clone, Copy)]
struct Dropping(Spans);

impl Items for Dropping {
    #[inline(always)]
    unsafe fn run(&self, index: usize) {
        let Self(owners) = self;
        // SAFETY: the value exists, and owns a block from the heap unless its capacity is zero.
        unsafe {
            let (address, len) = owners.get(index);
            let capacity: usize = match owners.words {
                2 => len,
                _ => owners.first.add(index * owners.step).read(),
            };
            if capacity != 0 {
                let block: *mut u8 = with_exposed_provenance_mut(address);
                heap().dealloc(block, capacity * owners.item_bytes, owners.item_align);
            }
        }
    }
}

/// Returns false, with nothing left to drop, if the heap has too little room.
#[unsafe(export_name = "gpustd.bulk.clone_all")]
unsafe extern "C" fn clone_all(originals: &Spans, clones: *mut usize) -> bool {
    let _span = Span::new("std: cloning a vector");
    let (last, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let cloning = Cloning {
        originals: *originals,
        clones,
        copies: LongCopies::new(&last, originals.count),
        has_failed: &raw const has_failed,
    };
    let free: usize = heap::free_bytes();
    // SAFETY: the caller has made room for the clones, each of which is a whole value afterwards.
    unsafe {
        each(cloning, originals.count);
        if has_failed.into_inner() {
            drop_all(&Spans {
                first: clones,
                step: originals.words,
                ..*originals
            });
            return false;
        }
        cloning.copies.finish();
    }
    heap::count_taken(free.saturating_sub(heap::free_bytes()));
    true
}

#[unsafe(export_name = "gpustd.bulk.drop_all")]
#[inline(never)]
unsafe extern "C" fn drop_all(owners: &Spans) {
    let _span = Span::new("std: dropping a vector");
    // SAFETY: the caller gives the values up.
    unsafe { each(Dropping(*owners), owners.count) }
}

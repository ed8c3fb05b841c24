//! The layers of the heap that all threads share.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr;

use super::pages::Pages;
use super::slabs::Slabs;
use crate::block_cache::Cache;
use crate::protocol::abi::{Extent, heap_table_bytes};
use crate::size_class::{Class, PAGE_BYTES};

static mut HEAP: MaybeUninit<Heap> = MaybeUninit::zeroed();

pub struct Heap {
    pub pages: Pages,
    pub slabs: Slabs,
    /// The largest block that comes from a slab. A small heap cannot afford many large slabs.
    largest_block: usize,
}

/// Where a layout's memory comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Slab(Class),
    Pages(usize),
}

impl Heap {
    /// # Safety
    ///
    /// `extent` is unused memory, aligned to 2 MiB, whose first `heap_table_bytes` are zero.
    #[inline]
    unsafe fn new(extent: Extent) -> Self {
        let (base, bytes) = (extent.start as usize, extent.bytes as usize);
        // SAFETY: the tables take at most `heap_table_bytes`, which `Pages` marks as used.
        unsafe {
            let (pages, rest) = Pages::new(base, bytes, heap_table_bytes(extent.bytes) as usize);
            let slabs = Slabs::new(rest, bytes);
            let largest_block = 1
                << (bytes >> 10)
                    .clamp(Cache::LARGEST_BLOCK, Class::LARGEST)
                    .ilog2();
            Self {
                pages,
                slabs,
                largest_block,
            }
        }
    }

    #[inline]
    fn source(&self, size: usize, align: usize) -> Source {
        let padded = padded(size, align);
        if padded <= self.largest_block {
            Source::Slab(Class::of(padded))
        } else {
            Source::Pages(size.max(1).div_ceil(PAGE_BYTES))
        }
    }

    pub fn alloc(&self, size: usize, align: usize) -> *mut u8 {
        let address = match self.source(size, align) {
            Source::Slab(class) => self.slabs.alloc(class, &self.pages),
            Source::Pages(count) => self.pages.alloc(count, align),
        };
        ptr::with_exposed_provenance_mut(address.unwrap_or(0))
    }

    /// # Safety
    ///
    /// `block` came from [`Self::alloc`] with this layout, and is not used again.
    pub unsafe fn dealloc(&self, block: *mut u8, size: usize, align: usize) {
        match self.source(size, align) {
            Source::Slab(class) => self.slabs.free(block.addr(), class, &self.pages),
            Source::Pages(count) => self.pages.free(block.addr(), count),
        }
    }

    /// Whether `block` now has `new_size` bytes.
    ///
    /// # Safety
    ///
    /// `block` came from [`Self::alloc`] with this layout.
    #[inline]
    pub unsafe fn resize_in_place(&self, block: *mut u8, layout: Layout, new_size: usize) -> bool {
        match (
            self.source(layout.size(), layout.align()),
            self.source(new_size, layout.align()),
        ) {
            (old, new) if old == new => true,
            (Source::Pages(old), Source::Pages(new)) => self.pages.resize(block.addr(), old, new),
            _ => false,
        }
    }
}

/// The size, raised to a non-zero multiple of the alignment. Its class is then such a multiple too.
#[inline]
pub fn padded(size: usize, align: usize) -> usize {
    (size.saturating_sub(1) | (align - 1)) + 1
}

/// # Safety
///
/// As [`Heap::new`]; called once, before any other function here.
pub unsafe fn initialise(extent: Extent) {
    // SAFETY: the caller's promise.
    unsafe { (&raw mut HEAP).cast::<Heap>().write(Heap::new(extent)) }
}

#[inline]
pub fn heap() -> &'static Heap {
    // SAFETY: `initialise` wrote it before any other kernel ran.
    unsafe { &*(&raw const HEAP).cast() }
}

#[cfg(test)]
mod tests;

//! The heap: any size and alignment, from any number of lanes at once.
//!
//! Three layers. `pages` hands out runs of 64 KiB pages from a bitmap, so free space coalesces by
//! itself. `slabs` cuts runs into blocks of one size class. `cache` keeps a few freed blocks for each
//! thread, which makes the common case free of atomics. Rust passes the layout when it frees, so
//! blocks have no headers.

mod cache;
mod class;
mod pages;
mod slabs;
#[cfg(test)]
mod tests;

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr;

pub(crate) use cache::Cache;
use class::Class;
use pages::{PAGE_BYTES, Pages};
use slabs::Slabs;

use crate::context::{Role, role};
use crate::protocol::abi::{Extent, heap_table_bytes};
use crate::{primitive, thread};

/// The largest block whose neighbours a thread takes with it.
const STOCKED_BYTES: usize = 256;

static mut HEAP: MaybeUninit<Heap> = MaybeUninit::zeroed();

/// The layers that all threads share.
struct Heap {
    pages: Pages,
    slabs: Slabs,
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

    fn alloc(&self, size: usize, align: usize) -> *mut u8 {
        let address = match self.source(size, align) {
            Source::Slab(class) => self.slabs.alloc(class, &self.pages),
            Source::Pages(count) => self.pages.alloc(count, align),
        };
        ptr::with_exposed_provenance_mut(address.unwrap_or(0))
    }

    /// # Safety
    ///
    /// `block` came from [`Self::alloc`] with this layout, and is not used again.
    unsafe fn dealloc(&self, block: *mut u8, size: usize, align: usize) {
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
    unsafe fn resize_in_place(&self, block: *mut u8, layout: Layout, new_size: usize) -> bool {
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
fn padded(size: usize, align: usize) -> usize {
    (size.saturating_sub(1) | (align - 1)) + 1
}

/// # Safety
///
/// As [`Heap::new`]; called once, before any other function here.
pub(crate) unsafe fn initialise(extent: Extent) {
    // SAFETY: the caller's promise.
    unsafe { (&raw mut HEAP).cast::<Heap>().write(Heap::new(extent)) }
}

#[inline]
fn heap() -> &'static Heap {
    // SAFETY: `initialise` wrote it before any other kernel ran.
    unsafe { &*(&raw const HEAP).cast() }
}

/// # Safety
///
/// The borrow ends before the thread uses the heap in any other way.
#[inline]
unsafe fn cache<'a>() -> &'a mut Cache {
    // SAFETY: only this thread uses its cache.
    unsafe { &mut *(*primitive::context()).cache }
}

/// Returns null if the heap has no room.
#[inline(always)]
pub fn alloc(layout: Layout) -> *mut u8 {
    let padded = padded(layout.size(), layout.align());
    if padded <= Cache::LARGEST_BLOCK {
        // SAFETY: the borrow ends with the call.
        if let Some(block) = unsafe { cache() }.pop(Class::of(padded)) {
            return block;
        }
    }
    alloc_shared(layout.size(), layout.align())
}

#[inline(never)]
fn alloc_shared(size: usize, align: usize) -> *mut u8 {
    let mut flushed = false;
    loop {
        let block = heap().alloc(size, align);
        if !block.is_null() || flushed {
            // SAFETY: the context is this thread's.
            unsafe { (*primitive::context()).out_of_memory = block.is_null() };
            if !block.is_null() && padded(size, align) <= STOCKED_BYTES && role() != Role::Lane {
                stock_cache(block, Class::of(padded(size, align)));
            }
            return block;
        }
        thread::free_spare_stack();
        flush_cache();
        flushed = true;
    }
}

/// A thread is slow to reach the slabs, so it takes several small blocks when it gets there.
#[inline(never)]
fn stock_cache(block: *mut u8, class: Class) {
    // SAFETY: taking from the slabs does not touch the cache.
    let cache = unsafe { cache() };
    if cache.has_room(class.size() * slabs::NEIGHBOURS) {
        heap()
            .slabs
            .take_neighbours(block.addr(), class, &heap().pages, |address| {
                // SAFETY: the block was just taken, and the cache has room for it.
                unsafe { cache.push(class, ptr::with_exposed_provenance_mut(address)) };
            });
    }
}

/// As [`alloc`], with every byte zero.
pub fn alloc_zeroed(layout: Layout) -> *mut u8 {
    let block = alloc(layout);
    if !block.is_null() {
        // SAFETY: the block has this size.
        unsafe { block.write_bytes(0, layout.size()) };
    }
    block
}

/// # Safety
///
/// `block` came from this heap with this layout, on any thread, and is not used again.
#[inline(always)]
pub unsafe fn dealloc(block: *mut u8, layout: Layout) {
    let padded = padded(layout.size(), layout.align());
    // SAFETY: the caller's promise; the borrow ends with the call.
    unsafe {
        if padded > Cache::LARGEST_BLOCK || !cache().push(Class::of(padded), block) {
            dealloc_shared(block, layout.size(), layout.align());
        }
    }
}

#[inline(never)]
unsafe fn dealloc_shared(block: *mut u8, size: usize, align: usize) {
    // SAFETY: the caller's promise; the borrow ends with the call.
    unsafe {
        heap().dealloc(block, size, align);
        // A cache full of sizes that are no longer used would otherwise stay useless.
        if cache().could_hold(size) {
            flush_cache();
        }
    }
}

/// Returns null, and leaves `block` as it was, if the heap has no room.
///
/// # Safety
///
/// As [`dealloc`]; `new_size` with the same alignment is a valid layout.
pub unsafe fn realloc(block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        if heap().resize_in_place(block, layout, new_size) {
            return block;
        }
        let moved = alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
            dealloc(block, layout);
        }
        moved
    }
}

/// Gives this thread's cached blocks back to the heap.
#[inline(never)]
pub(crate) fn flush_cache() {
    // SAFETY: freeing to the slabs does not touch the cache.
    unsafe { cache() }.drain(|class, block| heap().slabs.free(block.addr(), class, &heap().pages));
}

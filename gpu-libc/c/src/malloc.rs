//! `malloc`, on the runtime's heap. That needs a block's layout to free it, so the layout lies just before the block.

use core::alloc::Layout;
use core::ptr;

use gpustd_libc::heap;
use libc::{c_int, c_void};

use crate::errno::{Errno, Result, code, pointer, require};

/// The least alignment, which is also room for a layout.
const ALIGN: usize = size_of::<Layout>();

pub fn allocate(size: usize, align: usize) -> Result<*mut c_void> {
    require(align.is_power_of_two(), Errno::EINVAL)?;
    let align: usize = align.max(ALIGN);
    let layout =
        Layout::from_size_align(size.saturating_add(align), align).map_err(|_| Errno::ENOMEM)?;
    // SAFETY: the block has that layout.
    unsafe { mark(heap::alloc(layout), layout) }
}

unsafe fn mark(start: *mut u8, layout: Layout) -> Result<*mut c_void> {
    require(!start.is_null(), Errno::ENOMEM)?;
    let block: *mut Layout = start.add(layout.align()).cast();
    block.sub(1).write(layout);
    Ok(block.cast())
}

/// Where the heap's block starts, and its layout.
unsafe fn whole(block: *mut c_void) -> (*mut u8, Layout) {
    let layout: Layout = block.cast::<Layout>().sub(1).read();
    (block.cast::<u8>().sub(layout.align()), layout)
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut c_void {
    pointer(allocate(size, ALIGN))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn free(block: *mut c_void) {
    if !block.is_null() {
        let (start, layout) = whole(block);
        heap::dealloc(start, layout);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    let size: usize = count.saturating_mul(size);
    pointer(allocate(size, ALIGN).inspect(|block| block.write_bytes(0, size)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    if block.is_null() {
        return malloc(size);
    }
    if size == 0 {
        free(block);
        return ptr::null_mut();
    }
    let (start, old) = whole(block);
    let new = Layout::from_size_align(size.saturating_add(old.align()), old.align())
        .map_err(|_| Errno::ENOMEM);
    pointer(new.and_then(|new| mark(heap::realloc(start, old, new.size()), new)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reallocarray(block: *mut c_void, count: usize, size: usize) -> *mut c_void {
    realloc(block, count.saturating_mul(size))
}

#[unsafe(no_mangle)]
extern "C" fn aligned_alloc(align: usize, size: usize) -> *mut c_void {
    pointer(allocate(size, align))
}

#[unsafe(no_mangle)]
extern "C" fn memalign(align: usize, size: usize) -> *mut c_void {
    aligned_alloc(align, size)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(place: *mut *mut c_void, align: usize, size: usize) -> c_int {
    let block =
        require(align >= size_of::<usize>(), Errno::EINVAL).and_then(|()| allocate(size, align));
    code(block.map(|block| place.write(block)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn malloc_usable_size(block: *mut c_void) -> usize {
    if block.is_null() {
        return 0;
    }
    let (_, layout) = whole(block);
    layout.size() - layout.align()
}

use gpustd_libc::heap;

use crate::alloc::{GlobalAlloc, Layout, System};

// SAFETY: the heap serves any size and alignment from any thread, and never unwinds.
#[stable(feature = "alloc_system_type", since = "1.28.0")]
unsafe impl GlobalAlloc for System {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        heap::alloc(layout)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        heap::alloc_zeroed(layout)
    }

    #[inline]
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        // SAFETY: the heap asks of its caller what `GlobalAlloc` asks of ours.
        unsafe { heap::dealloc(ptr, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, ptr: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the heap asks of its caller what `GlobalAlloc` asks of ours.
        unsafe { heap::realloc(ptr, layout, new_size) }
    }
}

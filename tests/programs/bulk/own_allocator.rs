//! A program's own allocator sees every block of a large vector of strings come and go.
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

thread_local!(static CALLS: Cell<(usize, usize)> = const { Cell::new((0, 0)) });

struct Counting;

// SAFETY: it only counts.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set((CALLS.get().0 + 1, CALLS.get().1));
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        CALLS.set((CALLS.get().0, CALLS.get().1 + 1));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn main() {
    let words = vec![String::from("word"); 3000];
    CALLS.set((0, 0));
    drop(black_box(words.clone()));
    println!("{:?}", CALLS.get());
}

//! Lets a thread on a GPU give large jobs to a grid of lanes, where no code of the program can tell.
//!
//! The runtime does the work. Every use has a way without it, which is taken whenever a gate says no.
#![unstable(feature = "std_internals", issue = "none")]
#![doc(hidden)]

#[path = "../../../gpustd-libc/src/bulk/abi.rs"]
mod abi;
pub(crate) mod search;
mod sort;

pub use abi::{Cuts, LEAST_BYTES, NEAR_BYTES, Plan, Rule, Spans};
pub use sort::{FEWEST_TO_SORT, Sort};

use crate::clone::TrivialClone;

unsafe extern "C" {
    /// Whether the caller is a thread that is likely to get a grid. In a kernel it is the constant false.
    #[link_name = "gpustd.bulk.is_open"]
    pub safe fn is_open() -> bool;

    /// The same, for work that frees or allocates in place of the global allocator.
    #[link_name = "gpustd.bulk.is_heap_open"]
    pub safe fn is_heap_open() -> bool;

    #[link_name = "gpustd.bulk.repeat"]
    fn repeat(first: *mut u8, item_bytes: usize, count: usize);
}

/// A thread stores fewer items than this faster by itself.
const FEWEST_REPEATS: usize = 4096;

/// Writes `count` copies of `value`, or does nothing and returns false.
///
/// # Safety
///
/// `first` is valid for writing that many.
#[inline(always)]
pub unsafe fn fill<T: TrivialClone>(first: *mut T, count: usize, value: &T) -> bool {
    let is_taken: bool = size_of::<T>() != 0 && count >= FEWEST_REPEATS && is_open();
    if is_taken {
        // SAFETY: the caller's promise; a trivial clone is a copy.
        unsafe {
            first.write(crate::ptr::read(value));
            repeat(first.cast(), size_of::<T>(), count);
        }
    }
    is_taken
}

/// An iterator whose items may all be had at once, by cutting a text.
pub trait Cut {
    /// The rest of the items, which are then `&str`. None unless a grid should do the cutting.
    fn cuts(&self) -> Option<Cuts>;
}

impl<I> Cut for I {
    #[inline(always)]
    default fn cuts(&self) -> Option<Cuts> {
        None
    }
}

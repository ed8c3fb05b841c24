//! How much memory each leaf takes before it has seen an item.
//!
//! A `fold` into a large table suits a few hundred leaves. With a hundred thousand, making and merging
//! the tables would be nearly all of the work. So one is made beforehand, to weigh it.

use std::cell::Cell;
use std::hint::black_box;

use gpustd_libc::heap;
use gpustd_libc::kernel::pool::is_pool_lane;

use crate::pool;

/// What the leaves of one call may weigh together.
const MOST_BYTES: usize = 2 << 30;

thread_local!(static LEAF_BYTES: Cell<usize> = const { Cell::new(0) });

/// While it lives, the weight counts for this thread's parallel calls.
#[derive(Debug)]
pub struct Weight(Option<usize>);

/// Makes one of the values that each leaf starts with, and drops it. `threads` starts the pool.
#[inline]
pub fn weigh<T>(make: impl FnOnce() -> T, threads: fn() -> usize) -> Weight {
    let may_matter = || threads() > 0 && pool::is_current();
    Weight((!is_pool_lane() && may_matter()).then(|| add(make)))
}

#[inline(never)]
fn add<T>(make: impl FnOnce() -> T) -> usize {
    let before: usize = heap::bytes_taken();
    drop(black_box(make()));
    let bytes: usize = heap::bytes_taken()
        .wrapping_sub(before)
        .saturating_add(size_of::<T>());
    LEAF_BYTES.replace(LEAF_BYTES.get().saturating_add(bytes))
}

impl Drop for Weight {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|&before| LEAF_BYTES.set(before));
    }
}

/// The most leaves that this thread's call should have, if the tree takes `cell_bytes` for each.
pub fn most_leaves(cell_bytes: usize) -> usize {
    MOST_BYTES.min(heap::free_bytes() / 8) / cell_bytes.saturating_add(LEAF_BYTES.get())
}

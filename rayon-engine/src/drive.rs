//! One parallel iterator from start to end: choosing lanes or threads, splitting, and running the leaves.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use gpustd_libc::heap;
use gpustd_libc::kernel::MAX_SHARES;
use gpustd_libc::kernel::pool::{Brake, is_pool_lane};
use gpustd_libc::profile::Span;

use crate::auto::MaybeSend;
use crate::grid::{self, Order, Shared};
use crate::outcome::resume;
use crate::pool::{self, Pool};
use crate::supervise::{self, Leaves};
use crate::tree::{Part, Tree};
use crate::weight;

/// The levels that one launch splits. Each lane makes up to 15 splits, which take about as long as
/// the launch itself.
const STAGE: u32 = 4;

/// At most. More even out uneven items, but each costs a split and a reduction.
const LEAVES_PER_LANE: usize = 4;

/// Gives the part back if rayon should run it on threads. `threads` starts the pool, and counts them.
#[inline]
pub fn drive<P: Part>(part: P, threads: fn() -> usize) -> Result<P::Result, P> {
    match is_pool_lane() {
        // The lanes around this one fill the device already.
        true => Ok(part.fold()),
        false => drive_from_thread(part, threads()),
    }
}

#[inline(never)]
#[unsafe(link_section = ".gpustd.thread")]
fn drive_from_thread<P: Part>(part: P, threads: usize) -> Result<P::Result, P> {
    let most: usize = part
        .most_leaves()
        .unwrap_or(usize::MAX)
        .min(weight::most_leaves(Tree::<P>::LEAF_BYTES));
    let may_move: bool = P::Reducer::IS_SEND && most > threads;
    let Some(pool) = pool::for_kernel(grid::kernel::<Tree<P>>()).filter(|_| may_move) else {
        return Err(part);
    };
    let _span = Span::new("a parallel iterator");
    let depth: u32 = depth(most);
    // SAFETY: the reducers are `Send`. Each stage splits each node of one level once, and the leaves
    // run after the last. Once they all have, the root has its result.
    let outcome = unsafe {
        let tree: Tree<P> = Tree::new(part, depth);
        let split = |node: usize, top: u32, bottom: u32| tree.split(node, top, bottom);
        let has_many: bool = split_in_stages(depth, &tree.floor, threads, &split);
        let floor: u32 = tree.floor.load(Relaxed);
        if has_many {
            let brake = Brake::new(&tree.marks, 1 << floor, heap::free_bytes());
            let leaves = Leaves {
                order: Order::new(&tree, 1 << (depth - floor), Some(&brake)),
                run: &|leaf| run_on_thread(&tree, leaf),
                is_done: &tree.is_done,
            };
            supervise::run(pool, &leaves, threads);
        } else {
            let run = |leaf: usize| share_on_threads(&tree, leaf);
            run_few(pool, &tree.marks, floor, &run);
        }
        tree.take(0)
    };
    Ok(outcome.unwrap_or_else(|payload| resume(payload)))
}

/// # Safety
///
/// As [`Tree::run_leaf`].
#[inline(never)]
#[unsafe(link_section = ".gpustd.thread")]
unsafe fn run_on_thread<P: Part>(tree: &Tree<P>, leaf: usize) {
    // SAFETY: the caller's promise.
    unsafe { grid::run_item(tree, leaf) }
}

/// # Safety
///
/// As [`Tree::run_leaf`].
#[inline(never)]
#[unsafe(link_section = ".gpustd.thread")]
unsafe fn share_on_threads<P: Part>(tree: &Tree<P>, leaf: usize) {
    // SAFETY: the caller's promise.
    unsafe { tree.run_leaf(leaf, P::fold_on_threads) }
}

fn depth(most_leaves: usize) -> u32 {
    let deepest: u32 = (grid::lanes() * LEAVES_PER_LANE)
        .min(MAX_SHARES as usize)
        .ilog2();
    most_leaves.min(1 << deepest).next_power_of_two().ilog2()
}

/// Calls `split(node, top, bottom)` for each node of every few levels, until one does not reach its
/// bottom. Returns whether there are more leaves than `threads`.
fn split_in_stages(
    depth: u32,
    floor: &AtomicU32,
    threads: usize,
    split: &(dyn Fn(usize, u32, u32) -> usize + Sync),
) -> bool {
    let (leaves, mut top) = (AtomicUsize::new(1), depth);
    while top != 0 && floor.load(Relaxed) == top {
        // The short stage is the first, which the caller does alone.
        let bottom: u32 = (top - 1) / STAGE * STAGE;
        let split_node = |node: usize| {
            let more: usize = split(node, top, bottom);
            if leaves.load(Relaxed) <= threads {
                leaves.fetch_add(more, Relaxed);
            }
        };
        // SAFETY: a split catches its own panic.
        unsafe { grid::each(&Shared(&split_node), 1 << (depth - top)) };
        top = bottom;
    }
    leaves.into_inner() > threads
}

/// Gives each leaf to the pool's threads, which may split it further.
fn run_few(pool: &Pool, marks: &[AtomicU32], floor: u32, run: &(dyn Fn(usize) + Sync)) {
    let is_leaf = |&leaf: &usize| marks[leaf << floor].load(Relaxed) != 0;
    let leaves: Vec<usize> = (0..marks.len() >> floor).filter(is_leaf).collect();
    supervise::share(pool, 0..leaves.len(), 1, &|range| run(leaves[range.start]));
}

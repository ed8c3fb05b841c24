//! The tree of a parallel iterator's parts: split from the root, and reduced from the leaves.
//!
//! It lies in one array. A node at some *level* covers two to that power cells, and its part or result
//! is in the first of them. So a left child replaces its parent, and the parent's reducer can wait in the
//! cell of the right child. Of two siblings, the one that finishes second reduces their results.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, fence};

use gpustd_libc::company::{self, Stage};
use gpustd_libc::futex;
use gpustd_libc::kernel::pool::Brake;

use crate::grid::Items;
use crate::outcome::{Outcome, both, catch};

/// A producer with its consumer.
pub trait Part: Send + Sized {
    type Reducer;
    type Result: Send;

    /// The most leaves that splitting can give, if that is known.
    fn most_leaves(&self) -> Option<usize>;

    /// The halves, or the part itself if it is too small or no longer wanted.
    fn split(self) -> Result<(Self, Self, Self::Reducer), Self>;

    fn fold(self) -> Self::Result;

    /// As [`Self::fold`], but the pool's threads may share the work.
    fn fold_on_threads(self) -> Self::Result;

    fn reduce(reducer: Self::Reducer, left: Self::Result, right: Self::Result) -> Self::Result;
}

enum Content<P: Part> {
    Part(P),
    Done(Outcome<P::Result>),
}

struct Cell<P: Part> {
    content: UnsafeCell<MaybeUninit<Content<P>>>,
    reducer: UnsafeCell<MaybeUninit<P::Reducer>>,
}

/// In a cell's mark, one more than its node's level. Zero if no node starts there.
const LEVEL: u32 = 0xff;
/// The leaf has been taken.
const CLAIMED: u32 = 1 << 8;
/// One child of the node whose reducer is here has its result.
const HALF_DONE: u32 = 1 << 9;

/// Once made, it must be run to its end: it drops no part and no result.
pub struct Tree<P: Part> {
    cells: Box<[MaybeUninit<Cell<P>>]>,
    pub marks: Box<[AtomicU32]>,
    /// The lowest level that holds a node. Leaves are numbered as the nodes of that level are.
    pub floor: AtomicU32,
    /// Becomes 1 when the root has its result.
    pub is_done: AtomicU32,
}

// SAFETY: one thread at a time has each cell. Parts and results are `Send`, and so are the reducers by
// the promise of `new`.
unsafe impl<P: Part> Sync for Tree<P> {}

impl<P: Part> Tree<P> {
    pub const LEAF_BYTES: usize = size_of::<Cell<P>>() + size_of::<AtomicU32>();

    /// # Safety
    ///
    /// The reducers may be sent to other threads.
    pub unsafe fn new(root: P, depth: u32) -> Self {
        let tree = Self {
            cells: Box::new_uninit_slice(1 << depth),
            // SAFETY: zero is an atomic's value.
            marks: unsafe { Box::new_zeroed_slice(1 << depth).assume_init() },
            floor: AtomicU32::new(depth),
            is_done: AtomicU32::new(0),
        };
        // SAFETY: no one else has the tree.
        unsafe { tree.place(0, depth, root) };
        tree
    }

    #[inline(always)]
    unsafe fn cell(&self, index: usize) -> &Cell<P> {
        // SAFETY: the caller's index is a node's, and a cell's fields may be uninitialised.
        unsafe { self.cells.get_unchecked(index).assume_init_ref() }
    }

    #[inline(always)]
    unsafe fn content(&self, index: usize) -> *mut Content<P> {
        // SAFETY: as `cell`.
        unsafe { self.cell(index).content.get().cast() }
    }

    #[inline(always)]
    unsafe fn reducer(&self, index: usize) -> *mut P::Reducer {
        // SAFETY: as `cell`.
        unsafe { self.cell(index).reducer.get().cast() }
    }

    #[inline(always)]
    unsafe fn mark(&self, index: usize) -> &AtomicU32 {
        // SAFETY: as `cell`.
        unsafe { self.marks.get_unchecked(index) }
    }

    #[inline(always)]
    unsafe fn place(&self, index: usize, level: u32, part: P) {
        // SAFETY: the caller has this cell to itself, and its content has been moved out.
        unsafe {
            self.content(index).write(Content::Part(part));
            self.mark(index).as_ptr().write(level + 1);
        }
    }

    /// Splits node `number` of level `top` down to level `bottom`. Returns how many splits there were.
    ///
    /// # Safety
    ///
    /// No one else uses that node's cells, and no leaf has run. Nothing is split below `top` yet.
    #[inline(never)]
    pub unsafe fn split(&self, number: usize, top: u32, bottom: u32) -> usize {
        let mut splits: usize = 0;
        for level in (bottom + 1..=top).rev() {
            let before: usize = splits;
            for node in number << (top - level)..(number + 1) << (top - level) {
                // SAFETY: the caller's promise.
                splits += usize::from(unsafe { self.split_once(node << level, level) });
            }
            if splits == before {
                break;
            }
            if self.floor.load(Relaxed) >= level {
                self.floor.fetch_min(level - 1, Relaxed);
            }
        }
        splits
    }

    #[inline(always)]
    unsafe fn split_once(&self, index: usize, level: u32) -> bool {
        // SAFETY: the promise of `split`. Only a part has been placed at a level that is yet to be split.
        unsafe {
            if self.mark(index).as_ptr().read() != level + 1 {
                return false;
            }
            let Content::Part(part) = self.content(index).read() else {
                std::hint::unreachable_unchecked()
            };
            let whole: Content<P> = match catch(|| part.split()) {
                Ok(Ok((left, right, reducer))) => {
                    let middle: usize = index + (1 << (level - 1));
                    self.place(index, level - 1, left);
                    self.place(middle, level - 1, right);
                    self.reducer(middle).write(reducer);
                    return true;
                }
                Ok(Err(part)) => Content::Part(part),
                Err(payload) => Content::Done(Err(payload)),
            };
            self.content(index).write(whole);
            false
        }
    }

    /// Folds leaf `number`, unless there is none or it has been taken, and reduces what that completes.
    ///
    /// # Safety
    ///
    /// The splitting is over, and the leaf's number is below the count of nodes at the floor.
    #[inline(always)]
    pub unsafe fn run_leaf(&self, number: usize, fold: impl FnOnce(P) -> P::Result) {
        // SAFETY: the caller's promise, and the claim gives the cell to one caller.
        unsafe {
            let index: usize = number << self.floor.as_ptr().read();
            let mark: u32 = self.mark(index).fetch_or(CLAIMED, Relaxed);
            let is_ours: bool = mark & CLAIMED == 0;
            let level: Option<u32> = (mark & LEVEL).checked_sub(1).filter(|_| is_ours);
            if level.is_some() {
                let outcome: Outcome<P::Result> = match self.content(index).read() {
                    Content::Part(part) => catch(|| fold(part)),
                    Content::Done(outcome) => outcome,
                };
                self.content(index).write(Content::Done(outcome));
            }
            // A warp's lanes reduce together, and then claim neighbouring leaves together.
            company::rest(Stage::Folded);
            if let Some(level) = level {
                self.climb(index, level);
            }
            if is_ours {
                self.mark(index).fetch_or(Brake::FINISHED, Relaxed);
            }
            company::rest(Stage::Reduced);
        }
    }

    /// The caller has put the result of this node in its cell.
    #[inline(never)]
    unsafe fn climb(&self, mut index: usize, level: u32) {
        let mut width: usize = 1 << level;
        while width < self.cells.len() {
            index &= !width;
            let middle: usize = index + width;
            // SAFETY: the node has a parent, so both children exist. The second to come has their cells.
            unsafe {
                if self.mark(middle).fetch_or(HALF_DONE, Release) & HALF_DONE == 0 {
                    return;
                }
                fence(Acquire);
                let (reducer, left, right) = (
                    self.reducer(middle).read(),
                    self.take(index),
                    self.take(middle),
                );
                let outcome: Outcome<P::Result> = catch(|| {
                    let (left, right) = both(left, right);
                    P::reduce(reducer, left, right)
                });
                self.content(index).write(Content::Done(outcome));
            }
            width *= 2;
        }
        self.is_done.store(1, Release);
        futex::wake_all(&self.is_done);
    }

    /// # Safety
    ///
    /// The cell holds a result, which is the caller's.
    #[inline(always)]
    pub unsafe fn take(&self, index: usize) -> Outcome<P::Result> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.content(index).read() {
                Content::Done(outcome) => outcome,
                Content::Part(_) => std::hint::unreachable_unchecked(),
            }
        }
    }
}

/// The items are the leaves, once the splitting is over. Each may run any number of times.
impl<P: Part> Items for Tree<P> {
    #[inline(always)]
    unsafe fn run(&self, number: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.run_leaf(number, P::fold) }
    }
}

//! The jobs on collections that a thread on a GPU gives to a grid of lanes. See `core::bulk`.
//!
//! Each function either does its whole job, or does nothing and says so.

mod shape;

use core::bulk::{Cut, Cuts, Plan, Sort, Spans, is_heap_open, is_open};
use core::clone::TrivialClone;
use core::{mem, ptr};

use shape::Shaped;

use crate::alloc::Allocator;
use crate::string::String;
use crate::vec::Vec;

/// A thread handles fewer values than this faster than it launches the grids.
const FEWEST: usize = 512;

unsafe extern "C" {
    #[link_name = "gpustd.bulk.count_pieces"]
    fn count_pieces(cuts: &Cuts, plan: &mut Plan);
    #[link_name = "gpustd.bulk.write_pieces"]
    fn write_pieces(cuts: &Cuts, plan: &Plan, pieces: *mut u8);
    #[link_name = "gpustd.bulk.measure_join"]
    fn measure_join(pieces: &Spans, separator_bytes: usize, plan: &mut Plan);
    #[link_name = "gpustd.bulk.write_join"]
    fn write_join(
        pieces: &Spans,
        separator: *const u8,
        separator_bytes: usize,
        plan: &Plan,
        result: *mut u8,
    );
    #[link_name = "gpustd.bulk.clone_all"]
    fn clone_all(originals: &Spans, clones: *mut u8) -> bool;
    #[link_name = "gpustd.bulk.drop_all"]
    fn drop_all(owners: &Spans);
    #[link_name = "gpustd.bulk.sort_string"]
    fn sort_strings(strings: *mut u8, len: usize) -> bool;
}

/// Appends the `count` items that `write` writes. It is given null if there is no memory for them.
#[inline(always)]
unsafe fn append<T, A: Allocator>(
    target: &mut Vec<T, A>,
    count: usize,
    write: impl FnOnce(*mut u8),
) -> bool {
    let has_room: bool = target.try_reserve(count).is_ok();
    write(if has_room { target.spare_capacity_mut().as_mut_ptr().cast() } else { ptr::null_mut() });
    if has_room {
        // SAFETY: the caller's promise.
        unsafe { target.set_len(target.len() + count) };
    }
    has_room
}

/// Appends all the pieces of a text that `pieces` has yet to give.
#[inline(always)]
pub(crate) fn extend<I: Iterator, A: Allocator>(target: &mut Vec<I::Item, A>, pieces: &I) -> bool {
    #[cold]
    #[inline(never)]
    unsafe fn cut<T, A: Allocator>(target: &mut Vec<T, A>, cuts: Cuts) -> bool {
        let mut plan = Plan { table: ptr::null_mut(), total: 0 };
        // SAFETY: the caller's items are the pieces.
        unsafe {
            count_pieces(&cuts, &mut plan);
            !plan.table.is_null() && append(target, plan.total, |end| write_pieces(&cuts, &plan, end))
        }
    }
    if const { size_of::<I::Item>() == size_of::<&str>() }
        && let Some(cuts) = pieces.cuts()
    {
        // SAFETY: only an iterator over `&str` has cuts.
        return unsafe { cut(target, cuts) };
    }
    false
}

/// The items of all `pieces`, with `separator` between each two.
///
/// # Safety
///
/// A piece can be borrowed as a slice of `T`, or as a `str` if that is `u8`.
#[inline(always)]
pub(crate) unsafe fn join<S, T>(pieces: &[S], separator: &[T]) -> Option<Vec<T>> {
    #[cold]
    #[inline(never)]
    unsafe fn join<T>(pieces: Spans, separator: &[T]) -> Option<Vec<T>> {
        let (start, bytes) = (separator.as_ptr().cast(), size_of_val(separator));
        let (mut plan, mut result) = (Plan { table: ptr::null_mut(), total: 0 }, Vec::new());
        // SAFETY: the caller's items may be copied.
        let is_done: bool = unsafe {
            measure_join(&pieces, bytes, &mut plan);
            let write = |end: *mut u8| write_join(&pieces, start, bytes, &plan, end);
            !plan.table.is_null() && append(&mut result, plan.total / pieces.item_bytes, write)
        };
        is_done.then_some(result)
    }
    match S::shape() {
        Some(shape) if shape.is_copied && pieces.len() >= FEWEST && is_open() => {
            // SAFETY: a type with a shape can be borrowed only as its own items.
            unsafe { join(shape.spans(pieces.as_ptr(), pieces.len(), 1), separator) }
        }
        _ => None,
    }
}

/// Writes `count` clones: of that many originals if `step` is one, and of the first if it is zero.
///
/// # Safety
///
/// Those originals exist, and `clones` is valid for writing `count` values.
#[inline(always)]
pub(crate) unsafe fn clone<S>(first: *const S, step: usize, count: usize, clones: *mut S) -> bool {
    if const { mem::needs_drop::<S>() && size_of::<S>() <= size_of::<String>() }
        && let Some(shape) = S::shape()
        && shape.is_copied
        && count >= FEWEST
        && is_heap_open()
    {
        // SAFETY: the caller's promise.
        return unsafe { clone_all(&shape.spans(first, count, step), clones.cast()) };
    }
    false
}

/// As `drop_in_place`.
#[inline(always)]
pub(crate) unsafe fn drop_in_place<S>(values: *mut [S]) {
    if const { mem::needs_drop::<S>() && size_of::<S>() <= size_of::<String>() }
        && let Some(shape) = S::shape()
        && !shape.items_need_drop
        && values.len() >= FEWEST
        && is_heap_open()
    {
        // SAFETY: the caller gives the values up, and dropping one only frees its memory.
        return unsafe { drop_all(&shape.spans(values.cast::<S>(), values.len(), 1)) };
    }
    // SAFETY: the caller's promise.
    unsafe { ptr::drop_in_place(values) }
}

pub(crate) trait Repeat: Sized {
    /// Writes `count` clones of this value.
    ///
    /// # Safety
    ///
    /// `clones` is valid for writing that many.
    unsafe fn repeat_on_grid(&self, clones: *mut Self, count: usize) -> bool;
}

impl<T: Clone> Repeat for T {
    #[inline(always)]
    default unsafe fn repeat_on_grid(&self, clones: *mut Self, count: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe { clone(self, 0, count, clones) }
    }
}

impl<T: TrivialClone> Repeat for T {
    #[inline(always)]
    unsafe fn repeat_on_grid(&self, clones: *mut Self, count: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe { core::bulk::fill(clones, count, self) }
    }
}

#[unstable(feature = "std_internals", issue = "none")]
impl Sort for String {
    #[inline(always)]
    fn sort_on_grid(items: &mut [Self]) -> bool {
        // SAFETY: the runtime knows a string's layout and order.
        items.len() >= core::bulk::FEWEST_TO_SORT
            && is_open()
            && unsafe { sort_strings(items.as_mut_ptr().cast(), items.len()) }
    }
}

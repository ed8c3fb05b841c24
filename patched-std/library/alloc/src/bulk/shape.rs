//! The types whose values each point to a run of items, and that the runtime can therefore read.

use core::alloc::Layout;
use core::bulk::Spans;
use core::clone::TrivialClone;
use core::mem;

use crate::boxed::Box;
use crate::string::String;
use crate::vec::Vec;

// The runtime takes a `Vec` to be its capacity, its address and its length.
const _: () = {
    // SAFETY: an empty `Vec` holds three numbers.
    let words: [usize; 3] = unsafe { mem::transmute(Vec::<u32>::new()) };
    assert!(matches!(words, [0, 4, 0]) && Vec::<u32>::LEN_OFFSET == 16);
};

/// What a value's items are like.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) item: Layout,
    /// Whether cloning an item is copying it.
    pub(super) is_copied: bool,
    pub(super) items_need_drop: bool,
}

impl Shape {
    #[inline(always)]
    fn of_items<T>() -> Option<Self> {
        let (item, items_need_drop) = (Layout::new::<T>(), mem::needs_drop::<T>());
        if size_of::<T>() == 0 {
            return None;
        }
        Some(Self { item, is_copied: <T as Item>::is_copied(), items_need_drop })
    }

    /// `count` values of the shape's type, each `step` values after the one before.
    #[inline(always)]
    pub(super) fn spans<S>(self, first: *const S, count: usize, step: usize) -> Spans {
        let words: usize = size_of::<S>() / size_of::<usize>();
        let (item_bytes, item_align) = (self.item.size(), self.item.align());
        Spans { first: first.cast(), count, step: step * words, words, item_bytes, item_align }
    }
}

/// `TrivialClone` without its supertrait, on which one cannot specialise.
#[rustc_unsafe_specialization_marker]
trait Copied {}

impl<T: TrivialClone> Copied for T {}

trait Item {
    fn is_copied() -> bool;
}

impl<T> Item for T {
    #[inline(always)]
    default fn is_copied() -> bool {
        false
    }
}

impl<T: Copied> Item for T {
    #[inline(always)]
    fn is_copied() -> bool {
        true
    }
}

pub(super) trait Shaped {
    fn shape() -> Option<Shape>;
}

impl<S> Shaped for S {
    #[inline(always)]
    default fn shape() -> Option<Shape> {
        None
    }
}

macro_rules! shapes {
    ($([$($parameter:ident)?] $value:ty: $item:ty;)*) => {$(
        impl<$($parameter)?> Shaped for $value {
            #[inline(always)]
            fn shape() -> Option<Shape> {
                Shape::of_items::<$item>()
            }
        }
    )*};
}

shapes! {
    [] &str: u8;
    [] String: u8;
    [] Box<str>: u8;
    [T] &[T]: T;
    [T] Vec<T>: T;
    [T] Box<[T]>: T;
}

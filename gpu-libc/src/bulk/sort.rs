//! Sorting integers and texts, whose comparison is none of the program's code.

use super::each::{Items, each};
use super::scratch;
use crate::mem;
use crate::merge::{self, Pass};
use crate::profile::Span;

trait Key: Copy {
    fn is_less(&self, other: &Self) -> bool;
}

/// A value whose last two words are the address and the length of a text.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text<const WORDS: usize>([usize; WORDS]);

impl<const WORDS: usize> Key for Text<WORDS> {
    #[inline(always)]
    fn is_less(&self, other: &Self) -> bool {
        let start = |text: &Self| core::ptr::with_exposed_provenance::<u8>(text.0[WORDS - 2]);
        let (len, other_len) = (self.0[WORDS - 1], other.0[WORDS - 1]);
        // SAFETY: both texts have that many bytes.
        let order: i32 = unsafe { mem::compare(start(self), start(other), len.min(other_len)) };
        order < 0 || order == 0 && len < other_len
    }
}

impl<K: Key> Items for Pass<K> {
    #[inline(always)]
    unsafe fn run(&self, tile: usize) {
        // SAFETY: the caller's promise. Keys have an order, so no tile fails.
        unsafe { self.run_tile(tile, &K::is_less) };
    }
}

/// Returns false, having done nothing, if there is no memory for a second copy.
#[inline(always)]
unsafe fn sort<K: Key>(keys: *mut K, len: usize) -> bool {
    let _span = Span::new("std: sorting");
    let spare: *mut K = scratch::take(len);
    let taken: *mut usize = scratch::take(merge::tiles(len));
    // SAFETY: the caller passes a slice, and each pass runs all its tiles.
    unsafe {
        let has_sorted: bool = !spare.is_null()
            && !taken.is_null()
            && merge::sort(keys, len, spare, taken, |pass| {
                each(pass, merge::tiles(len));
                true
            });
        scratch::give(spare, len);
        scratch::give(taken, merge::tiles(len));
        has_sorted
    }
}

macro_rules! export {
    ($name:expr, $key:ty) => {
        const _: () = {
            #[unsafe(export_name = concat!("gpustd.bulk.sort_", $name))]
            unsafe extern "C" fn export(keys: *mut $key, len: usize) -> bool {
                // SAFETY: the caller passes a slice.
                unsafe { sort(keys, len) }
            }
        };
    };
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        impl Key for $integer {
            #[inline(always)]
            fn is_less(&self, other: &Self) -> bool {
                self < other
            }
        }

        export!(stringify!($integer), $integer);
    )*};
}

integers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);
export!("str", Text<2>);
export!("string", Text<3>);

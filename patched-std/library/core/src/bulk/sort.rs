//! Sorting the types whose order the runtime knows.

use super::is_open;

/// A thread sorts fewer items than this faster than it launches the passes.
pub const FEWEST_TO_SORT: usize = 4096;

/// A type that a grid may be able to sort.
pub trait Sort: Sized {
    /// Sorts stably, or does nothing and returns false.
    fn sort_on_grid(items: &mut [Self]) -> bool;
}

impl<T> Sort for T {
    #[inline(always)]
    default fn sort_on_grid(_: &mut [Self]) -> bool {
        false
    }
}

macro_rules! sorted_as {
    ($($symbol:literal: $($item:ty),+;)*) => {$(
        const _: () = {
            unsafe extern "C" {
                #[link_name = $symbol]
                fn sort(items: *mut u8, len: usize) -> bool;
            }
            $(impl Sort for $item {
                #[inline(always)]
                fn sort_on_grid(items: &mut [Self]) -> bool {
                    // SAFETY: the runtime's type has the same layout and order.
                    items.len() >= FEWEST_TO_SORT
                        && is_open()
                        && unsafe { sort(items.as_mut_ptr().cast(), items.len()) }
                }
            })+
        };
    )*};
}

sorted_as! {
    "gpustd.bulk.sort_u8": u8, bool;
    "gpustd.bulk.sort_u16": u16;
    "gpustd.bulk.sort_u32": u32, char;
    "gpustd.bulk.sort_u64": u64, usize;
    "gpustd.bulk.sort_u128": u128;
    "gpustd.bulk.sort_i8": i8;
    "gpustd.bulk.sort_i16": i16;
    "gpustd.bulk.sort_i32": i32;
    "gpustd.bulk.sort_i64": i64, isize;
    "gpustd.bulk.sort_i128": i128;
    "gpustd.bulk.sort_str": &str, &[u8];
}

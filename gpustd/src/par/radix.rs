//! Sorting numbers by their bytes, the lowest first.

use crate::device::Word;

/// Sorts numbers. A GPU does so by their bytes, without comparing them. It needs memory for a second copy.
///
/// Floats come in the order of `total_cmp`: -0.0 before 0.0, and NaNs at the ends.
///
/// ```
/// let mut readings = [2.5, -1.0, 0.0];
/// gpustd::par::radix_sort(&mut readings);
/// assert_eq!(readings, [-1.0, 0.0, 2.5]);
/// ```
#[track_caller]
pub fn radix_sort<T: Word + Send + Sync>(numbers: &mut [T]) {
    let _span = super::engine::Span::of_caller("par::radix_sort");
    sort_from(numbers, 0);
}

/// The numbers are already in the order of their bits below `_lowest_bit`, which is a multiple of 8.
pub(super) fn sort_from<T: Word + Send + Sync>(numbers: &mut [T], _lowest_bit: u32) {
    #[cfg(target_os = "cuda")]
    if super::tiles::radix_sort(numbers, _lowest_bit) {
        return;
    }
    super::sort::sort_by_key(numbers, |number| number.rank());
}

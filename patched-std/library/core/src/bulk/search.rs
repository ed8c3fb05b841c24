//! How far a search of a long text can skip. Zero is always a true answer.

use super::{LEAST_BYTES, is_open};
use crate::intrinsics::const_eval_select;

/// Lanes try a needle at every place, so a longer one could take too long.
const LONGEST_NEEDLE: usize = 64;

mod runtime {
    unsafe extern "C" {
        #[link_name = "gpustd.bulk.before_byte"]
        pub(super) fn before_byte(text: *const u8, len: usize, byte: u8) -> usize;
        #[link_name = "gpustd.bulk.after_byte"]
        pub(super) fn after_byte(text: *const u8, len: usize, byte: u8) -> usize;
        #[link_name = "gpustd.bulk.before_needle"]
        pub(super) fn before_needle(
            text: *const u8,
            len: usize,
            needle: *const u8,
            needle_len: usize,
        ) -> usize;
        #[link_name = "gpustd.bulk.ascii"]
        pub(super) fn ascii(text: *const u8, len: usize) -> usize;
        #[link_name = "gpustd.bulk.utf8"]
        pub(super) fn utf8(text: *const u8, len: usize) -> usize;
    }
}

#[inline(always)]
fn is_long(len: usize) -> bool {
    len >= LEAST_BYTES && is_open()
}

/// So many bytes from `start` on are not `byte`.
#[inline(always)]
pub(crate) fn before_byte(text: &[u8], start: usize, byte: u8) -> usize {
    match text.get(start..) {
        // SAFETY: it only reads the text.
        Some(rest) if is_long(rest.len()) => unsafe {
            runtime::before_byte(rest.as_ptr(), rest.len(), byte)
        },
        _ => 0,
    }
}

/// So many bytes before `end` are not `byte`.
#[inline(always)]
pub(crate) fn after_byte(text: &[u8], end: usize, byte: u8) -> usize {
    match end <= text.len() && is_long(end) {
        // SAFETY: it only reads the text.
        true => unsafe { runtime::after_byte(text.as_ptr(), end, byte) },
        false => 0,
    }
}

/// `needle` starts at none of so many places from `start` on.
#[inline(always)]
pub(crate) fn before_needle(text: &[u8], start: usize, needle: &[u8]) -> usize {
    match text.get(start..) {
        // SAFETY: it only reads the two, and the needle is the shorter.
        Some(rest) if matches!(needle.len(), 1..=LONGEST_NEEDLE) && is_long(rest.len()) => unsafe {
            runtime::before_needle(rest.as_ptr(), rest.len(), needle.as_ptr(), needle.len())
        },
        _ => 0,
    }
}

/// So many bytes at the start are ASCII.
#[inline(always)]
pub(crate) fn ascii(text: &[u8]) -> usize {
    // SAFETY: it only reads the text.
    if is_long(text.len()) { unsafe { runtime::ascii(text.as_ptr(), text.len()) } } else { 0 }
}

/// So many bytes at the start are whole characters of UTF-8.
#[inline(always)]
#[rustc_allow_const_fn_unstable(const_eval_select)] // either answer gives callers the same result
#[rustc_const_stable_indirect]
pub(crate) const fn utf8(text: &[u8]) -> usize {
    const_eval_select!(
        @capture { text: &[u8] } -> usize:
        if const {
            0
        } else {
            // SAFETY: it only reads the text.
            if is_long(text.len()) { unsafe { runtime::utf8(text.as_ptr(), text.len()) } } else { 0 }
        }
    )
}

//! Finding the first place in a long text at which some test holds.
//!
//! Each function returns how many places can be skipped. std's own code goes on from there, and so
//! gives the result that it always gave.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::abi::{LEAST_BYTES, NEAR_BYTES};
use super::each::{Items, each};
use super::gate::is_open;
use crate::mem::{self, word};
use crate::profile::Span;

/// The places of one item: two words.
const BLOCK: usize = 16;

const LOW_BITS: u64 = u64::MAX / 255;
const HIGH_BITS: u64 = LOW_BITS << 7;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    /// The byte is `other`.
    Byte,
    /// The same, with places counted from the end.
    ByteFromEnd,
    /// The needle at `other` starts here.
    Needle,
    /// The byte differs from that of the text at `other`.
    Differs,
    NotAscii,
    /// A malformed character starts here, or a continuation that belongs to no character.
    NotUtf8,
}

#[derive(Clone, Copy)]
struct Search {
    test: Test,
    text: usize,
    places: usize,
    other: usize,
    needle_len: usize,
    /// The first place found so far, or the number of places.
    first: *const AtomicUsize,
}

#[inline(always)]
fn holds_byte(word: u64, byte: u8) -> bool {
    let differences: u64 = word ^ (u64::from(byte) * LOW_BITS);
    differences.wrapping_sub(LOW_BITS) & !differences & HIGH_BITS != 0
}

#[inline(always)]
fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

impl Search {
    #[inline(always)]
    fn new(test: Test, text: *const u8, places: usize, other: usize) -> Self {
        Self {
            test,
            text: text.expose_provenance(),
            places,
            other,
            needle_len: 0,
            first: core::ptr::null(),
        }
    }

    /// False if the test holds at none of the eight places from `place` on, all of which exist.
    #[inline(always)]
    unsafe fn may_hold(&self, place: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            let offset: usize = match self.test {
                Test::ByteFromEnd => self.places - place - 8,
                _ => place,
            };
            let bytes: u64 = word::load(self.text + offset, 8);
            match self.test {
                Test::Byte | Test::ByteFromEnd => holds_byte(bytes, self.other as u8),
                Test::Needle => holds_byte(bytes, word::read(self.other)),
                Test::Differs => bytes != word::load(self.other + offset, 8),
                Test::NotAscii | Test::NotUtf8 => bytes & HIGH_BITS != 0,
            }
        }
    }

    #[inline(always)]
    unsafe fn holds(&self, place: usize) -> bool {
        // SAFETY: the place exists, and a needle that starts there lies within the text.
        unsafe {
            let byte = |place: usize| word::read::<u8>(self.text + place);
            let other = |place: usize| word::read::<u8>(self.other + place);
            match self.test {
                Test::Byte => byte(place) == self.other as u8,
                Test::ByteFromEnd => byte(self.places - 1 - place) == self.other as u8,
                Test::Needle => (0..self.needle_len).all(|step| byte(place + step) == other(step)),
                Test::Differs => byte(place) != other(place),
                Test::NotAscii => !byte(place).is_ascii(),
                Test::NotUtf8 => !self.is_utf8(place),
            }
        }
    }

    /// If this holds at every place before some other, the text up to there is valid.
    #[inline(always)]
    unsafe fn is_utf8(&self, place: usize) -> bool {
        // Outside the text, it reads as ASCII.
        let near = |step: isize| match place.wrapping_add_signed(step) {
            // SAFETY: the place exists.
            place if place < self.places => unsafe { word::read::<u8>(self.text + place) },
            _ => 0,
        };
        let (seconds, more): (core::ops::RangeInclusive<u8>, u8) = match near(0) {
            0x00..=0x7F => return true,
            0x80..=0xBF => {
                return near(-1) >= 0xC0
                    || is_continuation(near(-1))
                        && (near(-2) >= 0xE0 || is_continuation(near(-2)) && near(-3) >= 0xF0);
            }
            0xC2..=0xDF => (0x80..=0xBF, 0),
            0xE0 => (0xA0..=0xBF, 1),
            0xED => (0x80..=0x9F, 1),
            0xE1..=0xEF => (0x80..=0xBF, 1),
            0xF0 => (0x90..=0xBF, 2),
            0xF1..=0xF3 => (0x80..=0xBF, 2),
            0xF4 => (0x80..=0x8F, 2),
            _ => return false,
        };
        seconds.contains(&near(1))
            && (more < 1 || is_continuation(near(2)))
            && (more < 2 || is_continuation(near(3)))
    }

    /// Notes the block's first place at which the test holds, if there is one.
    #[inline(always)]
    unsafe fn is_clear(&self, block: usize) -> bool {
        let (start, end) = (block * BLOCK, self.places.min((block + 1) * BLOCK));
        // SAFETY: the places exist, and `first` outlives the search.
        unsafe {
            if end - start == BLOCK && !(self.may_hold(start) | self.may_hold(start + 8)) {
                return true;
            }
            let found: Option<usize> = (start..end).find(|&place| self.holds(place));
            found
                .map(|place| (*self.first).fetch_min(place, Relaxed))
                .is_none()
        }
    }

    /// The first place, or the number of places. The thread looks at the first `near` by itself.
    #[inline(always)]
    unsafe fn find(mut self, near: usize) -> usize {
        let first = AtomicUsize::new(self.places);
        self.first = &raw const first;
        let blocks: usize = self.places.div_ceil(BLOCK);
        // SAFETY: the caller's text has the places.
        unsafe { look(&self, blocks.min(near / BLOCK), blocks) };
        first.into_inner()
    }
}

#[inline(never)]
unsafe fn look(search: &Search, near: usize, blocks: usize) {
    let search: Search = *search;
    // SAFETY: the promise of `find`. An item may run twice.
    unsafe {
        if (0..near).all(|block| search.is_clear(block)) {
            let _span = Span::new("std: searching, comparing or validating bytes");
            each(search, blocks);
        }
    }
}

impl Items for Search {
    #[inline(always)]
    unsafe fn run(&self, block: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.is_clear(block) };
    }

    #[inline(always)]
    fn is_needless(&self, block: usize) -> bool {
        // SAFETY: `first` outlives the search.
        block * BLOCK >= unsafe { (*self.first).load(Relaxed) }
    }
}

#[unsafe(export_name = "gpustd.bulk.before_byte")]
unsafe extern "C" fn before_byte(text: *const u8, len: usize, byte: u8) -> usize {
    // SAFETY: the caller passes a slice.
    unsafe { Search::new(Test::Byte, text, len, byte.into()).find(0) }
}

#[unsafe(export_name = "gpustd.bulk.after_byte")]
unsafe extern "C" fn after_byte(text: *const u8, len: usize, byte: u8) -> usize {
    // SAFETY: the caller passes a slice.
    unsafe { Search::new(Test::ByteFromEnd, text, len, byte.into()).find(0) }
}

/// The needle is not empty, and no longer than the text.
#[unsafe(export_name = "gpustd.bulk.before_needle")]
unsafe extern "C" fn before_needle(
    text: *const u8,
    len: usize,
    needle: *const u8,
    needle_len: usize,
) -> usize {
    let places: usize = len - needle_len + 1;
    let search = Search::new(Test::Needle, text, places, needle.expose_provenance());
    // SAFETY: the caller passes two slices.
    unsafe {
        Search {
            needle_len,
            ..search
        }
        .find(0)
    }
}

#[unsafe(export_name = "gpustd.bulk.ascii")]
unsafe extern "C" fn ascii(text: *const u8, len: usize) -> usize {
    // SAFETY: the caller passes a slice.
    unsafe { Search::new(Test::NotAscii, text, len, 0).find(NEAR_BYTES) }
}

#[unsafe(export_name = "gpustd.bulk.utf8")]
unsafe extern "C" fn utf8(text: *const u8, len: usize) -> usize {
    // SAFETY: the caller passes a slice.
    unsafe { Search::new(Test::NotUtf8, text, len, 0).find(NEAR_BYTES) }
}

/// `memcmp` for code that a thread may run. The linker chooses it.
#[unsafe(export_name = "gpustd.bulk.compare")]
unsafe extern "C" fn compare(left: *const u8, right: *const u8, len: usize) -> i32 {
    #[cold]
    #[inline(never)]
    unsafe fn equal(left: *const u8, right: *const u8, len: usize) -> usize {
        // SAFETY: the contract of `memcmp`.
        unsafe { Search::new(Test::Differs, left, len, right.expose_provenance()).find(NEAR_BYTES) }
    }
    // SAFETY: the contract of `memcmp`.
    unsafe {
        let same: usize = match len >= LEAST_BYTES && is_open() {
            true => equal(left, right, len),
            false => 0,
        };
        mem::compare(left.add(same), right.add(same), len - same)
    }
}

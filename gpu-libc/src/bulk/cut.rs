//! Cutting a long text into all its lines, words or fields at once.
//!
//! Whether a piece starts or ends at some place shows in the few bytes around it. So one pass counts the
//! pieces that start in each tile, and another writes each start and end where it belongs.

use super::abi::{Cuts, Plan, Rule};
use super::each::{Items, each};
use super::{scratch, sums};
use crate::mem::word;
use crate::profile::Span;

/// The places of one item. The text's end is a place too.
const TILE: usize = 128;

#[derive(Clone, Copy)]
struct Pass {
    cuts: Cuts,
    table: *mut usize,
    /// Each piece's address, and that of its end. Null while counting.
    pieces: *mut [usize; 2],
}

impl Cuts {
    #[inline(always)]
    fn tiles(&self) -> usize {
        self.len / TILE + 1
    }

    #[inline(always)]
    unsafe fn byte(&self, place: usize) -> u8 {
        // SAFETY: the caller's place is in the text.
        unsafe { self.text.add(place).read() }
    }

    /// Whether a separator starts at `place`, which may lie outside the text.
    #[inline(always)]
    fn is_separator(&self, place: usize) -> bool {
        let len: usize = self.separator_len;
        // SAFETY: only bytes of the text are read.
        unsafe {
            place < self.len
                && self.byte(place) == self.separator as u8
                && len <= self.len - place
                && (word::load(self.text.expose_provenance() + place, len) ^ self.separator)
                    << (64 - 8 * len)
                    == 0
        }
    }

    /// Whether the byte at `place`, which may lie outside the text, is part of a word.
    #[inline(always)]
    fn is_in_word(&self, mut place: usize) -> bool {
        // SAFETY: the text is valid UTF-8, so each character lies within it.
        unsafe {
            if place >= self.len {
                return false;
            } else if self.rule == Rule::AsciiWhitespace {
                return !self.byte(place).is_ascii_whitespace();
            }
            while self.byte(place) & 0xC0 == 0x80 {
                place -= 1;
            }
            let mut code: u32 = self.byte(place).into();
            if code >= 0x80 {
                let more: u32 = (code as u8).leading_ones() - 1;
                code &= 0x3F >> more;
                for step in 1..=more as usize {
                    code = code << 6 | u32::from(self.byte(place + step) & 0x3F);
                }
            }
            !char::from_u32_unchecked(code).is_whitespace()
        }
    }

    /// Whether a piece starts at `place`, and where one ends that is seen to end there.
    #[inline(always)]
    fn events(&self, place: usize) -> (bool, Option<usize>) {
        if matches!(self.rule, Rule::Whitespace | Rule::AsciiWhitespace) {
            let (before, here) = (
                self.is_in_word(place.wrapping_sub(1)),
                self.is_in_word(place),
            );
            return (here && !before, (before && !here).then_some(place));
        }
        let follows: bool = place == 0 || self.is_separator(place.wrapping_sub(self.separator_len));
        if place == self.len {
            let starts: bool = follows && self.rule == Rule::Separator;
            return (starts, (starts || !follows).then_some(place));
        }
        let end: Option<usize> = self.is_separator(place).then(|| {
            // SAFETY: a piece that does not start here has the byte before.
            let has_return = || unsafe { self.byte(place - 1) } == b'\r';
            place - usize::from(self.rule == Rule::Lines && !follows && has_return())
        });
        (follows, end)
    }
}

impl Items for Pass {
    #[inline(always)]
    unsafe fn run(&self, tile: usize) {
        let (is_counting, text) = (self.pieces.is_null(), self.cuts.text.expose_provenance());
        // SAFETY: the table has an entry for each tile, and there is room for the pieces that were counted.
        // Each word of a piece is written at one place alone.
        unsafe {
            let mut started: usize = match is_counting {
                true => 0,
                false => sums::before(self.table, tile),
            };
            for place in tile * TILE..(self.cuts.len + 1).min((tile + 1) * TILE) {
                let (starts, end) = self.cuts.events(place);
                started += usize::from(starts);
                if starts && !is_counting {
                    (*self.pieces.add(started - 1))[0] = text + place;
                }
                if let Some(end) = end.filter(|_| !is_counting) {
                    (*self.pieces.add(started - 1))[1] = text + end;
                }
            }
            if is_counting {
                self.table.add(tile).write(started);
            }
        }
    }
}

/// An item turns the end of a piece into its length.
#[derive(Clone, Copy)]
struct Lengths(*mut [usize; 2]);

impl Items for Lengths {
    #[inline(always)]
    unsafe fn run(&self, index: usize) {
        // SAFETY: the piece has been written, and is this item's alone.
        let [start, end] = unsafe { &mut *self.0.add(index) };
        *end -= *start;
    }
}

#[unsafe(export_name = "gpustd.bulk.count_pieces")]
unsafe extern "C" fn count_pieces(cuts: &Cuts, plan: &mut Plan) {
    let _span = Span::new("std: cutting a text");
    plan.table = scratch::take(cuts.tiles());
    if !plan.table.is_null() {
        let pass = Pass {
            cuts: *cuts,
            table: plan.table,
            pieces: core::ptr::null_mut(),
        };
        // SAFETY: the caller passes a text, and the pass fills the table.
        unsafe {
            each(pass, cuts.tiles());
            plan.total = sums::accumulate(plan.table, cuts.tiles());
        }
    }
}

/// Writes the planned number of `&str`, unless `pieces` is null.
#[unsafe(export_name = "gpustd.bulk.write_pieces")]
unsafe extern "C" fn write_pieces(cuts: &Cuts, plan: &Plan, pieces: *mut [usize; 2]) {
    let _span = Span::new("std: cutting a text");
    let pass = Pass {
        cuts: *cuts,
        table: plan.table,
        pieces,
    };
    // SAFETY: the plan is for these cuts, and the caller has made room.
    unsafe {
        if !pieces.is_null() {
            each(pass, cuts.tiles());
            each(Lengths(pieces), plan.total);
        }
        scratch::give(plan.table, cuts.tiles());
    }
}

//! `concat` and `join` of many pieces.

use core::sync::atomic::AtomicUsize;

use super::abi::{Plan, Spans};
use super::each::{Items, each};
use super::long_copies::LongCopies;
use super::{scratch, sums};
use crate::profile::Span;

/// An item is a piece, with the separator after it unless it is the last.
#[derive(Clone, Copy)]
struct Pass {
    pieces: Spans,
    separator: usize,
    separator_bytes: usize,
    table: *mut usize,
    /// Zero while measuring.
    result: usize,
    copies: LongCopies,
}

impl Items for Pass {
    #[inline(always)]
    unsafe fn run(&self, index: usize) {
        let more: usize = match index + 1 == self.pieces.count {
            true => 0,
            false => self.separator_bytes,
        };
        // SAFETY: the table has an entry for each piece, and the result has room for their sum.
        unsafe {
            let (address, len) = self.pieces.get(index);
            let bytes: usize = len * self.pieces.item_bytes;
            if self.result == 0 {
                return self.table.add(index).write(bytes + more);
            }
            let start: usize = self.result + sums::before(self.table, index);
            self.copies.copy(start, address, bytes);
            self.copies.copy(start + bytes, self.separator, more);
        }
    }
}

#[inline(never)]
unsafe fn run(pieces: &Spans, separator: (usize, usize), table: *mut usize, result: usize) {
    let last = AtomicUsize::new(0);
    let pass = Pass {
        pieces: *pieces,
        separator: separator.0,
        separator_bytes: separator.1,
        table,
        result,
        copies: LongCopies::new(&last, pieces.count),
    };
    // SAFETY: the caller's promise.
    unsafe {
        each(pass, pieces.count);
        pass.copies.finish();
    }
}

/// The plan's total is in bytes, and saturates.
#[unsafe(export_name = "gpustd.bulk.measure_join")]
unsafe extern "C" fn measure_join(pieces: &Spans, separator_bytes: usize, plan: &mut Plan) {
    let _span = Span::new("std: joining pieces");
    plan.table = scratch::take(pieces.count);
    if !plan.table.is_null() {
        // SAFETY: the caller passes a slice, and the pass fills the table.
        unsafe {
            run(pieces, (0, separator_bytes), plan.table, 0);
            plan.total = sums::accumulate(plan.table, pieces.count);
        }
    }
}

/// Writes the planned number of bytes, unless `result` is null.
#[unsafe(export_name = "gpustd.bulk.write_join")]
unsafe extern "C" fn write_join(
    pieces: &Spans,
    separator: *const u8,
    separator_bytes: usize,
    plan: &Plan,
    result: *mut u8,
) {
    let _span = Span::new("std: joining pieces");
    let separator: (usize, usize) = (separator.expose_provenance(), separator_bytes);
    // SAFETY: the plan is for these pieces, and the caller has made room.
    unsafe {
        if !result.is_null() {
            run(pieces, separator, plan.table, result.expose_provenance());
        }
        scratch::give(plan.table, pieces.count);
    }
}

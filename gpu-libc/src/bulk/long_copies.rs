//! Copies by lanes, of which a few may be too long for one. Those are left for the thread, which has help.

use core::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::copy::GRID_BYTES;
use crate::mem::Task;

/// A lane copies about this much in the time that a thread needs to make any copy.
const BYTES_PER_COPY: usize = 64;

/// A copy that is left. It lies at the start of its own destination.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Note {
    next: usize,
    source: usize,
    length: usize,
}

#[derive(Clone, Copy)]
pub struct LongCopies {
    longest: usize,
    /// The destination of the last that was left, or zero.
    last: *const AtomicUsize,
}

impl LongCopies {
    /// For `count` copies. No lane then takes longer than the thread would have taken for all.
    #[inline(always)]
    pub fn new(last: &AtomicUsize, count: usize) -> Self {
        Self {
            longest: count.saturating_mul(BYTES_PER_COPY).clamp(1024, GRID_BYTES),
            last,
        }
    }

    /// # Safety
    ///
    /// As `memcpy`, until [`Self::finish`] has returned.
    #[inline(always)]
    pub unsafe fn copy(&self, destination: usize, source: usize, length: usize) {
        // SAFETY: the caller's promise. A long destination has room for a note.
        unsafe {
            if length > self.longest {
                with_exposed_provenance_mut::<Note>(destination).write(Note {
                    next: (*self.last).swap(destination, Relaxed),
                    source,
                    length,
                });
            } else if length != 0 {
                Task {
                    destination,
                    source,
                    length,
                }
                .run_alone();
            }
        }
    }

    /// # Safety
    ///
    /// The lanes have ended, and the word that was given to [`Self::new`] lives.
    #[inline(always)]
    pub unsafe fn finish(self) {
        // SAFETY: each destination in the list holds a note.
        unsafe {
            let mut destination: usize = (*self.last).load(Relaxed);
            while destination != 0 {
                let note: Note = with_exposed_provenance::<Note>(destination).read();
                with_exposed_provenance_mut::<u8>(destination)
                    .copy_from_nonoverlapping(with_exposed_provenance(note.source), note.length);
                destination = note.next;
            }
        }
    }
}

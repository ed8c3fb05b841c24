//! Telling the host when a thread's parallel calls begin and end, if the program is being profiled.

use core::panic::Location;

use crate::protocol::abi::{MARK_BEGIN, MARK_END, MARK_MAIN, MARK_PLACE};
use crate::protocol::{INLINE_BYTES, Op};
use crate::{context, hostcall};

/// A parallel call that is under way. Those that it makes itself count as part of it.
#[must_use]
pub struct Span {
    is_marked: bool,
}

impl Span {
    /// A call that the program made, at the place of the caller's caller.
    #[inline]
    #[track_caller]
    pub fn of_caller(name: &'static str) -> Self {
        let span = Self::new(name);
        if span.is_marked {
            mark_place(Location::caller());
        }
        span
    }

    /// A call whose place in the program is not known.
    #[inline]
    pub fn new(name: &'static str) -> Self {
        // SAFETY: the context is this thread's.
        let is_marked: bool = unsafe { (*context::current()).is_profiled };
        if is_marked {
            mark(MARK_BEGIN, 0, name.as_bytes());
        }
        Self { is_marked }
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if self.is_marked {
            mark(MARK_END, 0, &[]);
        }
    }
}

/// Says that the caller is the main thread.
#[inline]
pub(crate) fn mark_main() {
    // SAFETY: the context is this thread's.
    if unsafe { (*context::current()).is_profiled } {
        mark(MARK_MAIN, 0, &[]);
    }
}

#[cold]
#[inline(never)]
fn mark_place(place: &Location<'_>) {
    let file: &[u8] = place.file().as_bytes();
    let end: &[u8] = file.last_chunk::<INLINE_BYTES>().map_or(file, |end| end);
    mark(MARK_PLACE, place.line(), end);
}

#[cold]
#[inline(never)]
fn mark(kind: u64, line: u32, text: &[u8]) {
    // SAFETY: the context is this thread's.
    unsafe { (*context::current()).is_profiled = matches!(kind, MARK_MAIN | MARK_END) };
    // A profile that lacks a mark is no reason to stop the program.
    let _ = hostcall::call(Op::Mark, [kind, line.into(), 0, 0], text, &mut []);
}

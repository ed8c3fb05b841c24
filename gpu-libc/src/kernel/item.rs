//! The item of a `par` call that a thread or lane is in, for the message of a panic.

use crate::context::{self, NO_ITEM};

unsafe extern "C" {
    /// Marks the start of an item. The linker turns it into a note before anything that can panic.
    #[link_name = "__gpustd_begin_item"]
    pub safe fn begin_item(index: usize);
}

#[unsafe(no_mangle)]
extern "C" fn __gpustd_note_item(index: usize) {
    // SAFETY: the context is this thread's.
    unsafe { (*context::current()).item = index };
}

pub fn current_item() -> Option<usize> {
    // SAFETY: the context is this thread's.
    Some(unsafe { (*context::current()).item }).filter(|&index| index != NO_ITEM)
}

/// A `par` call. Dropping it brings back the item that the caller was in, if any.
pub struct ItemScope(usize);

impl ItemScope {
    #[inline]
    pub fn enter() -> Self {
        // SAFETY: the context is this thread's.
        Self(unsafe { (&raw mut (*context::current()).item).replace(NO_ITEM) })
    }
}

impl Drop for ItemScope {
    #[inline]
    fn drop(&mut self) {
        __gpustd_note_item(self.0);
    }
}

//! Where a thread is in the program, for the report of a crash.

use std::cell::RefCell;

use llvm_sys::core::LLVMGetValueName2;

use super::{Value, bytes};

thread_local! {
    /// A copy, since the function may be gone by the time of a crash.
    static LAST_FUNCTION: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Called whenever a pass looks into a function or builds in one.
pub(super) fn touch(function: Value) {
    let mut length: usize = 0;
    let start = unsafe { LLVMGetValueName2(function.0, &mut length) };
    LAST_FUNCTION.with_borrow_mut(|name| unsafe { bytes(start, length) }.clone_into(name));
}

/// Calls `show` with the symbol of the function that this thread touched last, if it has touched any.
pub fn with_last_function(show: impl FnOnce(&[u8])) {
    let _ = LAST_FUNCTION.try_with(|name| {
        name.try_borrow()
            .ok()
            .filter(|name| !name.is_empty())
            .map(|name| show(&name))
    });
}

/// On a fatal signal, LLVM will write which of its passes was running, and on what.
pub fn name_passes_in_crashes() {
    unsafe { llvm_sys::error_handling::LLVMEnablePrettyStackTrace() }
}

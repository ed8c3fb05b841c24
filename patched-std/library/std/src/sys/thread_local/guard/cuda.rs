//! The runtime runs one hook as each thread or kernel lane ends.

use crate::sys::thread_local::destructors;

pub fn enable() {
    gpustd_libc::kernel::at_exit(|| {
        // SAFETY: the thread is ending, so nothing refers to its thread-locals.
        unsafe { destructors::run() };
        crate::rt::thread_cleanup();
    });
}

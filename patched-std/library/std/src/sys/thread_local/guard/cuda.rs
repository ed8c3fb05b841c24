//! The runtime runs one hook as each thread or kernel lane ends.

use crate::sys::thread_local::destructors;

pub fn enable() {
    gpustd_libc::kernel::at_exit(|| {
        // SAFETY: the thread is ending, so nothing refers to its thread-locals.
        unsafe { destructors::run() };
        crate::rt::thread_cleanup();
    });
}

/// glibc's way to add to the destructors of a thread. The C library's keys use it.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_thread_atexit_impl(
    destructor: unsafe extern "C" fn(*mut u8),
    argument: *mut u8,
    _library: *mut u8,
) -> i32 {
    // SAFETY: the caller wants this call made as the thread ends.
    unsafe { destructors::register(argument, destructor) };
    0
}

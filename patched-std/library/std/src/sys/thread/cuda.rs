use gpustd_libc::{overlap, thread};
pub use gpustd_libc::thread::{sleep, yield_now};

use crate::ffi::CStr;
use crate::io;
use crate::num::NonZero;
use crate::sys::host::os_error;
use crate::thread::ThreadInit;

/// Zero asks the runtime for the size that the launcher was given.
pub const DEFAULT_MIN_STACK_SIZE: usize = 0;

pub struct Thread(thread::JoinHandle);

// SAFETY: any thread may join or detach another, and a shared handle can do neither.
unsafe impl Send for Thread {}
// SAFETY: as above.
unsafe impl Sync for Thread {}

impl Thread {
    pub unsafe fn new(stack: usize, init: Box<ThreadInit>) -> io::Result<Thread> {
        unsafe fn start(init: *mut u8) {
            // SAFETY: `new` gave this box up to the new thread.
            let init = unsafe { Box::from_raw(init.cast::<ThreadInit>()) };
            let rust_start = init.init();
            rust_start();
        }

        let init = Box::into_raw(init);
        // SAFETY: `start` expects this argument, which is `Send`.
        match unsafe { thread::spawn(stack, start, init.cast()) } {
            Ok(handle) => Ok(Thread(handle)),
            Err(errno) => {
                // SAFETY: no thread started, so the box is still ours.
                drop(unsafe { Box::from_raw(init) });
                Err(match errno {
                    overlap::MISSING => {
                        io::const_error!(io::ErrorKind::Unsupported, overlap::EXPLANATION)
                    }
                    _ => os_error(errno),
                })
            }
        }
    }

    pub fn join(self) {
        self.0.join();
    }

    pub fn id(&self) -> usize {
        self.0.id()
    }

    pub fn into_id(self) -> usize {
        self.0.into_id()
    }
}

pub fn set_name(name: &CStr) {
    thread::set_name(name.to_bytes());
}

pub fn current_os_id() -> Option<u64> {
    Some(thread::os_id())
}

pub fn available_parallelism() -> io::Result<NonZero<usize>> {
    NonZero::new(thread::available_parallelism()).ok_or(io::Error::UNKNOWN_THREAD_COUNT)
}

//! The status of a launch from the device, and what its lanes find through it.

use core::cell::{Cell, UnsafeCell};
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::context::{self, Context};
use crate::protocol::abi::LaunchStatus;

/// It must lie on a stack or the heap.
#[repr(C)]
pub struct Status {
    shared: UnsafeCell<MaybeUninit<LaunchStatus>>,
    /// The thread or lane that waits for the launch.
    launcher: Cell<*const Context>,
}

impl Status {
    /// A status that must be [reset](Self::reset) before use.
    #[inline]
    pub const fn uninit() -> Self {
        Self {
            shared: UnsafeCell::new(MaybeUninit::uninit()),
            launcher: Cell::new(ptr::null()),
        }
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut LaunchStatus {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// Readies the status for a launch by this thread, without the cost of clearing its text.
    ///
    /// # Safety
    ///
    /// No launch is using it.
    #[inline]
    pub unsafe fn reset(&self) {
        let status = self.as_ptr();
        // SAFETY: the caller's promise.
        unsafe {
            (&raw mut (*status).failed).write(AtomicU32::new(0));
            (
                (*status).deferred,
                (*status).payload,
                (*status).keeps_payload,
            ) = (0, 0, 1);
            ((*status).file_bytes, (*status).message_bytes) = (0, 0);
        }
        self.launcher.set(context::current());
    }

    /// # Safety
    ///
    /// The status was reset.
    #[inline]
    pub unsafe fn has_failed(&self) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (*self.as_ptr()).failed.load(Relaxed) != 0 }
    }
}

/// Sets what [`inherited_capture`] returns on the lanes that this thread launches.
pub fn bequeath_capture(capture: *mut ()) {
    // SAFETY: the context is this thread's.
    unsafe { (*context::current()).capture.store(capture, Release) };
}

/// What the caller's launcher has bequeathed, or that one's launcher. Null for a thread.
pub fn inherited_capture() -> *mut () {
    let mut context: *const Context = context::current();
    // SAFETY: a launcher waits for its lanes and their exit hooks, and only one on the device sets
    // `keeps_payload`. The replay kernel has an odd number in place of a status.
    unsafe {
        loop {
            let status = (*context).launch;
            if status.is_null() || !status.is_aligned() || (*status).keeps_payload == 0 {
                return ptr::null_mut();
            }
            context = (*status.cast::<Status>()).launcher.get();
            let capture = (*context).capture.load(Acquire);
            if !capture.is_null() {
                return capture;
            }
        }
    }
}

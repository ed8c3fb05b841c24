//! Launching a kernel from the device.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use super::lane::__gpustd_replay_panic;
use crate::boot::boot;
use crate::protocol::abi::{LAUNCH_WAIT, Launch, LaunchStatus};
use crate::protocol::os::Record;
use crate::protocol::{Errno, Op};
use crate::{hostcall, primitive};

/// The number of lanes that fill the device.
pub fn par_lanes() -> u32 {
    boot().par_lanes
}

/// The status of a launch from the device. It must lie on a stack or the heap.
#[repr(transparent)]
pub struct Status(UnsafeCell<MaybeUninit<LaunchStatus>>);

impl Status {
    /// A status that must be [reset](Self::reset) before use.
    #[inline]
    pub const fn uninit() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut LaunchStatus {
        self.0.get().cast()
    }

    /// Readies the status for a launch, without the cost of clearing its text.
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
    }

    /// # Safety
    ///
    /// The status was reset.
    #[inline]
    pub unsafe fn has_failed(&self) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (*self.as_ptr()).failed.load(Relaxed) != 0 }
    }

    /// Ends the cancellation of a failed launch whose panic nobody wants.
    pub(super) fn forget_panic(&self) {
        super::lane::end_cancellation(self.as_ptr());
    }

    /// Unwinds with the launch's panic if that was deferred. Otherwise returns its payload, a
    /// `Box<Box<dyn Any + Send>>`.
    ///
    /// # Safety
    ///
    /// The launch failed and all its lanes have ended.
    pub unsafe fn take_panic(&self) -> *mut u8 {
        struct EndReplay;
        impl Drop for EndReplay {
            fn drop(&mut self) {
                // SAFETY: the context is this thread's.
                unsafe { (*primitive::context()).replayed_lane = ptr::null() };
            }
        }
        let _end = EndReplay;
        // SAFETY: the caller's promise.
        unsafe {
            __gpustd_replay_panic(self.as_ptr());
            ptr::with_exposed_provenance_mut((*self.as_ptr()).payload as usize)
        }
    }
}

/// Runs a grid to its end.
///
/// # Safety
///
/// The kernel takes one pointer, and may be run with `launch.argument` on every lane.
/// `launch.status` is a reset [`Status`].
pub unsafe fn launch_and_wait(launch: &Launch) -> Result<(), Errno> {
    hostcall::call(
        Op::Launch,
        [LAUNCH_WAIT, 0, 0, 0],
        launch.as_bytes(),
        &mut [],
    )?;
    core::sync::atomic::fence(Acquire);
    Ok(())
}

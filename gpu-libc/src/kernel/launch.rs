//! Launching a kernel from the device.

use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use super::lane::__gpustd_replay_panic;
use super::status::Status;
use crate::boot::boot;
use crate::context::{self, Role, role};
use crate::protocol::abi::{LAUNCH_WAIT, Launch};
use crate::protocol::os::Record;
use crate::protocol::{self, Errno, Op, Word};
use crate::{hostcall, overlap, ring};

/// How long a lane's launch waits for room, in nanoseconds. The lane's own grid may be what fills the device.
const LANE_PATIENCE: u64 = 1_000_000_000;

/// The number of lanes that fill the device.
pub fn par_lanes() -> u32 {
    boot().par_lanes
}

/// Appends a [launch](crate::protocol::queue) to the program's queue.
///
/// # Safety
///
/// The words are one, whose kernel may run with those parameters, and the queue has room for it.
#[inline]
pub unsafe fn enqueue(launch: &[u64]) {
    let record = protocol::Record::Queued {
        words: launch.len() as u32,
    };
    let (position, _) = ring::reserve(record.words());
    for (word, &value) in core::iter::zip(ring::view().body(position), launch) {
        word.set(value, Relaxed);
    }
    ring::view().publish(position, record);
}

/// Unwinds with the launch's panic if that was deferred. Otherwise returns its payload, a
/// `Box<Box<dyn Any + Send>>`.
///
/// # Safety
///
/// The launch failed and all its lanes have ended.
pub unsafe fn take_panic(status: &Status) -> *mut u8 {
    struct EndReplay;
    impl Drop for EndReplay {
        fn drop(&mut self) {
            // SAFETY: the context is this thread's.
            unsafe { (*context::current()).replayed_lane = ptr::null() };
        }
    }
    let _end = EndReplay;
    // SAFETY: the caller's promise.
    unsafe {
        __gpustd_replay_panic(status.as_ptr());
        ptr::with_exposed_provenance_mut((*status.as_ptr()).payload as usize)
    }
}

/// Runs a grid to its end. If none of it can start, fails with `EAGAIN` on a lane, and with
/// [`overlap::MISSING`] on a device that runs one grid at a time.
///
/// # Safety
///
/// The kernel takes one pointer, does nothing if that is null, and may be run with `launch.argument`
/// on every lane. `launch.status` is a reset [`Status`].
pub unsafe fn launch_and_wait(launch: &Launch) -> Result<(), Errno> {
    let (patience, refusal) = match role() {
        Role::Lane => (LANE_PATIENCE, Errno::EAGAIN),
        _ if overlap::is_seen() => (0, Errno::EAGAIN),
        _ => (overlap::PATIENCE, overlap::MISSING),
    };
    let arguments = [LAUNCH_WAIT, 0, patience, 0];
    hostcall::call(Op::Launch, arguments, launch.as_bytes(), &mut []).map_err(|code| {
        if code == Errno::ETIMEDOUT {
            refusal
        } else {
            code
        }
    })?;
    overlap::note();
    core::sync::atomic::fence(Acquire);
    Ok(())
}

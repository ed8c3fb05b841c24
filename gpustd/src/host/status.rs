//! The records in which launches report a panic. They are in pinned memory, so that a launch that
//! went well costs one read and no copy.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Acquire;

use gpustd_hostcall_protocol::abi::LaunchStatus;
use gpustd_launcher::queue::Pinned;

use super::error::unusable;
use super::{Device, Panic, Result, lock};

const AT_ONCE: usize = 256;

/// The free records, all zeroed. Their memory is never freed, as that would wait for running kernels.
#[derive(Default)]
pub(super) struct Statuses(Mutex<Vec<Status>>);

pub(super) struct Status {
    host: *mut LaunchStatus,
    pub address: u64,
}

// SAFETY: a `Status` is the only handle to its record on the host.
unsafe impl Send for Status {}
// SAFETY: the one safe method reads an atomic.
unsafe impl Sync for Status {}

impl Statuses {
    pub fn take(&self, device: Device) -> Result<Status> {
        let mut free = lock(&self.0);
        if free.is_empty() {
            let size = size_of::<LaunchStatus>();
            let memory = Box::leak(Box::new(
                Pinned::new(&device.0.raw, AT_ONCE * size).map_err(unusable)?,
            ));
            free.extend((0..AT_ONCE).map(|index| Status {
                host: memory.start().wrapping_add(index * size).cast(),
                address: memory.device_address() + (index * size) as u64,
            }));
        }
        Ok(free.pop().expect("it was filled"))
    }

    /// # Safety
    ///
    /// No kernel is using the record.
    pub unsafe fn give_back(&self, status: Status) {
        // SAFETY: the caller's promise.
        unsafe { status.clear() };
        lock(&self.0).push(status);
    }
}

impl Status {
    pub fn has_failed(&self) -> bool {
        // SAFETY: the record is never freed.
        unsafe { (*self.host).failed.load(Acquire) != 0 }
    }

    /// # Safety
    ///
    /// Nothing else is using the record.
    pub unsafe fn clear(&self) {
        if self.has_failed() {
            // SAFETY: the caller's promise.
            unsafe { self.host.write_bytes(0, 1) };
        }
    }

    /// # Safety
    ///
    /// No kernel is using the record.
    pub unsafe fn panic(&self, kernel: &str) -> Panic {
        // SAFETY: the caller's promise, and any bits are a record.
        let status = unsafe { &*self.host };
        let [file, message] = status
            .texts()
            .map(|text| String::from_utf8_lossy(text).into_owned());
        Panic {
            kernel: kernel.to_owned(),
            file,
            message,
            line: status.line,
            column: status.column,
            block: status.lane.block,
            lane: status.lane_in_block(),
        }
    }
}

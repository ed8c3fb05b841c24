//! What is left to do when a kernel has ended.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use super::{Kernel, Origin};
use crate::host::status::Status;
use crate::host::timeline::Finish;
use crate::host::{Error, Result};

impl Kernel {
    /// Runs a deferred panic, and writes what the launch printed. Unless the device is lost, the status is then clear.
    ///
    /// # Safety
    ///
    /// The launch with this status has ended.
    pub(super) unsafe fn conclude(&self, status: &Status) -> Result<()> {
        let Origin::Image {
            module,
            needs_context,
        } = &self.origin
        else {
            return Ok(());
        };
        let mut result = Ok(());
        if status.has_failed() {
            let replay = module
                .session
                .replay_kernel()
                .expect("an image with kernels has one");
            let address = ptr::from_ref(&status.address).cast();
            // SAFETY: the replay takes the status twice, and `self` keeps it loaded. It has ended when the
            // status is read.
            unsafe {
                self.device.run_now(|queue| {
                    queue.launch(&replay, ([1; 3], [1; 3], 0), &[address; 2], &[8; 2])
                })?;
                result = Err(Error::Panic(Box::new(status.panic(&self.name))));
                status.clear();
            }
        }
        if *needs_context || result.is_err() {
            module.session.drain(None);
        }
        result
    }

    /// Writes what was printed before the device was lost.
    pub(super) fn abandon(&self) {
        if let Origin::Image { module, .. } = &self.origin {
            module.session.drain(Some(Duration::from_millis(500)));
        }
    }
}

/// A launch, which keeps its kernel loaded.
pub(super) struct Running {
    pub kernel: Arc<Kernel>,
    /// None for foreign PTX.
    pub status: Option<Status>,
}

impl Finish for Running {
    unsafe fn finish(self: Box<Self>) -> Result<()> {
        let Some(status) = self.status else {
            return Ok(());
        };
        // SAFETY: the caller's promise. On a lost device the status may still be in use, and is not given back.
        unsafe {
            let result: Result<()> = self.kernel.conclude(&status);
            if !status.has_failed() {
                self.kernel.device.0.statuses.give_back(status);
            }
            result
        }
    }

    unsafe fn cancel(self: Box<Self>) {
        if let Some(status) = self.status {
            // SAFETY: the kernel did not start.
            unsafe { self.kernel.device.0.statuses.give_back(status) };
        }
    }

    fn abandon(&self) {
        self.kernel.abandon();
    }
}

//! Starting a kernel, and ending its launch.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use gpustd_launcher::queue::{Queue, Refusal};

use super::{Kernel, Origin};
use crate::host::call::Call;
use crate::host::status::Status;
use crate::host::submit::submit;
use crate::host::timeline::{Finish, Outcome, Ticket};
use crate::host::{Error, Launch, Result};

impl Kernel {
    /// # Safety
    ///
    /// The kernel [is safe](Self::is_safe), or its conditions hold.
    pub unsafe fn launch(self: &Arc<Self>, call: Call) -> Launch {
        // SAFETY: the caller's promise.
        Launch(unsafe { self.start(call) })
    }

    unsafe fn start(self: &Arc<Self>, mut call: Call) -> Result<(Ticket, Arc<Outcome>)> {
        if let Some(error) = call.error.take() {
            return Err(error);
        }
        let accesses = std::mem::take(&mut call.accesses);
        let stream = call.shape.stream.as_ref().unwrap_or(self.device.stream());
        if stream.device() != self.device {
            return Err(self.mismatch(format_args!(
                "is loaded on {:?}, and the stream is on {:?}",
                self.device,
                stream.device()
            )));
        }
        let shape = call.shape.check()?;
        let (mut pointers, mut sizes) = self.parameters(&call)?;
        let is_ours = matches!(self.origin, Origin::Image { .. });
        let status = is_ours
            .then(|| self.device.0.statuses.take(self.device))
            .transpose()?;
        let address = status.as_ref().map(|status| status.address);
        pointers.extend(
            address
                .as_ref()
                .map(|address| ptr::from_ref(address).cast::<c_void>()),
        );
        sizes.extend(address.map(|_| 8));
        // SAFETY: the shape and the parameters were checked, the stream keeps the kernel and the memory
        // alive, and the rest is the caller's promise.
        let start =
            |queue: &Queue| unsafe { queue.launch(&self.function, shape, &pointers, &sizes) };
        let explain = |refusal| match refusal {
            Refusal::Invalid(reason) => Error::InvalidShape(format!(
                "`{}` cannot run with this block ({reason}); use fewer lanes or less shared memory",
                self.name
            )),
            refusal => self.device.refused(refusal),
        };
        let running = Box::new(Running {
            kernel: Arc::clone(self),
            status,
        });
        let queue = || submit(&stream.timeline, accesses, Some(running), start, explain);
        match self.origin {
            Origin::Image {
                needs_context: true,
                ..
            } => self.device.0.quiet.admit(queue),
            _ => queue(),
        }
    }
}

/// A launch, which keeps its kernel loaded.
struct Running {
    kernel: Arc<Kernel>,
    /// None for foreign PTX.
    status: Option<Status>,
}

impl Finish for Running {
    /// Runs a deferred panic, and writes what the launch printed.
    unsafe fn finish(self: Box<Self>) -> Result<()> {
        let Self { kernel, status } = *self;
        let (
            Some(status),
            Origin::Image {
                module,
                needs_context,
            },
        ) = (status, &kernel.origin)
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
            // SAFETY: the replay takes the status twice, and `kernel` keeps it loaded.
            kernel.device.run_now(|queue| unsafe {
                queue.launch(&replay, ([1; 3], [1; 3], 0), &[address; 2], &[8; 2])
            })?;
            // SAFETY: the launch and its replay have ended.
            result = Err(Error::Panic(Box::new(unsafe {
                status.panic(&kernel.name)
            })));
        }
        if *needs_context || result.is_err() {
            module.session.drain(None);
        }
        // SAFETY: as above.
        unsafe { kernel.device.0.statuses.give_back(status) };
        result
    }

    unsafe fn cancel(self: Box<Self>) {
        if let Some(status) = self.status {
            // SAFETY: the kernel did not start.
            unsafe { self.kernel.device.0.statuses.give_back(status) };
        }
    }

    /// Writes what was printed before the device was lost.
    fn abandon(&self) {
        if let Origin::Image { module, .. } = &self.kernel.origin {
            module.session.drain(Some(Duration::from_millis(500)));
        }
    }
}

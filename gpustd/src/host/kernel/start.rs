//! Starting a kernel.

use std::sync::Arc;

use gpustd_launcher::queue::{Queue, Refusal};

use super::ending::Running;
use super::recorded::Recorded;
use super::{Kernel, Origin};
use crate::host::call::Call;
use crate::host::recording::Step;
use crate::host::submit::submit;
use crate::host::{Error, Launch, Result};

impl Kernel {
    /// # Safety
    ///
    /// The kernel [is safe](Self::is_safe), or its conditions hold.
    pub unsafe fn launch(self: &Arc<Self>, call: Call) -> Launch {
        // SAFETY: the caller's promise.
        unsafe { self.start(call) }.unwrap_or_else(Launch::failed)
    }

    unsafe fn start(self: &Arc<Self>, mut call: Call) -> Result<Launch> {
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
        let shape = self.check(&call.shape, call.output)?;
        let parameters = self.parameters(&call)?;
        if let Some(recording) = &stream.recording {
            // SAFETY: the parameters lie in the call.
            let launch: Recorded = unsafe { Recorded::new(Arc::clone(self), shape, parameters) };
            return Ok(Launch::recorded(
                recording.add(Step::Launch(Box::new(launch)), accesses),
            ));
        }
        let is_ours = matches!(self.origin, Origin::Image { .. });
        let status = is_ours
            .then(|| self.device.0.statuses.take(self.device))
            .transpose()?;
        let address = status.as_ref().map(|status| status.address);
        // SAFETY: the shape and the parameters were checked, the stream keeps the kernel and the memory
        // alive, and the rest is the caller's promise.
        let start = |queue: &Queue| unsafe { self.queue(queue, shape, parameters, address) };
        let explain = |refusal| match refusal {
            Refusal::Invalid(reason) => Error::InvalidShape(self.describe_refusal(&reason)),
            refusal => self.device.refused(refusal),
        };
        let running = Box::new(Running {
            kernel: Arc::clone(self),
            status,
        });
        let queue = || submit(&stream.timeline, accesses, Some(running), start, explain);
        Ok(Launch::queued(
            self.device.0.quiet.admit(self.uses_std(), queue),
        ))
    }
}

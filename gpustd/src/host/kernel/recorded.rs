//! A launch that a graph keeps.

use std::ffi::c_void;
use std::iter::zip;
use std::mem::MaybeUninit;
use std::slice;
use std::sync::Arc;

use gpustd_launcher::queue::{Queue, Refusal, Shape as Checked};

use super::Kernel;
use crate::host::Result;
use crate::host::recording::Repeatable;
use crate::host::status::Status;

pub(super) struct Recorded {
    kernel: Arc<Kernel>,
    shape: Checked,
    /// The bytes of each parameter, padding included.
    values: Vec<Vec<MaybeUninit<u8>>>,
}

impl Recorded {
    /// # Safety
    ///
    /// Each pointer leads to as many bytes as its size.
    pub unsafe fn new(
        kernel: Arc<Kernel>,
        shape: Checked,
        (pointers, sizes): (Vec<*const c_void>, Vec<usize>),
    ) -> Self {
        let copy = |(start, size): (*const c_void, usize)| {
            // SAFETY: the caller's promise.
            unsafe { slice::from_raw_parts(start.cast(), size) }.to_vec()
        };
        Self {
            kernel,
            shape,
            values: zip(pointers, sizes).map(copy).collect(),
        }
    }
}

impl Repeatable for Recorded {
    fn is_safe(&self) -> bool {
        self.kernel.is_safe()
    }

    fn name(&self) -> &str {
        &self.kernel.name
    }

    fn uses_std(&self) -> bool {
        self.kernel.uses_std()
    }

    unsafe fn queue(&self, queue: &Queue, status: &Status) -> Result<(), Refusal> {
        let parameters = self
            .values
            .iter()
            .map(|value| (value.as_ptr().cast::<c_void>(), value.len()));
        // SAFETY: the shape and the parameters were checked, and the rest is the caller's promise.
        let queued = unsafe {
            self.kernel
                .queue(queue, self.shape, parameters.unzip(), Some(status.address))
        };
        queued.map_err(|refusal| match refusal {
            Refusal::Invalid(reason) => Refusal::Invalid(self.kernel.describe_refusal(&reason)),
            other => other,
        })
    }

    unsafe fn conclude(&self, status: &Status) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.kernel.conclude(status) }
    }

    fn abandon(&self) {
        self.kernel.abandon();
    }
}

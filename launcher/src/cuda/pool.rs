//! Allocating and freeing beside running kernels.
//!
//! `cuMemFree` waits for the whole GPU while it holds a lock that launches need, so it deadlocks with
//! a kernel that is starting a thread. The stream-ordered allocator does not wait.

use std::sync::Arc;

use super::driver::get;
use super::sys::{self, CUdevice_attribute, CUresult};
use super::{Context, Stream};
use crate::Error;

pub(crate) struct Pool {
    /// It holds nothing but allocations and frees.
    stream: Stream,
    is_ordered: bool,
}

impl Pool {
    pub fn new(context: &Arc<Context>) -> Result<Self, Error> {
        let which = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
        // SAFETY: the device is open.
        let supported = get("describe the GPU", |value| unsafe {
            sys::cuDeviceGetAttribute(value, which, context.device)
        })?;
        Ok(Self {
            stream: Stream::new(context)?,
            is_ordered: supported != 0,
        })
    }

    /// Memory that any stream may use at once.
    pub fn allocate(&self, bytes: usize) -> Result<u64, CUresult> {
        let mut address = 0;
        self.stream.context.bind();
        // SAFETY: the context is current.
        let result = unsafe {
            if self.is_ordered {
                sys::cuMemAllocAsync(&mut address, bytes, self.stream.raw)
            } else {
                sys::cuMemAlloc_v2(&mut address, bytes)
            }
        };
        result
            .result()
            .and_then(|()| self.stream.synchronise().result())?;
        Ok(address)
    }

    /// # Safety
    ///
    /// The address is of an allocation in this context, which nothing uses any more.
    pub unsafe fn free(&self, address: u64) {
        self.stream.context.bind();
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_ordered {
                sys::cuMemFreeAsync(address, self.stream.raw)
            } else {
                sys::cuMemFree_v2(address)
            }
        };
    }
}

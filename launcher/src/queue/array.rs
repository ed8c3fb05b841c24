//! A GPU's memory for textures and surfaces. The cpu device uses plain memory instead.

use super::{Queue, QueueOn, Refusal};
use crate::Device;
use crate::cuda::{self, ArrayShape, Sampling};

pub struct Array(cuda::Array);

impl Array {
    /// Its texels are not initialised. None on the cpu device.
    pub fn new(device: &Device, shape: ArrayShape) -> Result<Option<Self>, Refusal> {
        let Device::Cuda(context) = device else {
            return Ok(None);
        };
        Ok(Some(Self(
            cuda::Array::new(context, shape).map_err(Refusal::of)?,
        )))
    }

    /// The handle by which a kernel reads and writes texels.
    pub fn surface(&self) -> u64 {
        self.0.surface
    }

    /// The handle by which a kernel samples it in this way, if that has been added.
    pub fn texture(&self, sampling: Sampling) -> Option<u64> {
        self.0.texture(sampling)
    }

    pub fn add_texture(&self, sampling: Sampling) -> Result<u64, Refusal> {
        self.0.add_texture(sampling).map_err(Refusal::of)
    }

    /// Copies every texel to the host's memory at `address` or, if it `fills` the array, from there.
    ///
    /// # Safety
    ///
    /// That memory is as large as the array. Nothing else uses either until the copy has ended.
    pub unsafe fn copy(&self, queue: &Queue, address: u64, fills: bool) -> Result<(), Refusal> {
        match &queue.0 {
            // SAFETY: the caller's promise.
            QueueOn::Cuda(stream) => Refusal::check(unsafe { self.0.copy(stream, address, fills) }),
            QueueOn::Cpu(_) => Err(Refusal::other_device()),
        }
    }
}

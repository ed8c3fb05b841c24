//! Buffers and streams to and from cudarc 0.19's. Both crates use a GPU's primary context.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DeviceRepr, DriverError};
use gpustd_launcher::queue::Queue;

use super::buffer::Allocation;
use super::timeline::Timeline;
use super::{Buffer, Device, Error, Result, Stream};
use crate::DeviceCopy;

fn failed(error: DriverError) -> Error {
    Error::Device(format!("cudarc failed: {error}"))
}

fn needs_gpu() -> Error {
    Error::InvalidArguments("cudarc needs a GPU, and this is the cpu device".to_owned())
}

fn device_of(stream: &CudaStream) -> Result<Device> {
    Device::open(&format!("cuda:{}", stream.context().ordinal()))
}

/// cudarc cannot adopt a stream, so with this feature it makes them all.
pub(super) fn new_stream(device: Device) -> Result<Stream> {
    let gpustd_launcher::Device::Cuda(context) = &device.0.raw else {
        return Err(needs_gpu());
    };
    let context = CudaContext::new(context.info.number as usize).map_err(failed)?;
    adopt(device, context.new_stream().map_err(failed)?)
}

fn adopt(device: Device, stream: Arc<CudaStream>) -> Result<Stream> {
    // SAFETY: the stream is of this device's primary context, and lives as long as its clone.
    let queue = unsafe {
        Queue::borrowed(
            &device.0.raw,
            stream.cu_stream().cast(),
            Box::new(Arc::clone(&stream)),
        )
    };
    Ok(Stream {
        timeline: Timeline::new(device, queue.ok_or_else(needs_gpu)?),
        clones: Arc::default(),
        cudarc: Some(stream),
    })
}

impl Stream {
    /// The same stream, for launches from this crate.
    pub fn from_cudarc(stream: Arc<CudaStream>) -> Result<Self> {
        adopt(device_of(&stream)?, stream)
    }

    /// The same stream, for cudarc and libraries such as cuBLAS.
    pub fn to_cudarc(&self) -> Result<Arc<CudaStream>> {
        self.cudarc.clone().ok_or_else(needs_gpu)
    }
}

impl<T: DeviceCopy + DeviceRepr> Buffer<T> {
    /// Takes the slice's memory over without a copy, once the work that uses it has ended.
    pub fn from_cudarc(slice: CudaSlice<T>) -> Result<Self> {
        let (stream, len) = (Arc::clone(slice.stream()), slice.len());
        let device = device_of(&stream)?;
        if slice.num_bytes() == 0 {
            // cudarc gives it no address, and a kernel's slice needs one.
            return Self::from_slice(device, &[]);
        }
        // Leaking makes the slice's stream wait for its other users.
        let allocation = Allocation {
            device,
            bytes: slice.num_bytes(),
            address: slice.leak(),
        };
        stream.synchronize().map_err(failed)?;
        Ok(Self::over(allocation, len))
    }

    /// Hands the memory over without a copy, once the work that uses it has ended.
    pub fn into_cudarc(self, stream: &Arc<CudaStream>) -> Result<CudaSlice<T>> {
        if device_of(stream)? != self.device() {
            return Err(Error::InvalidArguments(format!(
                "the buffer is on {:?}, and the stream is not",
                self.device()
            )));
        }
        self.uses.wait(true);
        self.device().check()?;
        let (address, len) = (self.address(), self.len());
        let allocation = Arc::into_inner(self.allocation);
        std::mem::forget(
            allocation.ok_or_else(|| Error::Device("the buffer is still in use".to_owned()))?,
        );
        // SAFETY: the elements are initialised, nothing else owns them, and both crates free alike.
        Ok(unsafe { stream.upgrade_device_ptr(address, len) })
    }
}

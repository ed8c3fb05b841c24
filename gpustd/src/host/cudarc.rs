//! Buffers and streams to and from cudarc 0.19's. Both crates use a GPU's primary context.

use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, DriverError,
};
use gpustd_launcher::queue::Queue;

use super::allocation::Allocation;
use super::submit::submit;
use super::timeline::Timeline;
use super::uses::Claim;
use super::{Buffer, Device, Error, Result, Slice, Stream, ViewMut};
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
        recording: None,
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
        self.check_is_running("hand the stream to cudarc")?;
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
        Ok(Self::over(Arc::new(allocation), Arc::default(), len))
    }

    /// Hands the memory over without a copy, once the work that uses it has ended.
    pub fn into_cudarc(self, stream: &Arc<CudaStream>) -> Result<CudaSlice<T>> {
        if device_of(stream)? != self.device() {
            return Err(Error::InvalidArguments(format!(
                "the buffer is on {:?}, and the stream is not",
                self.device()
            )));
        }
        self.wait(true);
        self.device().check()?;
        let (address, len) = (self.address(), self.len());
        let memory = Arc::clone(&self.span.memory).downcast::<Allocation>();
        self.span.uses.retain();
        drop(self);
        let in_use = || Error::Device("the buffer is still in use, as by a graph".to_owned());
        std::mem::forget(memory.ok().and_then(Arc::into_inner).ok_or_else(in_use)?);
        // SAFETY: the elements are initialised, nothing else owns them, and both crates free alike.
        Ok(unsafe { stream.upgrade_device_ptr(address, len) })
    }
}

impl<T: DeviceCopy + DeviceRepr> Slice<T> {
    /// Lends cudarc's slice to `work` to be read, with no copy and no wait. What `work` queues follows cudarc's
    /// earlier work on the slice, and cudarc's later work follows that.
    pub fn with_cudarc<R>(
        slice: &CudaSlice<T>,
        work: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        let (address, _noted_when_dropped) = slice.device_ptr(slice.stream());
        // SAFETY: the slice is borrowed until the loan is over, and is only read.
        work(&unsafe { Loan::new(slice.stream(), address, slice.len()) }?.view)
    }

    /// The same, to be written.
    pub fn with_cudarc_mut<R>(
        slice: &mut CudaSlice<T>,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let (stream, len): (Arc<CudaStream>, usize) = (Arc::clone(slice.stream()), slice.len());
        let (address, _noted_when_dropped) = slice.device_ptr_mut(&stream);
        // SAFETY: the slice is borrowed mutably until the loan is over.
        work(&mut unsafe { Loan::new(&stream, address, len) }?.view)
    }
}

/// A view of cudarc's memory, whose work is ordered after and before that of the memory's stream.
struct Loan<'a, T> {
    view: ViewMut<'a, T>,
    stream: Stream,
}

impl<T: DeviceCopy> Loan<'_, T> {
    /// # Safety
    ///
    /// The elements are valid. Work that is in the way of the view's comes before this on the stream, or after
    /// the loan is dropped.
    unsafe fn new(stream: &Arc<CudaStream>, address: u64, len: usize) -> Result<Self> {
        let stream: Stream = Stream::from_cudarc(Arc::clone(stream))?;
        let device: Device = stream.device();
        // SAFETY: the caller's promise.
        let view: ViewMut<'_, T> = unsafe { ViewMut::from_raw_parts(device, address, len) }?;
        // An empty operation stands for all that cudarc has queued.
        submit(
            &stream.timeline,
            vec![view.access(true)],
            None,
            |_| Ok(()),
            |refusal| device.refused(refusal),
        )?;
        Ok(Self { view, stream })
    }
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        if self
            .view
            .span()
            .uses
            .order(&self.stream.timeline, &Claim::whole(true))
            .is_err()
        {
            self.view.wait(true);
        }
    }
}

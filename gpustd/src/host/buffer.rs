//! Memory on the device.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, slice};

use gpustd_launcher::queue::{ALIGN, Refusal};

use super::uses::{Access, Uses};
use super::{Device, Error, Result};
use crate::DeviceCopy;

/// Freed when its buffer, and all the work that uses it, are gone.
pub(super) struct Allocation {
    pub device: Device,
    pub address: u64,
    pub bytes: usize,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: work keeps the allocation until it ends.
        unsafe { self.device.0.allocator.free(self.address, self.bytes) };
    }
}

/// An array on the device. A kernel reads it from `&buffer`, and writes it from `&mut buffer`.
pub struct Buffer<T> {
    pub(super) allocation: Arc<Allocation>,
    pub(super) uses: Arc<Uses>,
    len: usize,
    elements: PhantomData<T>,
}

pub(super) fn check_lengths(from: usize, to: usize) -> Result<()> {
    if from == to {
        return Ok(());
    }
    Err(Error::InvalidArguments(format!(
        "cannot copy {from} elements to a place for {to}; the lengths must be equal"
    )))
}

pub(super) fn bytes_of<T>(len: usize) -> Result<usize> {
    const {
        assert!(
            align_of::<T>() <= ALIGN,
            "an element may be aligned to 256 bytes at most"
        )
    };
    let bytes = len as u128 * size_of::<T>() as u128;
    isize::try_from(bytes)
        .map(|bytes| bytes as usize)
        .map_err(|_| Error::OutOfMemory { bytes })
}

fn address_of<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

impl<T: DeviceCopy> Buffer<T> {
    /// The caller initialises the elements.
    pub(super) fn allocate(device: Device, len: usize) -> Result<Self> {
        device.check()?;
        let bytes = bytes_of::<T>(len)?;
        let address = device
            .0
            .allocator
            .allocate(bytes)
            .map_err(|refusal| match refusal {
                Refusal::Full => Error::OutOfMemory {
                    bytes: bytes as u128,
                },
                other => device.refused(other),
            })?;
        Ok(Self::over(
            Allocation {
                device,
                address,
                bytes,
            },
            len,
        ))
    }

    pub(super) fn over(allocation: Allocation, len: usize) -> Self {
        Self {
            allocation: Arc::new(allocation),
            uses: Arc::default(),
            len,
            elements: PhantomData,
        }
    }

    /// A copy of `values`.
    pub fn from_slice(device: Device, values: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(device, values.len())?;
        buffer.copy_from(values).map(|()| buffer)
    }

    /// `len` copies of `value`.
    pub fn filled(device: Device, value: T, len: usize) -> Result<Self> {
        let mut buffer = Self::allocate(device, len)?;
        buffer.fill(value).map(|()| buffer)
    }

    /// Sets every element, once the work that uses the buffer has ended.
    pub fn fill(&mut self, value: T) -> Result<()> {
        const SEED_BYTES: usize = 64 << 10;
        self.uses.wait(true);
        let Allocation {
            device,
            address,
            bytes,
        } = *self.allocation;
        let seed = vec![value; self.len.min(SEED_BYTES.div_ceil(size_of::<T>().max(1)))];
        // SAFETY: each copy doubles the filled start of the buffer, and stays inside it. Nothing else
        // uses the buffer, and the seed outlives the wait.
        device.run_now(|queue| unsafe {
            let mut done = size_of_val(&seed[..]);
            queue.copy(address, address_of(seed.as_ptr()), done)?;
            while done < bytes {
                let step = done.min(bytes - done);
                queue.copy(address + done as u64, address, step)?;
                done += step;
            }
            Ok(())
        })
    }

    /// Overwrites the buffer, once the work that uses it has ended. The lengths must be equal.
    pub fn copy_from(&mut self, values: &[T]) -> Result<()> {
        check_lengths(values.len(), self.len)?;
        self.uses.wait(true);
        // SAFETY: the sizes are equal, and both sides are borrowed until the copy has ended.
        self.device().run_now(|queue| unsafe {
            queue.copy(
                self.address(),
                address_of(values.as_ptr()),
                size_of_val(values),
            )
        })
    }

    /// Reads the buffer, once the work that writes it has ended. The lengths must be equal.
    pub fn copy_to(&self, values: &mut [T]) -> Result<()> {
        check_lengths(self.len, values.len())?;
        // SAFETY: the slice is as long as the buffer.
        unsafe { self.read_into(values.as_mut_ptr()) }
    }

    /// Reads the buffer, once the work that writes it has ended.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values: Vec<T> = Vec::with_capacity(self.len);
        // SAFETY: there is room, and a copy that succeeds initialises every element.
        unsafe {
            self.read_into(values.as_mut_ptr())?;
            values.set_len(self.len);
        }
        Ok(values)
    }

    /// # Safety
    ///
    /// `target` has room for the elements.
    unsafe fn read_into(&self, target: *mut T) -> Result<()> {
        self.uses.wait(false);
        // SAFETY: the caller's promise, and nothing writes the buffer while it is borrowed.
        self.device().run_now(|queue| unsafe {
            queue.copy(address_of(target), self.address(), self.allocation.bytes)
        })
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        self.allocation.device
    }

    /// Its address on the device, for other libraries. Their work is not ordered with ours.
    pub fn address(&self) -> u64 {
        self.allocation.address
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        Access {
            device: self.device(),
            // A slice is never null, though an empty buffer from cudarc may be.
            address: self.address().max(align_of::<T>() as u64),
            memory: Arc::clone(&self.allocation) as _,
            uses: Arc::clone(&self.uses),
            writes,
        }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Buffer")
            .field("len", &self.len)
            .field("device", &self.device())
            .finish()
    }
}

/// One value on the device. A kernel takes it as `&T` from `&boxed`, or as an atomic from `&mut boxed`.
#[derive(Debug)]
pub struct DeviceBox<T>(pub(super) Buffer<T>);

impl<T: DeviceCopy> DeviceBox<T> {
    /// A copy of `value`.
    pub fn new(device: Device, value: T) -> Result<Self> {
        Buffer::from_slice(device, slice::from_ref(&value)).map(Self)
    }

    /// Reads the value, once the work that writes it has ended.
    pub fn get(&self) -> Result<T> {
        Ok(self.0.to_vec()?[0])
    }

    /// Replaces the value, once the work that uses it has ended.
    pub fn set(&mut self, value: T) -> Result<()> {
        self.0.copy_from(slice::from_ref(&value))
    }
}

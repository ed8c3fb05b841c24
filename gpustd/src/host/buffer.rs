//! Memory on the device that a host program owns.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::{fmt, slice};

use super::allocation::Allocation;
use super::sizes::bytes_of;
use super::slice::{Slice, Span};
use super::uses::{Claim, Owner, Uses};
use super::{Device, Result};
use crate::{AnyBits, DeviceCopy};

/// An array on the device. A kernel reads it from `&buffer`, and writes it from `&mut buffer`.
///
/// It dereferences to a [`Slice`], which also has its views.
pub struct Buffer<T> {
    pub(super) span: Span,
    _owner: Owner,
    /// Gives the memory back to a pool.
    pub(super) lease: Option<Box<dyn Any + Send + Sync>>,
    elements: PhantomData<T>,
}

impl<T: AnyBits> Buffer<T> {
    /// `len` arbitrary values, for a kernel or a copy to overwrite. It spares the time of a fill.
    pub fn unfilled(device: Device, len: usize) -> Result<Self> {
        Self::allocate(device, len)
    }
}

impl<T: DeviceCopy> Buffer<T> {
    /// The caller initialises the elements.
    pub(super) fn allocate(device: Device, len: usize) -> Result<Self> {
        let allocation: Allocation = Allocation::new(device, bytes_of::<T>(len)?)?;
        Ok(Self::over(Arc::new(allocation), Arc::default(), len))
    }

    pub(super) fn over(allocation: Arc<Allocation>, uses: Arc<Uses>, len: usize) -> Self {
        Self {
            _owner: Owner(Arc::clone(&uses)),
            span: Span {
                device: allocation.device,
                address: allocation.address,
                memory: allocation,
                uses,
                len,
                addresses: Claim::ALL,
            },
            lease: None,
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

    /// See [`Slice::fill`].
    pub fn fill(&mut self, value: T) -> Result<()> {
        Slice::fill(self, value)
    }

    /// See [`Slice::copy_from`].
    pub fn copy_from(&mut self, values: &[T]) -> Result<()> {
        Slice::copy_from(self, values)
    }

    /// See [`Slice::copy_to`].
    pub fn copy_to(&self, values: &mut [T]) -> Result<()> {
        Slice::copy_to(self, values)
    }

    /// See [`Slice::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Slice::to_vec(self)
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.span.len == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        self.span.device
    }

    /// See [`Slice::address`].
    pub fn address(&self) -> u64 {
        self.span.address
    }
}

impl<T: DeviceCopy> Slice<T> {
    /// A copy on any device, made once the work that writes these elements has ended.
    pub fn to_buffer(&self, device: Device) -> Result<Buffer<T>> {
        let buffer: Buffer<T> = Buffer::allocate(device, self.len())?;
        self.wait(false);
        self.device().check()?;
        // Only a GPU reaches the memory of other devices.
        let copier: Device = if device.is_gpu() {
            device
        } else {
            self.device()
        };
        // SAFETY: the sizes are equal, and both sides are borrowed until the copy has ended.
        copier.run_now(|queue| unsafe {
            queue.copy(buffer.address(), self.address(), self.bytes())
        })?;
        Ok(buffer)
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        self.span.as_slice()
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        self.span.as_mut_slice()
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Buffer")
            .field("len", &self.len())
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

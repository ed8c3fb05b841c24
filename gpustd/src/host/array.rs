//! An array that is on whichever side needs it.

use std::cell::UnsafeCell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Buffer, Device, Result, lock};
use crate::DeviceCopy;

/// A slice on the host and a [`Buffer`] to kernels. It is copied only when one side needs what the
/// other has changed.
///
/// Indexing it after a kernel has written it waits for that kernel, and panics if the device is lost;
/// [`as_slice`](Self::as_slice) returns the error instead.
pub struct GpuArray<T> {
    /// Written through `&self` only under the lock while it is stale, when nothing borrows it: only
    /// `&mut self` makes it stale.
    host: UnsafeCell<Box<[T]>>,
    host_is_stale: AtomicBool,
    len: usize,
    mirror: Mutex<Mirror<T>>,
}

// SAFETY: see `host`.
unsafe impl<T: DeviceCopy> Sync for GpuArray<T> {}

pub(super) struct Mirror<T> {
    pub buffer: Option<Buffer<T>>,
    is_stale: bool,
    uploads: u64,
    downloads: u64,
}

impl<T: DeviceCopy> GpuArray<T> {
    /// The number of elements. It copies nothing.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How often it has been copied to a device.
    pub fn uploads(&self) -> u64 {
        lock(&self.mirror).uploads
    }

    /// How often it has been copied from a device.
    pub fn downloads(&self) -> u64 {
        lock(&self.mirror).downloads
    }

    /// The elements, fetched first if a kernel has written them.
    pub fn as_slice(&self) -> Result<&[T]> {
        if self.host_is_stale.load(Acquire) {
            let mut mirror = lock(&self.mirror);
            if let Some(buffer) = mirror
                .buffer
                .as_ref()
                .filter(|_| self.host_is_stale.load(Acquire))
            {
                // SAFETY: see `host`.
                buffer.copy_to(unsafe { &mut *self.host.get() })?;
                mirror.downloads += 1;
                self.host_is_stale.store(false, Release);
            }
        }
        // SAFETY: it is not stale, so nothing writes it while `self` is borrowed.
        Ok(unsafe { &*self.host.get() })
    }

    /// The same, to change. The next launch that uses the array uploads it.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.as_slice()?;
        self.mirror_mut().is_stale = true;
        Ok(self.host.get_mut())
    }

    /// The copy on the device, brought up to date. The next use on the host downloads it.
    pub fn as_mut_buffer(&mut self, device: Device) -> Result<&mut Buffer<T>> {
        drop(self.on(|| Ok(device), true)?);
        *self.host_is_stale.get_mut() = true;
        Ok(self.mirror_mut().buffer.as_mut().expect("`on` made it"))
    }

    /// The elements, for good.
    pub fn into_vec(self) -> Result<Vec<T>> {
        self.as_slice()?;
        Ok(self.host.into_inner().into_vec())
    }

    fn mirror_mut(&mut self) -> &mut Mirror<T> {
        self.mirror
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn mark_written(&mut self) {
        *self.host_is_stale.get_mut() = true;
    }

    /// The mirror, with a buffer that is up to date. Unless `moves`, a buffer stays on its device.
    pub(super) fn on(
        &self,
        device: impl FnOnce() -> Result<Device>,
        moves: bool,
    ) -> Result<MutexGuard<'_, Mirror<T>>> {
        let current = lock(&self.mirror).buffer.as_ref().map(Buffer::device);
        let device = match current {
            Some(current) if !moves => current,
            _ => device()?,
        };
        let is_ready = |mirror: &Mirror<T>| {
            !mirror.is_stale
                && mirror
                    .buffer
                    .as_ref()
                    .is_some_and(|buffer| buffer.device() == device)
        };
        let mirror = lock(&self.mirror);
        if is_ready(&mirror) {
            return Ok(mirror);
        }
        drop(mirror);
        let values = self.as_slice()?;
        let mut mirror = lock(&self.mirror);
        if !is_ready(&mirror) {
            match &mut mirror.buffer {
                Some(buffer) if buffer.device() == device && buffer.len() == values.len() => {
                    buffer.copy_from(values)?
                }
                place => *place = Some(Buffer::from_slice(device, values)?),
            }
            mirror.is_stale = false;
            mirror.uploads += 1;
        }
        Ok(mirror)
    }
}

impl<T: DeviceCopy> From<Vec<T>> for GpuArray<T> {
    fn from(values: Vec<T>) -> Self {
        Self {
            len: values.len(),
            host: UnsafeCell::new(values.into()),
            host_is_stale: AtomicBool::new(false),
            mirror: Mutex::new(Mirror {
                buffer: None,
                is_stale: true,
                uploads: 0,
                downloads: 0,
            }),
        }
    }
}

impl<T: DeviceCopy> FromIterator<T> for GpuArray<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: DeviceCopy> Deref for GpuArray<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice().expect("cannot fetch a GpuArray")
    }
}

impl<T: DeviceCopy> DerefMut for GpuArray<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.as_mut_slice().expect("cannot fetch a GpuArray")
    }
}

impl<T> fmt::Debug for GpuArray<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("GpuArray")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

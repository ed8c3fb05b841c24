//! Host memory that the device copies to and from by itself.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};
use std::{fmt, ptr, slice};

use gpustd_launcher::queue::Pinned;

use super::quiet::DropQuietly;
use super::uses::{Access, Claim, Owner};
use super::{Device, Result};
use crate::DeviceCopy;

/// A slice in page-locked host memory, for [`Stream::upload`](super::Stream::upload) and
/// [`download`](super::Stream::download), which run at the bus's speed and overlap with kernels.
///
/// Reading or writing it waits for the copies that are in its way. Dropping it may wait for running
/// kernels, so keep it and use it again.
///
/// If the device is lost before a download ends, the elements are valid values and no more.
pub struct PinnedBuffer<T> {
    device: Device,
    memory: Arc<DropQuietly<Pinned>>,
    uses: Owner,
    len: usize,
    /// The first element that it was made with.
    filler: Option<Box<T>>,
    /// The elements, once a lost device may still be copying to or from `memory`.
    stand_in: OnceLock<Box<[T]>>,
}

impl<T: DeviceCopy> PinnedBuffer<T> {
    /// `len` copies of `value`.
    pub fn filled(device: Device, value: T, len: usize) -> Result<Self> {
        Self::from_fn(device, len, |_| value)
    }

    /// A copy of `values`.
    pub fn from_slice(device: Device, values: &[T]) -> Result<Self> {
        Self::from_fn(device, values.len(), |index| values[index])
    }

    fn from_fn(device: Device, len: usize, element: impl Fn(usize) -> T) -> Result<Self> {
        device.check()?;
        let memory = Pinned::new(&device.0.raw, super::sizes::bytes_of::<T>(len)?)
            .map_err(super::error::unusable)?;
        let start = memory.start().cast::<T>();
        // SAFETY: the memory is aligned to a page and has room.
        (0..len).for_each(|index| unsafe { start.add(index).write(element(index)) });
        Ok(Self {
            device,
            memory: Arc::new(DropQuietly::new(device, memory)),
            uses: Owner::default(),
            len,
            filler: (len > 0).then(|| Box::new(element(0))),
            stand_in: OnceLock::new(),
        })
    }
}

impl<T> PinnedBuffer<T> {
    /// Unlike the slice's `len`, it waits for nothing.
    pub(super) fn element_count(&self) -> usize {
        self.len
    }

    /// Waits for the copies that are in the way. Returns the stand-in if they may never end.
    fn wait(&self, writes: bool) -> Option<&[T]> {
        self.uses.wait(&Claim::whole(writes));
        if self.uses.are_abandoned(&Claim::whole(writes)) {
            // A download that is under way may have written half of an element.
            let is_torn = self.uses.are_abandoned(&Claim::whole(false));
            let element = |index: usize| -> *const T {
                match &self.filler {
                    Some(filler) if is_torn => &**filler,
                    _ => self.memory.start().cast::<T>().wrapping_add(index),
                }
            };
            // SAFETY: nothing writes what is read, and only a `Copy` type makes a buffer.
            let read = |index: usize| unsafe { ptr::read(element(index)) };
            self.stand_in
                .get_or_init(|| (0..self.len).map(read).collect());
        }
        self.stand_in.get().map(Box::as_ref)
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        Access {
            device: self.device,
            address: self.memory.start().expose_provenance() as u64,
            memory: Arc::clone(&self.memory) as _,
            uses: Arc::clone(&self.uses),
            claim: Claim::whole(writes),
        }
    }
}

impl<T> Deref for PinnedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        if let Some(elements) = self.wait(false) {
            return elements;
        }
        // SAFETY: the elements are initialised, no copy is writing them, and none can start.
        unsafe { slice::from_raw_parts(self.memory.start().cast(), self.len) }
    }
}

impl<T> DerefMut for PinnedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        if self.wait(true).is_some() {
            return self.stand_in.get_mut().expect("`wait` made it");
        }
        // SAFETY: the elements are initialised, no copy is using them, and none can start.
        unsafe { slice::from_raw_parts_mut(self.memory.start().cast(), self.len) }
    }
}

impl<T> fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("PinnedBuffer")
            .field("len", &self.len)
            .field("device", &self.device)
            .finish()
    }
}

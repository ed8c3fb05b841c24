//! Elements on a device: all of a buffer, or a view of some.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, ptr, slice};

use super::sizes::check_lengths;
use super::uses::{Access, Claim, Uses};
use super::{Device, Result};
use crate::DeviceCopy;

/// Where some elements lie, and what keeps them alive.
#[derive(Clone)]
pub(super) struct Span {
    pub device: Device,
    pub memory: Arc<dyn Any + Send + Sync>,
    pub uses: Arc<Uses>,
    pub address: u64,
    pub len: usize,
    /// What work on these elements claims.
    pub addresses: Range<u64>,
}

impl Span {
    /// The owner of the span knows that its elements are of type `T`.
    pub fn as_slice<T>(&self) -> &Slice<T> {
        // SAFETY: a slice is transparent over spans.
        unsafe { &*(ptr::from_ref(slice::from_ref(self)) as *const Slice<T>) }
    }

    pub fn as_mut_slice<T>(&mut self) -> &mut Slice<T> {
        // SAFETY: as above.
        unsafe { &mut *(ptr::from_mut(slice::from_mut(self)) as *mut Slice<T>) }
    }
}

/// Elements on a device. A [`Buffer`](super::Buffer) and its views dereference to one, as a `Vec` does to a
/// slice. A kernel reads it from `&slice`, and writes it from `&mut slice`.
// It has one span. Without a size it cannot be swapped out of a view, and so outlive the borrow.
#[repr(transparent)]
pub struct Slice<T>(PhantomData<T>, [Span]);

pub(super) fn address_of<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

impl<T> Slice<T> {
    pub(super) fn span(&self) -> &Span {
        &self.1[0]
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span().len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        self.span().device
    }

    /// Its address on the device, for other libraries. Their work is not ordered with ours.
    pub fn address(&self) -> u64 {
        self.span().address
    }

    pub(super) fn bytes(&self) -> usize {
        self.len() * size_of::<T>()
    }

    fn claim(&self, writes: bool) -> Claim {
        Claim {
            addresses: self.span().addresses.clone(),
            writes,
        }
    }

    /// Waits for the work that is in the way of reading or writing it.
    pub(super) fn wait(&self, writes: bool) {
        self.span().uses.wait(&self.claim(writes));
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        Access {
            device: self.device(),
            // A kernel's slice is never null, though an empty one from another library may be.
            address: self.address().max(align_of::<T>() as u64),
            memory: Arc::clone(&self.span().memory),
            uses: Arc::clone(&self.span().uses),
            claim: self.claim(writes),
        }
    }
}

impl<T: DeviceCopy> Slice<T> {
    /// Sets every element, once the work that uses them has ended.
    pub fn fill(&mut self, value: T) -> Result<()> {
        const SEED_BYTES: usize = 64 << 10;
        self.wait(true);
        let (device, address, bytes) = (self.device(), self.address(), self.bytes());
        let seed = vec![value; self.len().min(SEED_BYTES.div_ceil(size_of::<T>().max(1)))];
        // SAFETY: each copy doubles the filled start of the slice, and stays inside it. Nothing else
        // uses the slice, and the seed outlives the wait.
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

    /// Overwrites the elements, once the work that uses them has ended. The lengths must be equal.
    pub fn copy_from(&mut self, values: &[T]) -> Result<()> {
        check_lengths(values.len(), self.len())?;
        self.wait(true);
        // SAFETY: the sizes are equal, and both sides are borrowed until the copy has ended.
        self.device().run_now(|queue| unsafe {
            queue.copy(
                self.address(),
                address_of(values.as_ptr()),
                size_of_val(values),
            )
        })
    }

    /// Reads the elements, once the work that writes them has ended. The lengths must be equal.
    pub fn copy_to(&self, values: &mut [T]) -> Result<()> {
        check_lengths(self.len(), values.len())?;
        // SAFETY: the lengths are equal.
        unsafe { self.read_into(values.as_mut_ptr()) }
    }

    /// Reads the elements, once the work that writes them has ended.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values: Vec<T> = Vec::with_capacity(self.len());
        // SAFETY: there is room, and a copy that succeeds initialises every element.
        unsafe {
            self.read_into(values.as_mut_ptr())?;
            values.set_len(self.len());
        }
        Ok(values)
    }

    /// # Safety
    ///
    /// `target` has room for the elements.
    unsafe fn read_into(&self, target: *mut T) -> Result<()> {
        self.wait(false);
        // SAFETY: the caller's promise, and nothing writes the slice while it is borrowed.
        self.device().run_now(|queue| unsafe {
            queue.copy(address_of(target), self.address(), self.bytes())
        })
    }
}

impl<T> fmt::Debug for Slice<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Slice")
            .field("len", &self.len())
            .field("device", &self.device())
            .finish()
    }
}

//! Elements that kernels use: all of a buffer, or a view of some.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range, RangeBounds};
use std::{fmt, ptr, slice};

use super::sizes::{check_lengths, within};
use super::{Device, Result, queue};
use crate::DeviceCopy;

/// Where some elements lie. A kernel may be writing them, so nothing holds a reference to them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub address: usize,
    pub len: usize,
}

impl Span {
    /// The owner of the span knows that its elements are of type `T`.
    #[inline]
    pub fn as_slice<T>(&self) -> &Slice<T> {
        // SAFETY: a slice is transparent over spans.
        unsafe { &*(ptr::from_ref(slice::from_ref(self)) as *const Slice<T>) }
    }

    #[inline]
    pub fn as_mut_slice<T>(&mut self) -> &mut Slice<T> {
        // SAFETY: as above.
        unsafe { &mut *(ptr::from_mut(slice::from_mut(self)) as *mut Slice<T>) }
    }
}

/// Elements that kernels use. A [`Buffer`](super::Buffer) and its views dereference to one.
// It has one span. Without a size it cannot be swapped out of a view, and so outlive the borrow.
#[repr(transparent)]
pub struct Slice<T>(PhantomData<T>, [Span]);

/// Some elements of a buffer, borrowed to be read.
#[derive(Debug)]
pub struct View<'a, T>(Span, PhantomData<&'a Slice<T>>);

/// Some elements of a buffer, borrowed to be written.
#[derive(Debug)]
pub struct ViewMut<'a, T>(Span, PhantomData<&'a mut Slice<T>>);

impl<T> Slice<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.1[0].len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        Device(())
    }

    /// Its address on the device.
    pub fn address(&self) -> u64 {
        self.1[0].address as u64
    }

    /// The elements in a range, such as `10..20`.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        Ok(View(self.part(within(range, self.len())?), PhantomData))
    }

    /// The same, to be written.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        Ok(ViewMut(self.part(within(range, self.len())?), PhantomData))
    }

    /// The elements before `middle`, and the rest.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        let view = |range: Range<usize>| ViewMut(self.part(range), PhantomData);
        Ok((
            view(within(..middle, self.len())?),
            view(middle..self.len()),
        ))
    }

    fn part(&self, range: Range<usize>) -> Span {
        Span {
            address: self.1[0].address + range.start * size_of::<T>(),
            len: range.len(),
        }
    }

    /// The elements, once no kernel uses them.
    fn settled(&self) -> Result<*mut [T]> {
        let start: *mut T = ptr::with_exposed_provenance_mut(self.1[0].address);
        queue::settle().map(|()| ptr::slice_from_raw_parts_mut(start, self.len()))
    }
}

impl<T: DeviceCopy> Slice<T> {
    /// Sets every element.
    pub fn fill(&mut self, value: T) -> Result<()> {
        // SAFETY: the elements are borrowed, and nothing else uses them.
        self.settled()
            .map(|elements| unsafe { (*elements).fill(value) })
    }

    /// Overwrites the elements. The lengths must be equal.
    pub fn copy_from(&mut self, values: &[T]) -> Result<()> {
        check_lengths(values.len(), self.len())?;
        // SAFETY: as for `fill`.
        self.settled()
            .map(|elements| unsafe { (*elements).copy_from_slice(values) })
    }

    /// Reads the elements. The lengths must be equal.
    pub fn copy_to(&self, values: &mut [T]) -> Result<()> {
        check_lengths(self.len(), values.len())?;
        // SAFETY: the elements are borrowed, so no kernel that writes them can be queued.
        self.settled()
            .map(|elements| values.copy_from_slice(unsafe { &*elements }))
    }

    /// Reads the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        // SAFETY: as for `copy_to`.
        self.settled()
            .map(|elements| unsafe { (*elements).to_vec() })
    }
}

impl<T> fmt::Debug for Slice<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Slice {{ len: {} }}", self.len())
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0, PhantomData)
    }
}

impl<T> Deref for View<'_, T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        self.0.as_slice()
    }
}

impl<T> Deref for ViewMut<'_, T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        self.0.as_slice()
    }
}

impl<T> DerefMut for ViewMut<'_, T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        self.0.as_mut_slice()
    }
}

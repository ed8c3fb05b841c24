//! Borrowing part of a buffer, or another library's memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range, RangeBounds};
use std::sync::Arc;

use super::sizes::{bytes_of, within};
use super::slice::{Slice, Span};
use super::uses::Claim;
use super::{Device, Error, Result};
use crate::DeviceCopy;

/// Some elements of a buffer, borrowed to be read. It dereferences to a [`Slice`].
pub struct View<'a, T>(Span, PhantomData<&'a Slice<T>>);

/// Some elements of a buffer, borrowed to be written. It dereferences to a [`Slice`].
///
/// Work on views that do not overlap may run at the same time, on different streams.
pub struct ViewMut<'a, T>(Span, PhantomData<&'a mut Slice<T>>);

impl<T> Slice<T> {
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
        let parts: [Range<usize>; 2] = [within(..middle, self.len())?, middle..self.len()];
        Ok(parts
            .map(|part| ViewMut(self.part(part), PhantomData))
            .into())
    }

    /// Views of `len` elements each, of which the last may be shorter.
    pub fn chunks_mut(
        &mut self,
        len: usize,
    ) -> Result<impl ExactSizeIterator<Item = ViewMut<'_, T>>> {
        if len == 0 {
            return Err(Error::InvalidArguments(format!(
                "cannot cut {} elements into chunks of 0",
                self.len()
            )));
        }
        Ok((0..self.len()).step_by(len).map(move |start| {
            let end: usize = start + len.min(self.len() - start);
            ViewMut(self.part(start..end), PhantomData)
        }))
    }

    /// The range is within the slice.
    fn part(&self, range: Range<usize>) -> Span {
        let mut span: Span = self.span().clone();
        if range.len() < span.len {
            let address = |index: usize| self.address() + (index * size_of::<T>()) as u64;
            span.addresses = address(range.start)..address(range.end);
            (span.address, span.len) = (span.addresses.start, range.len());
        }
        span
    }
}

impl<T: DeviceCopy> ViewMut<'_, T> {
    /// Borrows memory that another library allocated on the device.
    ///
    /// # Safety
    ///
    /// `len` valid elements lie at `address`. Nothing else uses or frees them until the view is gone and all
    /// the work on it has ended, which [`Stream::synchronize`](super::Stream::synchronize) waits for.
    pub unsafe fn from_raw_parts(device: Device, address: u64, len: usize) -> Result<Self> {
        let (bytes, align) = (bytes_of::<T>(len)? as u64, align_of::<T>() as u64);
        if !address.is_multiple_of(align)
            || address == 0 && bytes > 0
            || address.checked_add(bytes).is_none()
        {
            return Err(Error::InvalidArguments(format!(
                "{address:#x} cannot be the address of {len} elements that are aligned to {align} bytes"
            )));
        }
        let span = Span {
            device,
            memory: Arc::new(()),
            uses: Arc::default(),
            address,
            len,
            addresses: Claim::ALL,
        };
        Ok(Self(span, PhantomData))
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> DerefMut for ViewMut<'_, T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        self.0.as_mut_slice()
    }
}

macro_rules! as_slices {
    ($($view:ident)*) => {$(
        impl<T> Deref for $view<'_, T> {
            type Target = Slice<T>;

            fn deref(&self) -> &Slice<T> {
                self.0.as_slice()
            }
        }

        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                Slice::fmt(self, formatter)
            }
        }
    )*};
}

as_slices!(View ViewMut);

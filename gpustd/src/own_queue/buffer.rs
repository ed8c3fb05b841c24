//! Memory in the heap that kernels use.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

use super::sizes::{ALIGN, bytes_of};
use super::slice::Span;
use super::{Device, Error, Result, Slice, queue};
use crate::{AnyBits, DeviceCopy};

/// Elements that kernels use, in the program's heap.
#[derive(Debug)]
pub struct Buffer<T>(Span, Layout, PhantomData<T>);

impl<T> Buffer<T> {
    /// `set` gets the new elements, and sets them all.
    fn new(len: usize, set: impl FnOnce(*mut T)) -> Result<Self> {
        let bytes: usize = bytes_of::<T>(len)?;
        let full = || Error::OutOfMemory {
            bytes: bytes as u128,
        };
        let layout: Layout = Layout::from_size_align(bytes.max(1), ALIGN).map_err(|_| full())?;
        // SAFETY: the layout has a size.
        let start: *mut u8 = Some(unsafe { alloc::alloc(layout) })
            .filter(|start| !start.is_null())
            .ok_or_else(full)?;
        set(start.cast());
        let address: usize = start.expose_provenance();
        Ok(Self(Span { address, len }, layout, PhantomData))
    }
}

impl<T: AnyBits> Buffer<T> {
    /// `len` elements with arbitrary values.
    pub fn unfilled(_device: Device, len: usize) -> Result<Self> {
        // On this target `black_box` is assembly that could write anything.
        Self::new(len, |start| _ = std::hint::black_box(start))
    }
}

impl<T: DeviceCopy> Buffer<T> {
    /// A copy of `values`.
    pub fn from_slice(_device: Device, values: &[T]) -> Result<Self> {
        // SAFETY: there is room.
        Self::new(values.len(), |start| unsafe {
            start.copy_from_nonoverlapping(values.as_ptr(), values.len())
        })
    }

    /// `len` copies of `value`.
    pub fn filled(_device: Device, value: T, len: usize) -> Result<Self> {
        Self::new(len, |start| {
            // SAFETY: there is room.
            unsafe { slice::from_raw_parts_mut(start.cast(), len) }.fill(MaybeUninit::new(value))
        })
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Slice<T>;

    fn deref(&self) -> &Slice<T> {
        self.0.as_slice()
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        self.0.as_mut_slice()
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if queue::settle().is_ok() {
            // SAFETY: it has this layout, and no kernel uses it.
            unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(self.0.address), self.1) };
        }
    }
}

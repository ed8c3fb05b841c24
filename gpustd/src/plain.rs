//! Taking other crates' plain types to a device.

use core::ops::{Deref, DerefMut};

use bytemuck::{Pod, TransparentWrapper};

use crate::{AnyBits, DeviceCopy};

/// A value of a type that is [`Pod`], such as num-complex's and glam's with their `bytemuck` features. It goes
/// wherever a number does: in buffers, arguments, fields and shared memory.
///
/// ```
/// # use gpustd::Plain;
/// let points: &[Plain<[f32; 2]>] = Plain::wrap(&[[1.0, 2.0], [3.0, 4.0]]);
/// assert_eq!(points[1][0], 3.0);
/// assert_eq!(Plain::peel(points), [[1.0, 2.0], [3.0, 4.0]]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Plain<T>(pub T);

impl<T> Plain<T> {
    /// The same values, with no copy.
    #[inline(always)]
    pub fn wrap(values: &[T]) -> &[Self] {
        Self::wrap_slice(values)
    }

    /// The reverse of [`wrap`](Self::wrap).
    #[inline(always)]
    pub fn peel(values: &[Self]) -> &[T] {
        Self::peel_slice(values)
    }
}

// SAFETY: it is transparent, and asks nothing of its value.
unsafe impl<T> TransparentWrapper<T> for Plain<T> {}

// SAFETY: a `Pod` has a fixed layout and no pointer, and any bits are one.
unsafe impl<T: Pod + Send + Sync> DeviceCopy for Plain<T> {}

// SAFETY: as above, and it has no padding.
unsafe impl<T: Pod + Send + Sync> AnyBits for Plain<T> {}

impl<T> Deref for Plain<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Plain<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

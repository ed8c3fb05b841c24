//! Types that mean the same on the host and on a device.

use core::marker::PhantomData;

use crate::kernel::signature::Fingerprint;

/// Plain data that may be copied between the host and a device. Derive it.
///
/// # Safety
///
/// The type has one layout on both sides, and holds no pointer or reference. A launch by name knows a
/// type that does not derive this only by its size and alignment, so any bits must be a valid value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    note = "add `#[derive(Clone, Copy, gpustd::DeviceCopy)]` and `#[repr(C)]` to your own type; pointers, references and owners of host memory cannot go to a device"
)]
pub unsafe trait DeviceCopy: Copy + Send + Sync + 'static {
    /// Stands for the type's name and layout in a kernel's recorded signature.
    #[doc(hidden)]
    const FINGERPRINT: u64 = Fingerprint::of::<Self>("").finish();
    /// Stands for the values of the discriminants of the enums in it.
    #[doc(hidden)]
    const DISCRIMINANTS: u64 = 0;
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: both sides are 64-bit and little-endian, and align these alike.
        unsafe impl DeviceCopy for $type {
            const FINGERPRINT: u64 = Fingerprint::of::<Self>(stringify!($type)).finish();
        }
    )*};
}

plain!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);
plain!(f32, f64, bool, char, (), crate::Dim3);

// SAFETY: an array is its elements.
unsafe impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {
    const FINGERPRINT: u64 = Fingerprint::of::<Self>("array")
        .number(T::FINGERPRINT)
        .finish();
    const DISCRIMINANTS: u64 = T::DISCRIMINANTS;
}

// SAFETY: it holds nothing.
unsafe impl<T: ?Sized + Send + Sync + 'static> DeviceCopy for PhantomData<T> {}

//! Types that survive a race, and reading and writing them while other lanes may.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::primitive;
use crate::DeviceCopy;

/// Data of which any bits are a valid value: numbers, and arrays and structs of them. Derive it.
///
/// Such data may be read before it is set, or while another lane sets it. So it can be in shared memory, and in a
/// buffer that is not filled first.
///
/// # Safety
///
/// Any bits are a valid value. Unless it derives this, the type has no padding.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold arbitrary bits",
    note = "use a `Word`, such as `u32` or `f32`, an array of them, or a struct with `#[derive(gpustd::AnyBits)]`"
)]
pub unsafe trait AnyBits: DeviceCopy {
    /// # Safety
    ///
    /// The caller is a lane, and the address is that of a value, which may be unset or in a race.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn __load(address: *const Self) -> Self {
        let mut value: MaybeUninit<Self> = MaybeUninit::uninit();
        let (from, to): (*const u8, *mut u8) = (address.cast(), value.as_mut_ptr().cast());
        // SAFETY: the pieces are aligned and make up the value.
        unsafe {
            for offset in pieces::<Self>() {
                let (from, to): (*const u8, *mut u8) = (from.add(offset), to.add(offset));
                match align_of::<Self>() {
                    1 => to.write(u8::__load(from)),
                    2 => to.cast::<u16>().write(u16::__load(from.cast())),
                    4 => to.cast::<u32>().write(u32::__load(from.cast())),
                    _ => to.cast::<u64>().write(u64::__load(from.cast())),
                }
            }
            value.assume_init()
        }
    }

    /// # Safety
    ///
    /// As for `__load`.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn __store(address: *mut Self, value: Self) {
        let (from, to): (*const u8, *mut u8) = ((&raw const value).cast(), address.cast());
        for offset in pieces::<Self>() {
            // SAFETY: the pieces are aligned, and none is padding.
            unsafe {
                let (from, to): (*const u8, *mut u8) = (from.add(offset), to.add(offset));
                match align_of::<Self>() {
                    1 => u8::__store(to, from.read()),
                    2 => u16::__store(to.cast(), from.cast::<u16>().read()),
                    4 => u32::__store(to.cast(), from.cast::<u32>().read()),
                    _ => u64::__store(to.cast(), from.cast::<u64>().read()),
                }
            }
        }
    }
}

/// The offsets of the widest words that make up a `T`.
#[inline(always)]
fn pieces<T>() -> impl Iterator<Item = usize> {
    let width: usize = align_of::<T>().min(8);
    (0..size_of::<T>() / width).map(move |piece| piece * width)
}

macro_rules! numbers {
    ($($load:ident $store:ident $bits:ty: $($type:ty),*;)*) => {$($(
        // SAFETY: any bits are a number.
        unsafe impl AnyBits for $type {
            #[inline(always)]
            unsafe fn __load(address: *const Self) -> Self {
                // SAFETY: the caller's promise. These loads may race.
                Self::from_ne_bytes(unsafe { primitive::$load(address.cast()) }.to_ne_bytes())
            }

            #[inline(always)]
            unsafe fn __store(address: *mut Self, value: Self) {
                // SAFETY: as above.
                unsafe { primitive::$store(address.cast(), <$bits>::from_ne_bytes(value.to_ne_bytes())) }
            }
        }
    )*)*};
}

numbers! {
    load8 store8 u8: u8, i8;
    load16 store16 u16: u16, i16;
    load32 store32 u32: u32, i32, f32;
    load64 store64 u64: u64, i64, f64, usize, isize;
}

// SAFETY: any bits are a number.
unsafe impl AnyBits for u128 {}
// SAFETY: as above.
unsafe impl AnyBits for i128 {}
// SAFETY: it has no bits.
unsafe impl<T: ?Sized + Send + Sync + 'static> AnyBits for PhantomData<T> {}

// SAFETY: an array is its elements, and each is moved by itself.
unsafe impl<T: AnyBits, const N: usize> AnyBits for [T; N] {
    #[inline(always)]
    unsafe fn __load(address: *const Self) -> Self {
        // SAFETY: the caller's promise.
        core::array::from_fn(|index| unsafe { T::__load(address.cast::<T>().add(index)) })
    }

    #[inline(always)]
    unsafe fn __store(address: *mut Self, value: Self) {
        for (index, &element) in value.iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { T::__store(address.cast::<T>().add(index), element) };
        }
    }
}

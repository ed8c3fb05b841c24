//! A kernel's two views of an array: a texture to sample, and a surface to read and write.

mod hardware;
#[cfg_attr(
    any(target_os = "cuda", not(feature = "gpu")),
    allow(dead_code, reason = "the host makes samplers")
)]
mod sampler;
mod software;
mod texel;

use core::marker::PhantomData;

pub use sampler::Binding;
#[cfg(all(feature = "gpu", not(target_os = "cuda")))]
pub use sampler::{Edge, Filter, Sampler};
pub use texel::Texel;

/// An array of `D` dimensions that lanes sample at any point. The host passes `(&array, sampler)`.
///
/// It cannot go to another thread, so it does not outlive the launch.
#[derive(Clone, Copy, Debug)]
pub struct Texture<T, const D: usize>(pub(crate) Binding, pub(crate) PhantomData<*const T>);

/// An array of `D` dimensions whose texels any lane may read and write. The host passes `&mut array`.
///
/// A texel that the launch writes is certain only to later launches: until then a lane may read the old value. If
/// lanes write the same texel, it gets an arbitrary value. A surface cannot go to another thread.
#[derive(Clone, Copy, Debug)]
pub struct Surface<T, const D: usize>(pub(crate) Binding, pub(crate) PhantomData<*mut T>);

/// On the cpu device an array is plain memory.
#[inline(always)]
fn is_emulated() -> bool {
    !super::arch::at_least::<70>()
}

#[inline(always)]
fn resized<C: Copy + Default, const FROM: usize, const TO: usize>(
    coordinates: [C; FROM],
) -> [C; TO] {
    core::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or_default())
}

impl<T: Texel, const D: usize> Texture<T, D> {
    /// The width, and then any height and depth.
    #[inline(always)]
    pub fn size(self) -> [u32; D] {
        resized(self.0.size)
    }

    /// The value at a point, as the host's sampler says.
    #[inline(always)]
    pub fn sample(self, point: [f32; D]) -> T::Sample {
        // SAFETY: the host bound an array of this type, which nothing writes during the launch.
        T::sample(unsafe {
            match is_emulated() {
                true => software::sample::<T, D>(&self.0, resized(point)),
                false => hardware::sample::<T, D>(self.0.handle, resized(point)),
            }
        })
    }
}

impl<T: Texel, const D: usize> Surface<T, D> {
    /// The width, and then any height and depth.
    #[inline(always)]
    pub fn size(self) -> [u32; D] {
        resized(self.0.size)
    }

    /// Whether the array has this place.
    #[inline(always)]
    pub fn contains(self, place: [u32; D]) -> bool {
        (0..D).all(|axis| place[axis] < self.0.size[axis])
    }

    #[inline(always)]
    #[track_caller]
    fn checked(self, place: [u32; D]) -> [u32; 3] {
        for (&index, &size) in place.iter().zip(&self.0.size) {
            assert!(
                index < size,
                "the surface's size is {size} but the coordinate is {index}"
            );
        }
        resized(place)
    }

    /// Reads a texel. Panics if the place is outside the array.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, place: [u32; D]) -> T {
        let [x, y, z] = self.checked(place);
        // SAFETY: the host bound an array of this type, the place is within it, and any bits are a texel.
        unsafe {
            match is_emulated() {
                true => T::__load(software::address(&self.0, [x, y, z])),
                false => hardware::load::<T, D>(self.0.handle, [x * size_of::<T>() as u32, y, z]),
            }
        }
    }

    /// Writes a texel. Panics if the place is outside the array.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, place: [u32; D], texel: T) {
        let [x, y, z] = self.checked(place);
        // SAFETY: as for `get`, and the launch has the array to itself.
        unsafe {
            match is_emulated() {
                true => T::__store(software::address(&self.0, [x, y, z]), texel),
                false => {
                    hardware::store::<T, D>(self.0.handle, [x * size_of::<T>() as u32, y, z], texel)
                }
            }
        }
    }
}

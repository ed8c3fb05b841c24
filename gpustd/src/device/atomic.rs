//! Floats that lanes add to at once.

use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

macro_rules! atomic_float {
    ($name:ident, $float:ty, $bits:ty, $add:ident) => {
        #[doc = concat!("An `", stringify!($float), "` that many lanes may change. Every access is relaxed.")]
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// An atomic that holds `value`.
            pub const fn new(value: $float) -> Self {
                Self(<$bits>::new(value.to_bits()))
            }

            /// Reads the value.
            #[inline(always)]
            pub fn load(&self) -> $float {
                <$float>::from_bits(self.0.load(Relaxed))
            }

            /// Replaces the value.
            #[inline(always)]
            pub fn store(&self, value: $float) {
                self.0.store(value.to_bits(), Relaxed);
            }

            /// Adds with one instruction, and returns the earlier value. On a GPU, `f32` addition
            /// flushes subnormals to zero.
            #[inline(always)]
            pub fn fetch_add(&self, value: $float) -> $float {
                #[cfg(target_os = "cuda")]
                {
                    unsafe extern "C" {
                        fn $add(address: *mut $float, value: $float) -> $float;
                    }
                    // SAFETY: the address is that of an atomic of this size.
                    unsafe { $add(self.0.as_ptr().cast(), value) }
                }
                #[cfg(not(target_os = "cuda"))]
                <$float>::from_bits(self.0.update(Relaxed, Relaxed, |bits| (<$float>::from_bits(bits) + value).to_bits()))
            }

            /// Keeps the greater of the two, and returns the earlier value. A NaN `value` is ignored.
            #[inline]
            pub fn fetch_max(&self, value: $float) -> $float {
                self.replace_if(value, |old| value > old)
            }

            /// Keeps the lesser of the two, and returns the earlier value. A NaN `value` is ignored.
            #[inline]
            pub fn fetch_min(&self, value: $float) -> $float {
                self.replace_if(value, |old| value < old)
            }

            #[inline]
            fn replace_if(&self, value: $float, is_better: impl Fn($float) -> bool) -> $float {
                let next = |bits| is_better(<$float>::from_bits(bits)).then_some(value.to_bits());
                let (Ok(bits) | Err(bits)) = self.0.try_update(Relaxed, Relaxed, next);
                <$float>::from_bits(bits)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.load().fmt(formatter)
            }
        }
    };
}

atomic_float!(AtomicF32, f32, AtomicU32, __gpustd_atomic_add_f32);
atomic_float!(AtomicF64, f64, AtomicU64, __gpustd_atomic_add_f64);

//! Half floats that lanes add to at once.

use core::cell::UnsafeCell;
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU16, AtomicU32};

use super::Half;
use crate::device::Shared;

/// An `f16`, a `bf16` or a [`Pair`](super::Pair) that many lanes may change. Every access is relaxed, and atomic for
/// each number by itself.
#[derive(Default)]
#[repr(transparent)]
pub struct AtomicHalf<T>(UnsafeCell<T>);

// SAFETY: every access is atomic.
unsafe impl<T: Half> Sync for AtomicHalf<T> {}

/// Runs `$code` with the value as an atomic integer of its size.
macro_rules! as_integer {
    ($this:ident, |$bits:ident| $code:expr) => {
        // SAFETY: a `Half` has 2 or 4 bytes, and is aligned to its size.
        unsafe {
            if size_of::<T>() == 2 {
                let $bits: &AtomicU16 = AtomicU16::from_ptr($this.0.get().cast());
                $code
            } else {
                let $bits: &AtomicU32 = AtomicU32::from_ptr($this.0.get().cast());
                $code
            }
        }
    };
}

impl<T: Half> AtomicHalf<T> {
    /// An atomic that holds `value`.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Reads the value.
    #[inline(always)]
    pub fn load(&self) -> T {
        T::from_bits(as_integer!(self, |bits| bits.load(Relaxed).into()))
    }

    /// Replaces the value.
    #[inline(always)]
    pub fn store(&self, value: T) {
        as_integer!(self, |bits| bits.store(value.into_bits() as _, Relaxed));
    }

    /// Adds, and returns the earlier value. That is one instruction, but for `bf16` before sm_90.
    #[inline(always)]
    pub fn fetch_add(&self, value: T) -> T {
        // SAFETY: the address is that of an atomic.
        unsafe { T::add_at(self.0.get(), value) }.unwrap_or_else(|| {
            let add = |old: u64| (T::from_bits(old) + value).into_bits();
            T::from_bits(as_integer!(self, |bits| bits
                .update(Relaxed, Relaxed, |old| add(old.into()) as _)
                .into()))
        })
    }
}

impl<T: Half + fmt::Debug> fmt::Debug for AtomicHalf<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load().fmt(formatter)
    }
}

macro_rules! shared {
    ($($type:ty),*) => {$(
        impl Shared<$type> {
            /// Adds to an element atomically, and returns its earlier value.
            #[inline(always)]
            #[track_caller]
            pub fn fetch_add(self, index: usize, value: $type) -> $type {
                // SAFETY: the element is in bounds. The compiler cannot see through the instruction or the exchange
                // that it may be unset.
                unsafe { &*self.element(index).cast::<AtomicHalf<$type>>() }.fetch_add(value)
            }
        }
    )*};
}

shared!(
    half::f16,
    half::bf16,
    super::Pair<half::f16>,
    super::Pair<half::bf16>
);

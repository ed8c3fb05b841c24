//! The 16-bit floats of the crate `half`, alone and in pairs.
//!
//! Their own operators use the GPU's instructions too: the driver adjusts that crate.

mod atomic;
mod pair;

use half::{bf16, f16};

pub use atomic::AtomicHalf;
pub use pair::Pair;

use super::any_bits::AnyBits;
use super::arch::at_least;
use super::instruction::instruction;
use super::word::sealed::Bits;
use crate::DeviceCopy;
use crate::kernel::signature::Fingerprint;

mod sealed {
    /// The hardware's operations, which give None where the device lacks them.
    pub trait Native: crate::device::Word + core::ops::Add<Output = Self> {
        fn fused(self, factor: Self, addend: Self) -> Self;
        /// # Safety
        ///
        /// The address is that of a value, which may be in a race.
        unsafe fn add_at(address: *mut Self, value: Self) -> Option<Self>;
    }
}

/// `f16`, `bf16`, or a [`Pair`] of either.
pub trait Half: sealed::Native {
    /// `self * factor + addend`, rounded once.
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.fused(factor, addend)
    }
}

/// `left * right + addend` as an `f32` that is odd if it is inexact, so that it can be rounded again. The factors have
/// 16 bits each.
#[inline]
fn fused_to_odd(left: f32, right: f32, addend: f32) -> f32 {
    let (product, addend): (f64, f64) = (f64::from(left) * f64::from(right), addend.into());
    let sum: f64 = product + addend;
    let added: f64 = sum - product;
    let lost: f64 = (product - (sum - added)) + (addend - added);
    let near: f32 = sum as f32;
    match (sum - f64::from(near)) + lost {
        _ if !near.is_finite() || near.to_bits() % 2 == 1 => near,
        rest if rest > 0.0 => near.next_up(),
        rest if rest < 0.0 => near.next_down(),
        _ => near,
    }
}

/// `$arithmetic` and `$atomic` are the first architectures with those instructions.
macro_rules! halves {
    ($($type:ty: $register:ident $bits:ty, $name:literal, $arithmetic:literal, $atomic:literal = $fused:expr;)*) => {$(
        impl Half for $type {}

        #[cfg_attr(not(target_os = "cuda"), allow(unused_mut, reason = "the host has no PTX"))]
        impl sealed::Native for $type {
            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                if !at_least::<$arithmetic>() {
                    return $fused(self, factor, addend);
                }
                let mut bits: $bits = self.into_bits() as $bits;
                instruction!(true; concat!("fma.rn.", $name, " {0}, {0}, {1}, {2};"), inout($register) bits,
                    in($register) factor.into_bits() as $bits, in($register) addend.into_bits() as $bits, options(pure, nomem));
                Bits::from_bits(bits.into())
            }

            #[inline(always)]
            unsafe fn add_at(_address: *mut Self, value: Self) -> Option<Self> {
                let mut bits: $bits = value.into_bits() as $bits;
                if !at_least::<$atomic>() {
                    return None;
                }
                instruction!(true; concat!("atom.relaxed.gpu.add.noftz.", $name, " {0}, [{1}], {0};"),
                    inout($register) bits, in(reg64) _address);
                Some(Bits::from_bits(bits.into()))
            }
        }
    )*};
}

halves! {
    f16: reg16 u16, "f16", 70, 70 = |a: f16, b: f16, c: f16| f16::from_f32(fused_to_odd(a.into(), b.into(), c.into()));
    bf16: reg16 u16, "bf16", 80, 90 = |a: bf16, b: bf16, c: bf16| bf16::from_f32(fused_to_odd(a.into(), b.into(), c.into()));
    Pair<f16>: reg32 u32, "f16x2", 70, 70 = Pair::mul_add_each;
    Pair<bf16>: reg32 u32, "bf16x2", 80, 90 = Pair::mul_add_each;
}

macro_rules! numbers {
    ($($type:ident)*) => {$(
        // SAFETY: it is a `u16`.
        unsafe impl DeviceCopy for $type {
            const FINGERPRINT: u64 = Fingerprint::of::<Self>(stringify!($type)).finish();
        }

        // SAFETY: any bits are a number.
        unsafe impl AnyBits for $type {}

        super::word::words!(core::ops::BitOr::bitor; $type => u16);
    )*};
}

numbers!(f16 bf16);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_that_lies_midway_is_rounded_by_a_tiny_addend() {
        // 17/16 squared is midway between two numbers of 8 bits.
        let (factor, tiny) = (bf16::from_f32(1.0625), bf16::from_f32(1e-30));
        let results =
            [tiny, bf16::ZERO, -tiny].map(|addend| factor.mul_add(factor, addend).to_f32());
        assert_eq!(results, [145.0 / 128.0, 1.125, 1.125]);
        assert!(f16::MAX.mul_add(f16::MAX, f16::ONE).is_infinite());
    }
}

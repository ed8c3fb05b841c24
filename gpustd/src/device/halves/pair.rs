//! Two half floats in one register.

use core::ops::{Add, Mul, Sub};

use half::{bf16, f16};

use super::Half;
use crate::DeviceCopy;
use crate::device::Word;
use crate::device::any_bits::AnyBits;
use crate::device::arch::at_least;
use crate::device::instruction::instruction;
use crate::device::word::sealed::Bits;
use crate::kernel::signature::Fingerprint;

/// Two `f16` or `bf16`, on which one instruction works at once. Pairs sort by the first, and then the second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(4))]
pub struct Pair<T>(pub [T; 2]);

impl<T: Half> Pair<T> {
    #[inline(always)]
    pub(super) fn mul_add_each(self, factor: Self, addend: Self) -> Self {
        Self([0, 1].map(|index| self.0[index].mul_add(factor.0[index], addend.0[index])))
    }
}

macro_rules! pairs {
    ($($type:ident $name:literal)*) => {$(
        // SAFETY: it is two numbers, without padding.
        unsafe impl DeviceCopy for Pair<$type> {
            const FINGERPRINT: u64 = Fingerprint::of::<Self>($name).finish();
        }

        // SAFETY: as above.
        unsafe impl AnyBits for Pair<$type> {}

        impl Word for Pair<$type> {}

        impl Bits for Pair<$type> {
            const NAME: &str = $name;

            #[inline(always)]
            fn into_bits(self) -> u64 {
                // SAFETY: they have one size, and any bits are either.
                unsafe { core::mem::transmute::<Self, u32>(self) }.into()
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                // SAFETY: as above.
                unsafe { core::mem::transmute::<u32, Self>(bits as u32) }
            }

            #[inline(always)]
            fn rank(self) -> u64 {
                self.0[0].rank() << 16 | self.0[1].rank()
            }

            #[inline(always)]
            fn from_rank(rank: u64) -> Self {
                Self([<$type>::from_rank(rank >> 16), <$type>::from_rank(rank)])
            }
        }

        impl Pair<$type> {
            /// Rounds both. A NaN may become another.
            #[inline(always)]
            #[cfg_attr(not(target_os = "cuda"), allow(unused_mut, reason = "the host has no PTX"))]
            #[cfg_attr(target_os = "cuda", allow(unused_assignments))]
            pub fn from_f32([first, second]: [f32; 2]) -> Self {
                if !at_least::<80>() {
                    return Self([<$type>::from_f32(first), <$type>::from_f32(second)]);
                }
                let mut bits: u32 = 0;
                instruction!(true; concat!("cvt.rn.", $name, ".f32 {}, {}, {};"),
                    out(reg32) bits, in(reg32) second, in(reg32) first, options(pure, nomem));
                Self::from_bits(bits.into())
            }

            /// Both, exactly.
            #[inline(always)]
            pub fn to_f32(self) -> [f32; 2] {
                [self.0[0].to_f32(), self.0[1].to_f32()]
            }
        }

        pairs!(@operator $type Add add |left, right| left.mul_add(Self([<$type>::ONE; 2]), right));
        pairs!(@operator $type Sub sub |left, right| right.mul_add(Self([<$type>::NEG_ONE; 2]), left));
        pairs!(@operator $type Mul mul |left, right| left.mul_add(right, Self([<$type>::NEG_ZERO; 2])));
    )*};
    // Before sm_90, `bf16` has no arithmetic but the fused kind, which gives the same results.
    (@operator $type:ident $trait:ident $method:ident |$left:ident, $right:ident| $fused:expr) => {
        impl $trait for Pair<$type> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $right: Self) -> Self {
                let $left: Self = self;
                $fused
            }
        }
    };
}

pairs!(f16 "f16x2" bf16 "bf16x2");

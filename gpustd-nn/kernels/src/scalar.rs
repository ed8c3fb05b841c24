//! The types that tensors hold, and the wider ones in which kernels compute.

use gpustd::AnyBits;
use gpustd::device::Pair;
use half::{bf16, f16};

/// `f32` or `i64`. Integers wrap.
pub trait Wide: Scalar<Wide = Self> + PartialOrd {
    const ZERO: Self;
    const ONE: Self;
    const LEAST: Self;
    const MOST: Self;

    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn from_i64(value: i64) -> Self;
    fn to<W: Wide>(self) -> W;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// The greater one, or a NaN if either is.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if self > other || self.is_nan() {
            self
        } else {
            other
        }
    }

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if self < other || self.is_nan() {
            self
        } else {
            other
        }
    }
}

pub trait Scalar: AnyBits {
    type Wide: Wide;

    fn widen(self) -> Self::Wide;
    /// One instruction rounds two half floats.
    fn narrow_pair(values: [Self::Wide; 2]) -> [Self; 2];

    #[inline(always)]
    fn narrow(value: Self::Wide) -> Self {
        Self::narrow_pair([value; 2])[0]
    }
}

pub trait Real: Scalar<Wide = f32> {}

impl<T: Scalar<Wide = f32>> Real for T {}

/// A float of two bytes.
pub trait Half: Real {
    /// The two in a word of memory.
    fn widen_word(word: u32) -> [f32; 2];
}

impl Half for bf16 {
    #[inline(always)]
    fn widen_word(word: u32) -> [f32; 2] {
        [
            f32::from_bits(word << 16),
            f32::from_bits(word & 0xffff_0000),
        ]
    }
}

impl Half for f16 {
    #[inline(always)]
    fn widen_word(word: u32) -> [f32; 2] {
        Pair([
            Self::from_bits(word as u16),
            Self::from_bits((word >> 16) as u16),
        ])
        .to_f32()
    }
}

macro_rules! scalars {
    ($($type:ty: $wide:ty = $widen:expr, $narrow:expr;)*) => {$(
        impl Scalar for $type {
            type Wide = $wide;

            #[inline(always)]
            fn widen(self) -> $wide {
                $widen(self)
            }

            #[inline(always)]
            fn narrow_pair(values: [$wide; 2]) -> [Self; 2] {
                $narrow(values)
            }
        }
    )*};
}

scalars! {
    f32: f32 = f32::from, std::convert::identity;
    bf16: f32 = |value: bf16| f32::from_bits(u32::from(value.to_bits()) << 16), |values| Pair::<bf16>::from_f32(values).0;
    f16: f32 = f16::to_f32, |values| Pair::<f16>::from_f32(values).0;
    i64: i64 = i64::from, std::convert::identity;
    u8: i64 = i64::from, |[first, second]: [i64; 2]| [first.clamp(0, 255) as u8, second.clamp(0, 255) as u8];
}

macro_rules! wides {
    ($($type:ident: $least:ident $most:ident $from:ident, $plus:path, $minus:path, $times:path;)*) => {$(
        impl Wide for $type {
            const ZERO: Self = 0 as $type;
            const ONE: Self = 1 as $type;
            const LEAST: Self = $type::$least;
            const MOST: Self = $type::$most;

            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                value as $type
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn to<W: Wide>(self) -> W {
                W::$from(self)
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                $minus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    )*};
}

wides! {
    f32: NEG_INFINITY INFINITY from_f32, std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul;
    i64: MIN MAX from_i64, i64::wrapping_add, i64::wrapping_sub, i64::wrapping_mul;
}
